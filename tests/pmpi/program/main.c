/* program SCENARIO...: run under mpiexec. */
#include "program.h"

#include <stdio.h>

int rank, ranks;
char context[128];

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: on rank %d, %s is false; %s\n", file, line, rank, condition, context);
    MPI_Abort(MPI_COMM_WORLD, 3);
    abort();
}

void *zeroed(size_t bytes) {
    void *block = calloc(1, bytes + 1);
    CHECK(block);
    return block;
}

void check_sum(MPI_Comm comm, int own, int expected) {
    int sum = -1;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == expected);
}

static void run(const char *name) {
#define TRY(scenario)                                                                              \
    if (strcmp(name, #scenario) == 0) chosen = scenario
    void (*chosen)(void) = NULL;
    TRY(moves);
    TRY(reductions);
    TRY(brief_communicators);
    TRY(many_communicators);
    TRY(other_communicators);
    TRY(no_room);
    TRY(callbacks);
    TRY(threads);
    TRY(progress);
    TRY(progress_without_waiting);
    TRY(hosts);
    TRY(bad_arguments);
    TRY(mismatch);
    TRY(fatal_mismatch);
    TRY(two_roots);
    TRY(memory);
    TRY(forked_memory);
    TRY(huge);
    TRY(counted);
    TRY(small_and_large);
    TRY(crowd_of_communicators);
    TRY(late_message);
    snprintf(context, sizeof context, "%s", name);
    CHECK(chosen);
    chosen();
}

/* Visible, so that the program can also be opened as a library. */
__attribute__((visibility("default"))) int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "threads") == 0) {
        int provided;
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
        CHECK(provided == MPI_THREAD_MULTIPLE);
    } else {
        MPI_Init(&argc, &argv);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 1; i < argc; i++) run(argv[i]);
    return MPI_Finalize();
}
