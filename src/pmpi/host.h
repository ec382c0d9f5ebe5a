/* What the ranks of MPI_COMM_WORLD on this host share, from MPI_Init on. */
#ifndef COVEY_PMPI_HOST_H
#define COVEY_PMPI_HOST_H

#include "pmpi/beneath.h"
#include <covey/covey.h>

typedef struct host_state {
    /* Never freed, so that memory from MPI_Alloc_mem outlives MPI_Finalize. NULL if this rank is
     * alone on its host, or covey could not start there. */
    covey_group *group;
    MPI_Comm comm;        /* the same ranks in the same order */
    MPI_Comm self;        /* this rank alone; errors on it are returned */
    bool refuses_aliases; /* whether MPI checks that input and output differ in every collective */
} host_state;

extern host_state host;

/* Collective over MPI_COMM_WORLD. If it `pretends`, COVEY_HOSTS divides the hosts further. */
void host_open(bool pretends);
void host_close(void);

/* A covey_idle_fn that lets MPI advance its own messages. */
covey_status host_keep_mpi_moving(void *unused);

#endif
