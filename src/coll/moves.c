/* The collectives that move values unchanged. */
#include "coll/route.h"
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
                                              ? sent.count && sent.start == received.start
                                              : call->in.base == call->out.base &&
                                                    blocks_identical(&call->in, &call->out));
}

/* Where only the two ends know a block's size, an empty block travels too, to be checked. */
static bool travels(const collective *call, span block) {
    operation kind = call->call.kind;
    return block.bytes || kind == OPERATION_GATHERV || kind == OPERATION_SCATTERV ||
           kind == OPERATION_ALLTOALLV;
}

HOT_PATH static void plan_broadcast(collective *call) {
    route_spread(collective_flows(call), call->call.root, call->out.base, blocks_at(&call->out, 0));
}

HOT_PATH covey_status covey_ibroadcast(covey_group *group, void *data, size_t count,
                                       covey_type type, int root, covey_request **request) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_BROADCAST, type, root, request));
    COVEY_TRY(set_buffers(&call, unused, blocks_uniform(data, 1, count), type));
    call.call.count = count;
    call.plan = plan_broadcast;
    return collective_run(&call, request);
}

HOT_PATH static void plan_gather(collective *call) {
    flow_set *set = collective_flows(call);
    span own = blocks_at(&call->in, 0);
    if (set->group->rank != call->call.root && travels(call, own))
        route_send(set, call->call.root, own, LEND_ANY);
    size_t packed = 0;
    for (int rank = 0; rank < call->out.count; rank++) {
        span block = blocks_next(&call->out, rank, &packed);
        if (rank == set->group->rank)
            route_copy(set, own.start, block);
        else if (travels(call, block))
            route_receive(set, rank, block, NULL);
    }
}

static covey_status run_gather(collective *call, const void *in, size_t count, blocks out,
                               covey_type type, covey_request **request) {
    bool is_root = call->request.group->rank == call->call.root;
    COVEY_TRY(set_buffers(call, blocks_uniform(in, 1, count), is_root ? out : unused, type));
    if (is_root)
        COVEY_TRY(
            check_own_block(call, blocks_at(&call->in, 0), blocks_at(&call->out, call->call.root)));
    call->plan = plan_gather;
    return collective_run(call, request);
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

HOT_PATH static void plan_scatter(collective *call) {
    flow_set *set = collective_flows(call);
    span own = blocks_at(&call->out, 0);
    size_t packed = 0;
    for (int rank = 0; rank < call->in.count; rank++) {
        span block = blocks_next(&call->in, rank, &packed);
        if (rank != set->group->rank && travels(call, block))
            route_send(set, rank, block, LEND_ANY);
    }
    if (set->group->rank == call->call.root)
        route_copy(set, blocks_at(&call->in, call->call.root).start, own);
    else if (travels(call, own))
        route_receive(set, call->call.root, own, NULL);
}

static covey_status run_scatter(collective *call, blocks in, void *out, size_t count,
                                covey_type type, covey_request **request) {
    bool is_root = call->request.group->rank == call->call.root;
    COVEY_TRY(set_buffers(call, is_root ? in : unused, blocks_uniform(out, 1, count), type));
    if (is_root)
        COVEY_TRY(
            check_own_block(call, blocks_at(&call->in, call->call.root), blocks_at(&call->out, 0)));
    call->plan = plan_scatter;
    return collective_run(call, request);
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

HOT_PATH static void plan_allgather(collective *call) {
    flow_set *set = collective_flows(call);
    /* On one host no pipe is shared, so a rank can send before it receives. */
    int first = set->group->topology.hosts == 1 ? set->group->rank : -1;
    if (first >= 0) route_spread(set, first, call->in.base, blocks_at(&call->out, first));
    size_t packed = 0;
    for (int rank = 0; rank < call->out.count; rank++) {
        span block = blocks_next(&call->out, rank, &packed);
        if (rank != first) route_spread(set, rank, call->in.base, block);
    }
}

static covey_status run_allgather(collective *call, const void *in, size_t count, blocks out,
                                  covey_type type, covey_request **request) {
    COVEY_TRY(set_buffers(call, blocks_uniform(in, 1, count), out, type));
    COVEY_TRY(check_own_block(call, blocks_at(&call->in, 0),
                              blocks_at(&call->out, call->request.group->rank)));
    call->plan = plan_allgather;
    return collective_run(call, request);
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
    call.call.counts = blocks_hash(&all, NULL);
    return run_allgather(&call, in, counts[group->rank], all, type, request);
}

/* In place, what comes from a peer must not overwrite what has yet to go to it. */
HOT_PATH static void plan_alltoall(collective *call) {
    flow_set *set = collective_flows(call);
    int own = set->group->rank;
    set->may_wait &= !call->in_place || set->group->size == 2; /* not with sends still to make */
    span kept = blocks_at(&call->in, own), copy = blocks_at(&call->out, own);
    size_t packed = 0;
    for (int rank = 0; rank < call->in.count; rank++) {
        span block = blocks_next(&call->in, rank, &packed);
        if (rank == own || !travels(call, block)) continue;
        if (call->in_place) {
            route_receive(set, rank, block, route_send(set, rank, block, LEND_NEVER));
        } else if (block.bytes == copy.bytes && block.bytes > SMALLEST_FRAGMENT) {
            flow_send_and_copy(set, rank, block.start, kept.start, copy.start, copy.bytes);
            copy.bytes = 0;
        } else {
            route_send(set, rank, block, LEND_ANY);
        }
    }
    if (call->in_place) return;
    route_copy(set, kept.start, copy);
    packed = 0;
    for (int rank = 0; rank < call->out.count; rank++) {
        span block = blocks_next(&call->out, rank, &packed);
        if (rank != own && travels(call, block)) route_receive(set, rank, block, NULL);
    }
}

static covey_status run_alltoall(collective *call, blocks in, blocks out, covey_type type,
                                 covey_request **request) {
    int own = call->request.group->rank;
    COVEY_TRY(set_buffers(call, in, out, type));
    COVEY_TRY(check_own_block(call, blocks_at(&call->in, own), blocks_at(&call->out, own)));
    call->plan = plan_alltoall;
    return collective_run(call, request);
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
