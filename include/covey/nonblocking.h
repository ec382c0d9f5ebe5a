/* The calls of collectives.h, begun now and finished through request.h. All are collective.
 *
 * Any number may be pending. They advance side by side, except that a barrier, a blocking call, and
 * a call that shares a written buffer with an earlier one, wait for their turn. Arrays of counts,
 * offsets and owners are copied; buffers and a user's operator must last until the request is
 * handed back. After an error *request is NULL. With a NULL `request`, a call blocks. */
#ifndef COVEY_NONBLOCKING_H
#define COVEY_NONBLOCKING_H

#include <covey/request.h>
#include <covey/types.h>

/* Each takes the arguments of its blocking form, and then the place for the request. */
COVEY_API covey_status covey_ibarrier(covey_group *group, covey_request **request);
COVEY_API covey_status covey_ibroadcast(covey_group *group, void *data, size_t count,
                                        covey_type type, int root, covey_request **request);
COVEY_API covey_status covey_ireduce(covey_group *group, const void *in, void *out, size_t count,
                                     covey_type type, covey_op op, int root,
                                     covey_request **request);
COVEY_API covey_status covey_iallreduce(covey_group *group, const void *in, void *out, size_t count,
                                        covey_type type, covey_op op, covey_request **request);
COVEY_API covey_status covey_iscan(covey_group *group, const void *in, void *out, size_t count,
                                   covey_type type, covey_op op, covey_request **request);
COVEY_API covey_status covey_iexscan(covey_group *group, const void *in, void *out, size_t count,
                                     covey_type type, covey_op op, covey_request **request);
COVEY_API covey_status covey_ireduce_scatter(covey_group *group, const void *in, void *out,
                                             const size_t *counts, covey_type type, covey_op op,
                                             covey_request **request);
COVEY_API covey_status covey_ireduce_scatter_to(covey_group *group, const void *in, void *out,
                                                const int *owners, const size_t *counts,
                                                int block_count, covey_type type, covey_op op,
                                                covey_request **request);
COVEY_API covey_status covey_igather(covey_group *group, const void *in, void *out, size_t count,
                                     covey_type type, int root, covey_request **request);
COVEY_API covey_status covey_igatherv(covey_group *group, const void *in, size_t count, void *out,
                                      const size_t *counts, const size_t *offsets, covey_type type,
                                      int root, covey_request **request);
COVEY_API covey_status covey_iallgather(covey_group *group, const void *in, void *out, size_t count,
                                        covey_type type, covey_request **request);
COVEY_API covey_status covey_iallgatherv(covey_group *group, const void *in, void *out,
                                         const size_t *counts, const size_t *offsets,
                                         covey_type type, covey_request **request);
COVEY_API covey_status covey_iscatter(covey_group *group, const void *in, void *out, size_t count,
                                      covey_type type, int root, covey_request **request);
COVEY_API covey_status covey_iscatterv(covey_group *group, const void *in, const size_t *counts,
                                       const size_t *offsets, void *out, size_t count,
                                       covey_type type, int root, covey_request **request);
COVEY_API covey_status covey_ialltoall(covey_group *group, const void *in, void *out, size_t count,
                                       covey_type type, covey_request **request);
COVEY_API covey_status covey_ialltoallv(covey_group *group, const void *in, const size_t *in_counts,
                                        const size_t *in_offsets, void *out,
                                        const size_t *out_counts, const size_t *out_offsets,
                                        covey_type type, covey_request **request);

#endif
