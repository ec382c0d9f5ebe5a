/* Times a collective the way a learner calls it, for any library that can run it.
 *
 * Each round rewrites the input, makes the call and reads the output, because untouched buffers
 * already sit in the reader's cache. A time is that cycle less the same writing and reading alone,
 * on the slowest rank. */
#ifndef COVEY_CLI_CYCLE_H
#define COVEY_CLI_CYCLE_H

#include <covey/covey.h>

typedef enum cycle_op {
    CYCLE_BARRIER,
    CYCLE_ALLREDUCE,
    CYCLE_BROADCAST,
    CYCLE_REDUCE,
    CYCLE_ALLGATHER,
    CYCLE_GATHER,
    CYCLE_SCATTER,
    CYCLE_ALLTOALL,
    CYCLE_REDUCE_SCATTER,
    CYCLE_SUBSET, /* a reduce-scatter to the first half of the ranks */
    CYCLE_SCAN,
    CYCLE_EXSCAN,
    CYCLE_OPS
} cycle_op;

extern const char *const cycle_op_names[CYCLE_OPS];

/* One rank's part in one measurement. Reductions are sums, and the root is rank 0. */
typedef struct cycle {
    cycle_op op;
    covey_type type; /* COVEY_F32, COVEY_F64 or COVEY_I32 */
    bool in_place;
    int rank, ranks;
    size_t count, block; /* elements in the whole vector, and in one rank's block */
    size_t *counts;      /* by rank, for the reduce-scatters; the caller provides the array */
    char *in, *out;
    size_t written, read; /* elements of `in` and of `out` */
} cycle;

/* Given op, type, in_place, rank, ranks and counts, fills in the rest for a vector of about
 * `bytes`. Both buffers hold that many. Returns false if that leaves some rank without an element.
 */
bool cycle_prepare(cycle *self, size_t bytes, char *in, char *out);

/* A library under test. */
typedef struct cycle_subject {
    covey_status (*call)(void *context, const cycle *what);
    covey_status (*largest)(void *context, double *value); /* over all ranks; also a barrier */
    void *context;
} cycle_subject;

cycle_subject cycle_on_covey(covey_group *group);

/* Warms up, and finds how many rounds take about `seconds`. */
covey_status cycle_calibrate(const cycle *self, cycle_subject subject, double seconds, int *rounds);

/* The seconds of one call, over one batch of rounds. Fails if the last result is wrong. */
covey_status cycle_time(const cycle *self, cycle_subject subject, int rounds, double *seconds);

/* Reorders the values. */
double cycle_median(double *values, int count);

#endif
