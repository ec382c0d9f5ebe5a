/* Groups for programs that already use MPI. Not part of covey.h, since it needs <mpi.h>. */
#ifndef COVEY_MPI_H
#define COVEY_MPI_H

#include <covey/embed.h>
#include <mpi.h>

/* Collective over the intra-communicator `comm`; ranks keep their numbers. The program starts and
 * ends MPI itself, and may free `comm` at once: covey talks on a duplicate. The group's calls are
 * MPI calls as far as MPI's thread level goes. */
static inline covey_status covey_group_from_mpi(MPI_Comm comm, covey_group **group) {
#ifdef OPEN_MPI
    COVEY_TRY(covey_mpi_require("Open MPI"));
#else
    COVEY_TRY(covey_mpi_require("MPICH"));
#endif
    return covey_group_from_mpi_handle((int)MPI_Comm_c2f(comm), group);
}

#endif
