/* The parts of `covey run`. */
#ifndef COVEY_CLI_RUN_H
#define COVEY_CLI_RUN_H

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>

typedef struct run_plan {
    int ranks;
    int tag, unbound;
    double grace; /* seconds from the first failure until the other ranks are told to end */
    const char **command;
    char job[32];
    pid_t front;         /* the process that the user started */
    sigset_t handled;    /* blocked in the launcher, and read by it */
    sigset_t first_mask; /* what the ranks get back */
    struct rlimit files; /* likewise */
} run_plan;

/* run_supervisor.c: starts the ranks and waits for them. Returns the exit status. */
int run_supervise(const run_plan *plan);

/* run_orphans.c: kills and reaps all descendants of a subreaper. */
void run_end_descendants(void);

/* run_cores.c: the allowed cores, with those that share hardware side by side. */
typedef struct core_order {
    int count;
    int cores[CPU_SETSIZE];
} core_order;
void run_order_cores(core_order *order);

/* Confines the caller to one of `shares` equal parts. */
void run_bind(const core_order *order, int share, int shares);

/* run_output.c: one rank's stream, passed on in whole lines that begin with its rank. */
typedef struct tagged_stream {
    int from, to, rank; /* `from` is -1 once closed */
    size_t held;
    char line[8192];
} tagged_stream;

/* Passes on what can be read now, and closes the stream at its end. Returns whether there was any.
 */
bool run_relay(tagged_stream *stream);

#endif
