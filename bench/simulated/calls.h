/* The collectives, through covey and through MPI, with the result that each must give. Reductions
 * are sums of floats, and the root is rank 0. */
#ifndef COVEY_SIMULATED_CALLS_H
#define COVEY_SIMULATED_CALLS_H

#include <covey/group.h>
#include <stdbool.h>

typedef enum call_kind {
    BARRIER,
    ALLREDUCE,
    BROADCAST,
    REDUCE,
    SCAN,
    ALLGATHER, /* from here, `count` is one rank's block */
    ALLTOALL,
    REDUCE_SCATTER,
    SUBSET_RS,
    CALL_KINDS
} call_kind;

typedef struct call {
    call_kind kind;
    int rank, ranks, count;
    const float *in;
    float *out;
    size_t out_count;
    int blocks, *owners, *mpi_counts; /* of a reduce-scatter */
    size_t *counts;
} call;

/* CALL_KINDS if there is none of that name. */
call_kind call_named(const char *name);

/* The ranks' inputs overlap in one array, which spares memory. It lasts until a larger is needed.
 */
call call_create(call_kind kind, int rank, int ranks, int count);
void call_destroy(call *self);

covey_status call_covey(const call *self, covey_group *group);

/* SimGrid's selectors share one scan, in which every rank sends to all later ones. With
 * `doubling_scan` it is recursive doubling, as in the real MPICH. */
void call_mpi(const call *self, bool doubling_scan);

bool call_is_right(const call *self);

#endif
