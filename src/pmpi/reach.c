#include "pmpi/reach.h"

#include "pmpi/host.h"

serve_hosts reach_policy;

#define NEVER SIZE_MAX
#define KIB ((size_t)1024)

/* From where covey is no slower than the MPI beneath in `make bench-hosts`. docs/drop-in.md has
 * this table too. */
static const struct {
    size_t lone_ranks, shared_hosts;
} gains_from[CALL_KINDS] = {
    [CALL_Barrier] = {NEVER, NEVER},
    [CALL_Allreduce] = {16 * KIB, 0},
    [CALL_Reduce] = {64 * KIB, 4 * KIB},
    [CALL_Reduce_scatter] = {64 * KIB, 64 * KIB},
    [CALL_Reduce_scatter_block] = {64 * KIB, 64 * KIB},
    [CALL_Bcast] = {64 * KIB, 4 * KIB},
    [CALL_Allgather] = {64 * KIB, 4 * KIB},
    [CALL_Allgatherv] = {64 * KIB, 4 * KIB},
    [CALL_Alltoall] = {64 * KIB, 64 * KIB},
    [CALL_Gather] = {NEVER, 4 * KIB},
    [CALL_Scatter] = {NEVER, 4 * KIB},
    [CALL_Scan] = {NEVER, NEVER},
    [CALL_Exscan] = {NEVER, NEVER},
    [CALL_Gatherv] = {NEVER, NEVER},
    [CALL_Scatterv] = {NEVER, NEVER},
    [CALL_Alltoallv] = {NEVER, NEVER},
    [CALL_Alltoallw] = {NEVER, NEVER},
};

/* Beyond this, lone ranks' allgathers and alltoalls are faster in MPI. */
#define MOST_LONE_BLOCKS (8 * KIB * KIB)

void reach_served_sizes(reach found, size_range served[CALL_KINDS]) {
    for (int kind = 0; kind < CALL_KINDS; kind++) served[kind] = (size_range){0, SIZE_MAX};
    if (!reach_spans_hosts(found) || reach_policy != SERVE_HOSTS_IF_FASTER) return;
    bool lone = found == REACH_LONE_RANKS;
    for (int kind = 0; kind < CALL_KINDS; kind++)
        served[kind].least = lone ? gains_from[kind].lone_ranks : gains_from[kind].shared_hosts;
    if (lone)
        served[CALL_Allgather].most = served[CALL_Allgatherv].most = served[CALL_Alltoall].most =
            MOST_LONE_BLOCKS;
}

/* How many ranks of `comm` are also in `other`. */
static int count_common(MPI_Comm comm, MPI_Comm other) {
    const mpi_library *mpi = beneath();
    MPI_Group groups[3];
    int count = 0;
    mpi->Comm_group(comm, &groups[0]);
    mpi->Comm_group(other, &groups[1]);
    mpi->Group_intersection(groups[0], groups[1], &groups[2]);
    mpi->Group_size(groups[2], &count);
    for (int i = 0; i < 3; i++) mpi->Group_free(&groups[i]);
    return count;
}

reach reach_find(MPI_Comm comm) {
    const mpi_library *mpi = beneath();
    int size, neighbours = count_common(comm, host.comm);
    mpi->Comm_size(comm, &size);
    if (neighbours == size) return host.group ? REACH_ONE_HOST : REACH_NONE;
    /* Another world's ranks may not have the drop-in, and so must not be asked. */
    if (reach_policy == SERVE_HOSTS_NEVER ||
        (comm != mpi->world && count_common(comm, mpi->world) < size))
        return REACH_NONE;
    mpi->Allreduce(MPI_IN_PLACE, &neighbours, 1, MPI_INT, MPI_MAX, comm);
    return neighbours > 1 ? REACH_SHARED_HOSTS : REACH_LONE_RANKS;
}

void reach_list_neighbours(MPI_Comm comm, int size, int *members) {
    const mpi_library *mpi = beneath();
    int ranks[COVEY_MAX_HOST_RANKS];
    for (int rank = 0; rank < size; rank++) ranks[rank] = rank;
    MPI_Group own, neighbours;
    mpi->Comm_group(comm, &own);
    mpi->Comm_group(host.comm, &neighbours);
    mpi->Group_translate_ranks(own, size, ranks, neighbours, members);
    mpi->Group_free(&own);
    mpi->Group_free(&neighbours);
}
