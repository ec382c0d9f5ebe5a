/* The collectives that move values unchanged. */
#include "coll/schedule.h"
#include "kernel/operators.h"

#include <covey/nonblocking.h>

static const blocks unused = {0};

static inline covey_status set_buffers(collective *call, blocks in, blocks out, covey_type type) {
    size_t size = type_size(type);
    if (size) return collective_set_buffers(call, in, out, size);
    return group_refuse(call->request.group, COVEY_ERR_ARGUMENT,
                        "%s cannot move %s; count the bytes as COVEY_U8",
                        operation_name(call->call.kind), type_name(type));
}

static covey_status need_counts(collective *call, const size_t *counts) {
    if (counts) return COVEY_OK;
    return group_refuse(call->request.group, COVEY_ERR_ARGUMENT, "%s's counts are NULL",
                        operation_name(call->call.kind));
}

/* Checks what a rank sends to itself, and whether it lies in place. */
static inline covey_status check_own_block(collective *call, span sent, span received) {
    if (sent.count != received.count)
        return group_refuse(call->request.group, COVEY_ERR_MISMATCH,
                            "in %s it sends itself %zu elements, but expects %zu",
                            operation_name(call->call.kind), sent.count, received.count);
    return collective_check_overlap(call, call->in.count != call->out.count || call->in.count == 1
                                              ? sent.count && blocks_start(&call->in, sent) ==
                                                                  blocks_start(&call->out, received)
                                              : call->in.base == call->out.base &&
                                                    blocks_identical(&call->in, &call->out));
}

HOT_PATH covey_status covey_ibroadcast(covey_group *group, void *data, size_t count,
                                       covey_type type, int root, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_BROADCAST, type, root, request));
    COVEY_TRY(set_buffers(&call, unused, blocks_uniform(data, 1, count), type));
    call.call.count = count;
    return schedule_run(&call, false, request);
}

static covey_status run_gather(collective *call, const void *in, size_t count, blocks out,
                               covey_type type, covey_request **request) {
    bool is_root = call->request.group->rank == call->call.root;
    COVEY_TRY(set_buffers(call, blocks_uniform(in, 1, count), is_root ? out : unused, type));
    if (is_root)
        COVEY_TRY(
            check_own_block(call, blocks_at(&call->in, 0), blocks_at(&call->out, call->call.root)));
    return schedule_run(call, out.counts, request);
}

HOT_PATH covey_status covey_igather(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, int root, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_GATHER, type, root, request));
    call.call.count = count;
    return run_gather(&call, in, count, blocks_uniform(out, group->size, count), type, request);
}

HOT_PATH covey_status covey_igatherv(covey_group *group, const void *in, size_t count, void *out,
                                     const size_t *counts, const size_t *offsets, covey_type type,
                                     int root, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_GATHERV, type, root, request));
    if (group->rank == root) COVEY_TRY(need_counts(&call, counts));
    return run_gather(&call, in, count, blocks_listed(out, group->size, counts, offsets), type,
                      request);
}

static covey_status run_scatter(collective *call, blocks in, void *out, size_t count,
                                covey_type type, covey_request **request) {
    bool is_root = call->request.group->rank == call->call.root;
    COVEY_TRY(set_buffers(call, is_root ? in : unused, blocks_uniform(out, 1, count), type));
    if (is_root)
        COVEY_TRY(
            check_own_block(call, blocks_at(&call->in, call->call.root), blocks_at(&call->out, 0)));
    return schedule_run(call, in.counts, request);
}

HOT_PATH covey_status covey_iscatter(covey_group *group, const void *in, void *out, size_t count,
                                     covey_type type, int root, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_SCATTER, type, root, request));
    call.call.count = count;
    return run_scatter(&call, blocks_uniform(in, group->size, count), out, count, type, request);
}

HOT_PATH covey_status covey_iscatterv(covey_group *group, const void *in, const size_t *counts,
                                      const size_t *offsets, void *out, size_t count,
                                      covey_type type, int root, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_SCATTERV, type, root, request));
    if (group->rank == root) COVEY_TRY(need_counts(&call, counts));
    return run_scatter(&call, blocks_listed(in, group->size, counts, offsets), out, count, type,
                       request);
}

static covey_status run_allgather(collective *call, const void *in, size_t count, blocks out,
                                  covey_type type, covey_request **request) {
    COVEY_TRY(set_buffers(call, blocks_uniform(in, 1, count), out, type));
    COVEY_TRY(check_own_block(call, blocks_at(&call->in, 0),
                              blocks_at(&call->out, call->request.group->rank)));
    return schedule_run(call, out.counts, request);
}

HOT_PATH covey_status covey_iallgather(covey_group *group, const void *in, void *out, size_t count,
                                       covey_type type, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLGATHER, type, 0, request));
    call.call.count = count;
    return run_allgather(&call, in, count, blocks_uniform(out, group->size, count), type, request);
}

HOT_PATH covey_status covey_iallgatherv(covey_group *group, const void *in, void *out,
                                        const size_t *counts, const size_t *offsets,
                                        covey_type type, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLGATHERV, type, 0, request));
    COVEY_TRY(need_counts(&call, counts));
    blocks all = blocks_listed(out, group->size, counts, offsets);
    for (int rank = 0; rank < group->size; rank++) call.call.count += counts[rank];
    return run_allgather(&call, in, counts[group->rank], all, type, request);
}

static covey_status run_alltoall(collective *call, blocks in, blocks out, covey_type type,
                                 covey_request **request) {
    int own = call->request.group->rank;
    COVEY_TRY(set_buffers(call, in, out, type));
    COVEY_TRY(check_own_block(call, blocks_at(&call->in, own), blocks_at(&call->out, own)));
    return schedule_run(call, out.counts, request);
}

HOT_PATH covey_status covey_ialltoall(covey_group *group, const void *in, void *out, size_t count,
                                      covey_type type, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLTOALL, type, 0, request));
    call.call.count = count;
    return run_alltoall(&call, blocks_uniform(in, group->size, count),
                        blocks_uniform(out, group->size, count), type, request);
}

HOT_PATH covey_status covey_ialltoallv(covey_group *group, const void *in, const size_t *in_counts,
                                       const size_t *in_offsets, void *out,
                                       const size_t *out_counts, const size_t *out_offsets,
                                       covey_type type, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLTOALLV, type, 0, request));
    COVEY_TRY(need_counts(&call, in_counts));
    COVEY_TRY(need_counts(&call, out_counts));
    return run_alltoall(&call, blocks_listed(in, group->size, in_counts, in_offsets),
                        blocks_listed(out, group->size, out_counts, out_offsets), type, request);
}
