/* One simulation: worker SUBJECT HOST_RANKS OVERHEAD HOST_BYTES_PER_SECOND SECONDS CALL BYTES...
 *
 * For each size, all ranks begin one call at the same instant. It prints the size, the seconds
 * until the last rank has returned, and the number of ranks whose result is wrong. */
#include "calls.h"
#include "join.h"
#include "selector_setup.h"
#include "shared_memory.h"
#include "waiting.h"
#include <covey/system.h>
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <simgrid/barrier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SUBJECT = 1, HOST_RANKS, OVERHEAD, HOST_RATE, SECONDS, CALL, FIRST_SIZE };
enum { MOST_KIB = 8 << 20, WATCH_MICROSECONDS = 50000, EXIT_TOO_LONG = 3, EXIT_TOO_LARGE };

/* All ranks share these. The simulator's own barrier takes no time. */
static sg_bar_t together;
static double last_end;
static int wrong_ranks;

static void check(covey_status status) {
    if (status == COVEY_OK) return;
    fprintf(stderr, "rank %d: %s\n", own_rank(), covey_error());
    _exit(1);
}

/* A limit on address space would count the many pages that are never touched. */
static void *watch_limits(void *seconds) {
    for (struct rusage used; getrusage(RUSAGE_SELF, &used) == 0; usleep(WATCH_MICROSECONDS)) {
        if (used.ru_maxrss > MOST_KIB) _exit(EXIT_TOO_LARGE);
        if (used.ru_utime.tv_sec + used.ru_stime.tv_sec >= strtol(seconds, NULL, 10))
            _exit(EXIT_TOO_LONG);
    }
    return NULL;
}

/* Page faults would otherwise take half of a large simulation's time. */
static void keep_freed_memory(void) {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}

static double time_call(const char *subject, covey_group *group, call made) {
    sg_barrier_wait(together);
    double start = covey_seconds();
    if (group)
        check(call_covey(&made, group));
    else
        call_mpi(&made, strcmp(subject, "mpich") == 0);
    last_end = covey_seconds();
    wrong_ranks += !call_is_right(&made);
    call_destroy(&made);
    sg_barrier_wait(together);
    return last_end - start;
}

COVEY_API int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = own_rank(), ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    call_kind kind = argc > FIRST_SIZE ? call_named(argv[CALL]) : CALL_KINDS;
    if (kind == CALL_KINDS) check(covey_set_error(COVEY_ERR_ARGUMENT, "run.py starts this"));
    if (!together) {
        together = sg_barrier_init((unsigned)ranks);
        keep_freed_memory();
        pthread_create(&(pthread_t){0}, NULL, watch_limits, argv[SECONDS]);
    }

    covey_group *group = NULL;
    if (strcmp(argv[SUBJECT], "covey") == 0) {
        shared_memory_begin(
            ranks, (message_costs){strtod(argv[OVERHEAD], NULL), strtod(argv[HOST_RATE], NULL)});
        check(join_simulated(ranks, (int)strtol(argv[HOST_RANKS], NULL, 10), &group));
    } else {
        selector_is_setting_up = true;
        time_call("mpich", NULL, call_create(BROADCAST, rank, ranks, 2));
        time_call("mpich", NULL, call_create(ALLREDUCE, rank, ranks, 2));
        selector_is_setting_up = false;
    }
    for (int at = FIRST_SIZE; at < argc; at++) {
        long bytes = strtol(argv[at], NULL, 10);
        int count = (int)((size_t)bytes / sizeof(float));
        double seconds = time_call(argv[SUBJECT], group, call_create(kind, rank, ranks, count));
        if (rank != 0) continue;
        printf("cell %ld %.9g %d\n", bytes, seconds, wrong_ranks);
        fflush(stdout);
        wrong_ranks = 0;
    }
    sg_barrier_wait(together);
    if (rank == 0) _exit(0); /* to take the job apart would only cost time */
    return sg_barrier_wait(together);
}
