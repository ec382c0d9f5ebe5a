/* An MPI program that makes groups from its own communicators. Prints "ok" on each rank. */
#include <covey/covey.h>
#include <covey/mpi.h>
#include <stdio.h>
#include <string.h>

#define REQUIRE(CONDITION)                                                                         \
    do {                                                                                           \
        if (!(CONDITION)) return covey_set_error(COVEY_ERR_DATA, "not so: %s", #CONDITION);        \
    } while (0)

static covey_status agrees_with_mpi(covey_group *group, void *comm_pointer) {
    MPI_Comm comm = *(MPI_Comm *)comm_pointer;
    int rank, size, world_rank, ours[64], theirs[64];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    REQUIRE(covey_rank(group) == rank && covey_size(group) == size && size <= 64);
    COVEY_TRY(covey_allgather(group, &world_rank, ours, 1, COVEY_I32));
    MPI_Allgather(&world_rank, 1, MPI_INT, theirs, 1, MPI_INT, comm);
    REQUIRE(memcmp(ours, theirs, (size_t)size * sizeof *ours) == 0);
    return COVEY_OK;
}

/* Rank 0 waits in covey while rank 1 needs its MPI to move, and wildcards catch nothing of covey's.
 */
static covey_status leaves_messages_alone(covey_group *group, int rank) {
    static char data[1 << 22];
    MPI_Request request;
    MPI_Status status;
    if (rank == 1) MPI_Ssend(data, sizeof data, MPI_BYTE, 0, 5, MPI_COMM_WORLD);
    if (rank != 0) return covey_barrier(group);
    MPI_Irecv(data, sizeof data, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    covey_status waited = covey_barrier(group);
    MPI_Wait(&request, &status);
    REQUIRE(status.MPI_SOURCE == 1 && status.MPI_TAG == 5);
    return waited;
}

/* *world stays open, for MPI_Finalize to meet. */
static covey_status use_mpi(covey_group **world) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm all = MPI_COMM_WORLD, reversed_half;
    covey_group *half;
    COVEY_TRY(covey_group_from_mpi(all, world));
    REQUIRE(covey_group_from_mpi(MPI_COMM_NULL, &half) == COVEY_ERR_ARGUMENT);
    COVEY_TRY(leaves_messages_alone(*world, rank));

    MPI_Comm_split(all, rank % 2, -rank, &reversed_half);
    COVEY_TRY(covey_group_from_mpi(reversed_half, &half));
    COVEY_TRY(agrees_with_mpi(half, &reversed_half));
    MPI_Comm_free(&reversed_half);
    COVEY_TRY(covey_barrier(half));
    COVEY_TRY(covey_barrier(*world));

    /* A failure stays within its family. */
    if (covey_rank(half) == 0) covey_abort(half, "enough");
    REQUIRE(covey_barrier(half) == COVEY_ERR_ABORTED);
    REQUIRE(covey_group_free(half) == COVEY_ERR_ABORTED);
    COVEY_TRY(agrees_with_mpi(*world, &all));
    return covey_run(0, agrees_with_mpi, &all);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    covey_group *world = NULL;
    if (use_mpi(&world) != COVEY_OK) {
        printf("error 0 0 %s\n", covey_error());
        MPI_Finalize();
        return 1;
    }
    MPI_Finalize();
    fputs(covey_group_free(world) == COVEY_OK ? "ok\n" : covey_error(), stdout);
    return 0;
}
