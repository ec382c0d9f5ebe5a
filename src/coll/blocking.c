/* Each blocking collective is its nonblocking form with no request. */
#include <covey/collectives.h>
#include <covey/nonblocking.h>

covey_status covey_barrier(covey_group *group) { return covey_ibarrier(group, NULL); }

covey_status covey_broadcast(covey_group *group, void *data, size_t count, covey_type type,
                             int root) {
    return covey_ibroadcast(group, data, count, type, root, NULL);
}

covey_status covey_reduce(covey_group *group, const void *in, void *out, size_t count,
                          covey_type type, covey_op op, int root) {
    return covey_ireduce(group, in, out, count, type, op, root, NULL);
}

covey_status covey_allreduce(covey_group *group, const void *in, void *out, size_t count,
                             covey_type type, covey_op op) {
    return covey_iallreduce(group, in, out, count, type, op, NULL);
}

covey_status covey_scan(covey_group *group, const void *in, void *out, size_t count,
                        covey_type type, covey_op op) {
    return covey_iscan(group, in, out, count, type, op, NULL);
}

covey_status covey_exscan(covey_group *group, const void *in, void *out, size_t count,
                          covey_type type, covey_op op) {
    return covey_iexscan(group, in, out, count, type, op, NULL);
}

covey_status covey_reduce_scatter(covey_group *group, const void *in, void *out,
                                  const size_t *counts, covey_type type, covey_op op) {
    return covey_ireduce_scatter(group, in, out, counts, type, op, NULL);
}

covey_status covey_reduce_scatter_to(covey_group *group, const void *in, void *out,
                                     const int *owners, const size_t *counts, int block_count,
                                     covey_type type, covey_op op) {
    return covey_ireduce_scatter_to(group, in, out, owners, counts, block_count, type, op, NULL);
}

covey_status covey_gather(covey_group *group, const void *in, void *out, size_t count,
                          covey_type type, int root) {
    return covey_igather(group, in, out, count, type, root, NULL);
}

covey_status covey_gatherv(covey_group *group, const void *in, size_t count, void *out,
                           const size_t *counts, const size_t *offsets, covey_type type, int root) {
    return covey_igatherv(group, in, count, out, counts, offsets, type, root, NULL);
}

covey_status covey_allgather(covey_group *group, const void *in, void *out, size_t count,
                             covey_type type) {
    return covey_iallgather(group, in, out, count, type, NULL);
}

covey_status covey_allgatherv(covey_group *group, const void *in, void *out, const size_t *counts,
                              const size_t *offsets, covey_type type) {
    return covey_iallgatherv(group, in, out, counts, offsets, type, NULL);
}

covey_status covey_scatter(covey_group *group, const void *in, void *out, size_t count,
                           covey_type type, int root) {
    return covey_iscatter(group, in, out, count, type, root, NULL);
}

covey_status covey_scatterv(covey_group *group, const void *in, const size_t *counts,
                            const size_t *offsets, void *out, size_t count, covey_type type,
                            int root) {
    return covey_iscatterv(group, in, counts, offsets, out, count, type, root, NULL);
}

covey_status covey_alltoall(covey_group *group, const void *in, void *out, size_t count,
                            covey_type type) {
    return covey_ialltoall(group, in, out, count, type, NULL);
}

covey_status covey_alltoallv(covey_group *group, const void *in, const size_t *in_counts,
                             const size_t *in_offsets, void *out, const size_t *out_counts,
                             const size_t *out_offsets, covey_type type) {
    return covey_ialltoallv(group, in, in_counts, in_offsets, out, out_counts, out_offsets, type,
                            NULL);
}
