/* The collectives that combine values, and the barrier, which combines none. */
#include "comm/route.h"
#include "comm/tuning.h"
#include "kernel/operators.h"

#include <covey/collectives.h>
#include <covey/nonblocking.h>
#include <string.h>

static inline covey_status init_reduction(collective *call, covey_group *group, operation kind,
                                          covey_type type, covey_op op, int root,
                                          covey_request **request) {
    COVEY_TRY(collective_init(call, group, kind, type, root, request));
    call->reducer = operator_find(type, op);
    if (!call->reducer)
        return group_refuse(group, COVEY_ERR_ARGUMENT, "%s: %s", operation_name(kind),
                            covey_error());
    call->call.op = operator_identity(op);
    return COVEY_OK;
}

/* Runs a reduction of one vector, whose result this rank may or may not get. */
static inline covey_status run_on_vector(collective *call, const void *in, void *out, size_t count,
                                         bool gets_result, void (*plan)(collective *),
                                         covey_request **request) {
    COVEY_TRY(collective_set_buffers(call, blocks_uniform(in, 1, count),
                                     blocks_uniform(out, gets_result, count), call->reducer->size));
    COVEY_TRY(collective_check_overlap(call, gets_result && in == out));
    call->call.count = count;
    call->plan = plan;
    return collective_run(call, request);
}

static span part_of(span whole, size_t first, size_t count, size_t element_size) {
    return (span){count ? whole.start + first * element_size : NULL, count, count * element_size};
}

/* Where blocks share a pipe to the host's folding rank, each goes a window at a time, so that all
 * owners work at once. Returns the round's window of `block`. */
static span window_of(collective *call, span block) {
    if (!route_folds_by_host(call)) return block;
    size_t size = call->reducer->size, width = size < WINDOW_BYTES ? WINDOW_BYTES / size : 1;
    size_t first = call->round * width, rest = first < block.count ? block.count - first : 0;
    call->another_round |= rest > width;
    return part_of(block, first, rest < width ? rest : width, size);
}

/* Begins a flow of the whole input, which a fold in place must not get ahead of. */
static flow *begin_sharing(collective *call, span whole) {
    flow *send = flow_begin(collective_flows(call), whole.count, call->reducer->size);
    flow_from_memory(send, whole.start);
    send->lending = call->in_place ? LEND_NEVER : LEND_READABLE;
    return send;
}

static void fold_behind(collective *call, const flow *sent, lane which, int ranks, span whole) {
    flow *folding = route_begin_flat_fold(call, which, ranks, whole);
    folding->out = call->out.base;
    folding->gate = call->in_place ? sent : NULL;
    flow_submit(collective_flows(call), folding);
}

/* Every rank reads every input: one transfer's latency, but traffic in the square of the ranks. */
static void plan_flat_allreduce(collective *call, span whole) {
    covey_group *group = call->request.group;
    const flow *sent = NULL;
    if (group->size > 1) {
        flow *send = begin_sharing(call, whole);
        flow_to_pipe(send, group_writer(group, LANE_SPREAD, group->rank), group->rank);
        sent = flow_submit(collective_flows(call), send);
    }
    fold_behind(call, sent, LANE_SPREAD, group->size, whole);
}

/* Each of some ranks folds one slice and spreads it. */
static void plan_sliced_allreduce(collective *call, span whole) {
    const covey_group *group = call->request.group;
    const topology *hosts = &group->topology;
    size_t size = call->reducer->size, slices = whole.bytes / SMALLEST_SLICE;
    size_t candidates = (size_t)(hosts->hosts > 1 ? hosts->hosts : group->size);
    if (slices > candidates) slices = candidates;
    if (slices == 0) slices = 1;
    size_t grain = size < 64 ? 64 : 1; /* keeps slices on cache lines of their own */
    size_t width = ((whole.count + slices - 1) / slices + grain - 1) / grain * grain;
    for (size_t i = 0, first = 0; i == 0 || first < whole.count; i++, first += width) {
        size_t rest = whole.count - first;
        span part = window_of(call, part_of(whole, first, rest < width ? rest : width, size));
        if (part.count == 0 && whole.count > 0) continue;
        int owner = hosts->hosts > 1 ? topology_ranks(hosts, (int)i)[0] : (int)i;
        route_fold(call, owner, part,
                   part.count ? call->out.base + (part.start - whole.start) : NULL, true);
    }
}

static void plan_allreduce(collective *call) {
    const covey_group *group = call->request.group;
    span whole = blocks_at(&call->in, 0);
    if (whole.count == 0 && call->call.kind != OPERATION_BARRIER) return;
    bool flat = group->size <= 2 ? whole.bytes < LEND_BYTES
                                 : group->size <= FLAT_RANKS && whole.bytes <= FLAT_BYTES;
    if (flat && group->topology.hosts == 1)
        plan_flat_allreduce(call, whole);
    else
        plan_sliced_allreduce(call, whole);
}

covey_status covey_iallreduce(covey_group *group, const void *in, void *out, size_t count,
                              covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_ALLREDUCE, type, op, 0, request));
    return run_on_vector(&call, in, out, count, true, plan_allreduce, request);
}

covey_status covey_ibarrier(covey_group *group, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_BARRIER, COVEY_U8, COVEY_SUM, 0, request));
    return run_on_vector(&call, NULL, NULL, 0, true, plan_allreduce, request);
}

static void plan_reduce(collective *call) {
    span whole = blocks_at(&call->in, 0);
    if (whole.count) route_fold(call, call->call.root, whole, call->out.base, false);
}

covey_status covey_ireduce(covey_group *group, const void *in, void *out, size_t count,
                           covey_type type, covey_op op, int root, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_REDUCE, type, op, root, request));
    return run_on_vector(&call, in, out, count, group->rank == root, plan_reduce, request);
}

/* Each rank folds its own prefix, because the prefixes' trees have little in common. */
static void plan_scan(collective *call) {
    covey_group *group = call->request.group;
    span whole = blocks_at(&call->in, 0);
    if (whole.count == 0) return;
    const flow *sent = NULL;
    if (group->rank + 1 < group->size) {
        flow *send = begin_sharing(call, whole);
        for (int peer = group->rank + 1; peer < group->size; peer++)
            flow_to_pipe(send, group_writer(group, LANE_COLLECTIVE, peer), peer);
        sent = flow_submit(collective_flows(call), send);
    }
    int ranks = group->rank + (call->call.kind == OPERATION_SCAN);
    if (ranks > 0) fold_behind(call, sent, LANE_COLLECTIVE, ranks, whole);
}

covey_status covey_iscan(covey_group *group, const void *in, void *out, size_t count,
                         covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_SCAN, type, op, 0, request));
    return run_on_vector(&call, in, out, count, true, plan_scan, request);
}

covey_status covey_iexscan(covey_group *group, const void *in, void *out, size_t count,
                           covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_EXSCAN, type, op, 0, request));
    return run_on_vector(&call, in, out, count, group->rank > 0, plan_scan, request);
}

static int owner_of(const collective *call, int block) {
    return call->owners ? call->owners[block] : block;
}

static span own_block(const collective *call) {
    for (int block = 0; block < call->in.count; block++)
        if (owner_of(call, block) == call->request.group->rank) return blocks_at(&call->in, block);
    return (span){0};
}

static void plan_move_to_front(collective *call) {
    memmove(call->out.base, own_block(call).start, call->out.bytes);
}

/* In place, the result first replaces the rank's own block, which no peer reads. */
static void plan_reduce_scatter(collective *call) {
    const covey_group *group = call->request.group;
    size_t packed = 0;
    span own = {0}, own_part = {0};
    for (int i = 0; i < call->in.count; i++) {
        span block = blocks_next(&call->in, i, &packed), part = window_of(call, block);
        int owner = owner_of(call, i);
        if (owner == group->rank) own = block;
        if (part.count == 0) continue;
        /* On one host no pipe is shared, so the rank's own block can wait until the rest is sent.
         */
        if (owner == group->rank && group->topology.hosts == 1)
            own_part = part;
        else
            route_fold(call, owner, part,
                       owner != group->rank ? NULL
                       : call->in_place     ? part.start
                                            : call->out.base + (part.start - block.start),
                       false);
    }
    if (own_part.count)
        route_fold(call, group->rank, own_part, call->in_place ? own.start : call->out.base, false);
    if (!call->another_round && call->in_place && own.start != call->out.base) {
        call->plan = plan_move_to_front;
        call->another_round = true;
    }
}

static covey_status run_reduce_scatter(collective *call, const void *in, void *out,
                                       const size_t *counts, int block_count,
                                       covey_request **request) {
    covey_group *group = call->request.group;
    if (!counts && block_count)
        return group_refuse(group, COVEY_ERR_ARGUMENT, "reduce_scatter's counts are NULL");
    size_t own_count = 0;
    for (int block = 0; block < block_count; block++) {
        if (owner_of(call, block) == group->rank) own_count = counts[block];
        call->call.count += counts[block];
    }
    COVEY_TRY(collective_set_buffers(call, blocks_listed(in, block_count, counts, NULL),
                                     blocks_uniform(out, 1, own_count), call->reducer->size));
    COVEY_TRY(
        collective_check_overlap(call, own_count && (out == in || out == own_block(call).start)));
    call->call.counts = blocks_hash(&call->in, call->owners);
    call->plan = plan_reduce_scatter;
    return collective_run(call, request);
}

covey_status covey_ireduce_scatter(covey_group *group, const void *in, void *out,
                                   const size_t *counts, covey_type type, covey_op op,
                                   covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_REDUCE_SCATTER, type, op, 0, request));
    return run_reduce_scatter(&call, in, out, counts, group->size, request);
}

static covey_status check_owners(covey_group *group, const int *owners, int block_count) {
    if (block_count < 0 || block_count > group->size || (block_count && !owners))
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "reduce_scatter needs a list of 0 to %d owners", group->size);
    char *seen = group_scratch(group, (size_t)group->size);
    if (!seen) return family_failure(group->family);
    memset(seen, 0, (size_t)group->size);
    for (int block = 0; block < block_count; block++) {
        int owner = owners[block];
        if (owner < 0 || owner >= group->size || seen[owner]++)
            return group_refuse(group, COVEY_ERR_ARGUMENT,
                                "reduce_scatter's owner %d is listed twice or not in the group",
                                owner);
    }
    return COVEY_OK;
}

covey_status covey_ireduce_scatter_to(covey_group *group, const void *in, void *out,
                                      const int *owners, const size_t *counts, int block_count,
                                      covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_REDUCE_SCATTER, type, op, 0, request));
    COVEY_TRY(check_owners(group, owners, block_count));
    call.owners = block_count ? owners : NULL;
    return run_reduce_scatter(&call, in, out, counts, block_count, request);
}
