/* Collectives. Every rank of the group makes the same calls in the same order.
 *
 * Counts and offsets are in elements. Arrays of them have one entry per rank; NULL offsets mean
 * packed in rank order. A buffer or array that a rank does not use may be NULL. Buffers need no
 * alignment. `in` and `out` may overlap only as each call says.
 *
 * A reduction combines ranks as a balanced tree in rank order, so its bits never vary. A rank that
 * only sends may return before the others arrive. */
#ifndef COVEY_COLLECTIVES_H
#define COVEY_COLLECTIVES_H

#include <covey/group.h>
#include <covey/types.h>

COVEY_API covey_status covey_barrier(covey_group *group);

COVEY_API covey_status covey_broadcast(covey_group *group, void *data, size_t count,
                                       covey_type type, int root);

/* In place: in == out. */
COVEY_API covey_status covey_reduce(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, covey_op op, int root);
COVEY_API covey_status covey_allreduce(covey_group *group, const void *in, void *out, size_t count,
                                       covey_type type, covey_op op);

/* Rank r gets the reduction of ranks 0..r (scan) or 0..r-1 (exscan, which leaves rank 0's `out`
 * alone). In place: in == out. */
COVEY_API covey_status covey_scan(covey_group *group, const void *in, void *out, size_t count,
                                  covey_type type, covey_op op);
COVEY_API covey_status covey_exscan(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, covey_op op);

/* `in` holds a block of counts[r] elements for each rank r, which gets that block's reduction.
 * In place: `out` is `in`, or this rank's block of it. */
COVEY_API covey_status covey_reduce_scatter(covey_group *group, const void *in, void *out,
                                            const size_t *counts, covey_type type, covey_op op);

/* Likewise, but block b of `in` goes to rank owners[b]. Owners are distinct and in any order. */
COVEY_API covey_status covey_reduce_scatter_to(covey_group *group, const void *in, void *out,
                                               const int *owners, const size_t *counts,
                                               int block_count, covey_type type, covey_op op);

/* `count` is one rank's block. In place: `in` is this rank's block of `out`. */
COVEY_API covey_status covey_gather(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, int root);
COVEY_API covey_status covey_gatherv(covey_group *group, const void *in, size_t count, void *out,
                                     const size_t *counts, const size_t *offsets, covey_type type,
                                     int root);
COVEY_API covey_status covey_allgather(covey_group *group, const void *in, void *out, size_t count,
                                       covey_type type);
COVEY_API covey_status covey_allgatherv(covey_group *group, const void *in, void *out,
                                        const size_t *counts, const size_t *offsets,
                                        covey_type type);

/* In place: the root's `out` is its own block of `in`. */
COVEY_API covey_status covey_scatter(covey_group *group, const void *in, void *out, size_t count,
                                     covey_type type, int root);
COVEY_API covey_status covey_scatterv(covey_group *group, const void *in, const size_t *counts,
                                      const size_t *offsets, void *out, size_t count,
                                      covey_type type, int root);

/* Block d of `in` on rank s becomes block s of `out` on rank d.
 * In place: in == out, with the same counts and offsets on both sides. */
COVEY_API covey_status covey_alltoall(covey_group *group, const void *in, void *out, size_t count,
                                      covey_type type);
COVEY_API covey_status covey_alltoallv(covey_group *group, const void *in, const size_t *in_counts,
                                       const size_t *in_offsets, void *out,
                                       const size_t *out_counts, const size_t *out_offsets,
                                       covey_type type);

#endif
