/* What a program can see of MPI apart from results: progress, errors, memory and the profile. */
#include "program.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Rank 1 reaches each barrier only after MPI has worked for it on rank 0, which waits there. */
void progress(void) {
    enum { INTS = 1 << 18 };
    int *data = zeroed(2 * INTS * sizeof *data);
    MPI_Datatype scattered; /* so that the receiver cannot fetch it alone */
    MPI_Type_vector(INTS, 1, 2, MPI_INT, &scattered);
    MPI_Type_commit(&scattered);
    if (rank == 0) {
        MPI_Request request;
        data[2 * INTS - 2] = 7;
        MPI_Isend(data, 1, scattered, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        usleep(20000);
        if (rank == 1) MPI_Recv(data, INTS, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(rank != 1 || data[INTS - 1] == 7);
    }
    MPI_Type_free(&scattered);

    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        if (rank == 1) MPI_Ssend(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(data);
}

/* On two ranks. The sender comes last to each of its small collectives, so it never waits. */
void progress_without_waiting(void) {
    enum { INTS = 1 << 18, MOST_ROUNDS = 5000 };
    int *data = zeroed(2 * INTS * sizeof *data), done = 0, rounds = 0;
    MPI_Datatype scattered;
    MPI_Type_vector(INTS, 1, 2, MPI_INT, &scattered);
    MPI_Type_commit(&scattered);
    MPI_Request request;
    data[2 * INTS - 2] = 7;
    if (rank == 0)
        MPI_Isend(data, 1, scattered, 1, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(data, INTS, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    for (; !done && rounds < MOST_ROUNDS; rounds++) {
        if (rank == 0) usleep(300);
        if (rank == 1) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    CHECK(done);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(rank != 1 || data[INTS - 1] == 7);
    MPI_Type_free(&scattered);
    free(data);
}

static int errors_handled;

static void count_error(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    errors_handled++;
}

static void count_errors(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
}

static int class_of(int code) {
    int class;
    MPI_Error_class(code, &class);
    return class;
}

#define CHECK_REFUSED(name, ...)                                                                   \
    do {                                                                                           \
        int expected = class_of(PMPI_##name(__VA_ARGS__));                                         \
        errors_handled = 0;                                                                        \
        CHECK(expected != MPI_SUCCESS && class_of(MPI_##name(__VA_ARGS__)) == expected);           \
        CHECK(errors_handled == 1);                                                                \
    } while (0)

/* One rank alone makes the bad calls, and all then carry on. */
void bad_arguments(void) {
    MPI_Comm world = MPI_COMM_WORLD;
    int in[64] = {0}, out[64], negative[8] = {-1}, places[8] = {0};
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    count_errors();
    if (rank == 0) {
        CHECK_REFUSED(Barrier, MPI_COMM_NULL);
        CHECK_REFUSED(Bcast, in, -1, MPI_INT, 0, world);
        CHECK_REFUSED(Bcast, in, 1, MPI_INT, ranks, world);
        CHECK_REFUSED(Bcast, in, 1, uncommitted, 0, world);
        CHECK_REFUSED(Gather, in, 1, MPI_DATATYPE_NULL, out, 1, MPI_INT, 0, world);
        CHECK_REFUSED(Gatherv, in, 1, MPI_INT, out, negative, places, MPI_INT, 0, world);
        CHECK_REFUSED(Allgather, in, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, world);
        CHECK_REFUSED(Allreduce, in, out, 1, MPI_INT, MPI_OP_NULL, world);
        CHECK_REFUSED(Allreduce, in, out, 1, MPI_FLOAT, MPI_BXOR, world);
        CHECK_REFUSED(Allreduce, in, in, 2, MPI_INT, MPI_SUM, world);
        CHECK_REFUSED(Reduce, in, out, 1, MPI_INT, MPI_SUM, -7, world);
        CHECK_REFUSED(Reduce_scatter, in, out, negative, MPI_INT, MPI_SUM, world);
        CHECK_REFUSED(Comm_free, &world);
#ifndef OPEN_MPI
        int ones[8] = {1, 1}, apart[8] = {0, 1};
        CHECK_REFUSED(Alltoallv, in, ones, apart, MPI_INT, in, ones, apart, MPI_INT, world);
        CHECK_REFUSED(Exscan, in, in, 1, MPI_INT, MPI_SUM, world);
#endif
    }
    MPI_Type_free(&uncommitted);
    check_sum(world, 1, ranks);

    /* Against the standard, but Open MPI lets it through. */
    out[rank] = rank;
    int result = MPI_Allgather(&out[rank], 1, MPI_INT, out, 1, MPI_INT, world);
#ifdef OPEN_MPI
    CHECK(result == MPI_SUCCESS && out[0] == 0 && out[ranks - 1] == ranks - 1);
#else
    CHECK(class_of(result) == MPI_ERR_BUFFER);
#endif
}

static int disagree(void) {
    int values[2] = {0};
    return MPI_Allreduce(MPI_IN_PLACE, values, rank == 0 ? 1 : 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

void mismatch(void) {
    count_errors();
    errors_handled = 0;
    CHECK(disagree() == MPI_ERR_OTHER && errors_handled == 1);
}

void fatal_mismatch(void) { disagree(); }

void two_roots(void) {
    MPI_Bcast(&(int){0}, 1, MPI_INT, rank, MPI_COMM_WORLD);
    PMPI_Barrier(MPI_COMM_WORLD);
}

static int *kept;

static void read_after_finalize(void) {
    if (kept[0] != 1) _exit(3);
}

static bool is_in_covey(const void *address) {
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    bool found = false;
    for (char line[512]; fgets(line, sizeof line, maps);)
        found |= strtoull(line, NULL, 16) == (uintptr_t)address && strstr(line, "memfd:covey");
    fclose(maps);
    return found;
}

void memory(void) {
    enum { INTS = 2 << 20 };
    int *large, *small;
    MPI_Alloc_mem(INTS * sizeof(int), MPI_INFO_NULL, &large);
    MPI_Alloc_mem(INTS * sizeof(int), MPI_INFO_NULL, &kept);
    MPI_Alloc_mem(sizeof(int), MPI_INFO_NULL, &small);
    CHECK(is_in_covey(large) && !is_in_covey(small));
    for (int i = 0; i < INTS; i++) large[i] = i + (rank == 0);
    MPI_Allreduce(large, kept, INTS, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < INTS; i++) CHECK(kept[i] == i * ranks + 1);
    atexit(read_after_finalize);

    /* A window on it, whose target sits in a collective. */
    MPI_Win window;
    MPI_Win_create(large, INTS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Get(small, 1, MPI_INT, 0, 41, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
        CHECK(*small == 42);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
    CHECK(MPI_Free_mem(small) == MPI_SUCCESS && MPI_Free_mem(large) == MPI_SUCCESS);
    CHECK(!is_in_covey(large));
}

/* Each writes to the block after the fork, and neither may see the other's value. */
void forked_memory(void) {
    enum { INTS = 100001, LAST = INTS - 1 };
    int *block, *freed, written[2], status;
    MPI_Alloc_mem(INTS * sizeof(int), MPI_INFO_NULL, &freed);
    MPI_Alloc_mem(INTS * sizeof(int), MPI_INFO_NULL, &block);
    MPI_Free_mem(freed);
    block[0] = block[LAST] = 1;
    CHECK(pipe(written) == 0);
    pid_t child = fork();
    if (child == 0) {
        bool unchanged = read(written[0], &status, 1) == 1 && block[0] == 1 && block[LAST] == 1;
        block[LAST] = 3;
        _exit(!unchanged);
    }
    block[0] = 2;
    CHECK(write(written[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    CHECK(block[0] == 2 && block[LAST] == 1 && is_in_covey(block));
    MPI_Free_mem(block);
}

/* Known calls, for the profile to count. */
void counted(void) {
    for (int i = 0; i < 5; i++) check_sum(MPI_COMM_WORLD, 1, ranks);
    check_sum(MPI_COMM_SELF, 1, 1);
    if (rank == 0) usleep(100000);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* On two ranks, one send and one long wait for the profile to find. */
void late_message(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    int value = rank == 0 ? 7 : 0;
    if (rank == 0) {
        usleep(100000);
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Request request;
        MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(value == 7);
}

/* A small sum and a large one, on the world and on a new communicator. */
void small_and_large(void) {
    enum { INTS = 1 << 18 };
    int *data = zeroed(INTS * sizeof *data);
    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_NULL};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int i = 0; i < COUNT_OF(comms); i++) {
        check_sum(comms[i], 1, ranks);
        data[INTS - 1] = 1;
        MPI_Allreduce(MPI_IN_PLACE, data, INTS, MPI_INT, MPI_SUM, comms[i]);
        CHECK(data[INTS - 1] == ranks);
    }
    MPI_Comm_free(&comms[1]);
    free(data);
}
