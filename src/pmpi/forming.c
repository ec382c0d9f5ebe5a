#include "pmpi/forming.h"

#include "pmpi/host.h"
#include "pmpi/reach.h"
#include <limits.h>
#include <stdio.h>

covey_group *form_on_one_host(MPI_Comm comm, bool willing) {
    const mpi_library *mpi = beneath();
    MPI_Datatype word = MPI_UINT64_T;
    MPI_Op any = MPI_BOR;
    int rank, size, members[COVEY_MAX_HOST_RANKS];
    mpi->Comm_rank(comm, &rank);
    mpi->Comm_size(comm, &size);
    enum { TICKET, REFUSED };
    uint64_t vote[] = {[TICKET] = 0, [REFUSED] = !willing};
    if (rank == 0 && willing)
        vote[REFUSED] = covey_group_reserve(host.group, size, &vote[TICKET]) != COVEY_OK;
    mpi->Allreduce(MPI_IN_PLACE, vote, 2, word, any, comm);
    if (vote[REFUSED]) return NULL;

    covey_group *group = NULL;
    reach_list_neighbours(comm, size, members);
    vote[REFUSED] = covey_group_enter(host.group, vote[TICKET], members, size, &group) != COVEY_OK;
    mpi->Allreduce(MPI_IN_PLACE, &vote[REFUSED], 1, word, any, comm);
    if (vote[REFUSED]) {
        covey_group_free(group);
        return NULL;
    }
    /* A one-sided access to this rank may wait for its next MPI call, so it must not sleep. */
    covey_set_idle(group, host_keep_mpi_moving, NULL, 0);
    return group;
}

static bool all_agree(MPI_Comm comm, bool willing, covey_status status) {
    const mpi_library *mpi = beneath();
    int rank;
    mpi->Comm_rank(comm, &rank);
    int first = !willing ? -1 : status != COVEY_OK ? rank : INT_MAX;
    mpi->Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
    if (first == rank)
        fprintf(stderr, "covey: MPI will serve the calls between hosts: %s\n", covey_error());
    return first == INT_MAX;
}

static covey_status stay_awake(void *unused) {
    (void)unused;
    return COVEY_OK;
}

covey_group *form_across_hosts(MPI_Comm comm, bool willing) {
    const mpi_library *mpi = beneath();
    beneath_share();
    if (!all_agree(comm, willing, covey_mpi_require(MPI_KIND))) return NULL;
    /* covey duplicates what it is given, which would run the program's attribute callbacks. */
    MPI_Comm bare;
    if (mpi->Comm_split(comm, 0, 0, &bare) != MPI_SUCCESS) return NULL;
    mpi->Comm_set_errhandler(bare, MPI_ERRORS_RETURN);
    covey_group *group = NULL;
    covey_status status = covey_group_from_mpi_untraced(FORTRAN_COMM(bare), &group);
    mpi->Comm_free(&bare);
    if (!all_agree(comm, true, status)) {
        covey_group_free_at_once(group);
        return NULL;
    }
    /* The transport's polls move the program's messages too, so long as the rank does not sleep. */
    covey_set_idle(group, stay_awake, NULL, 0);
    return group;
}
