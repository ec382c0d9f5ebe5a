/* The collectives that combine values, and the barrier, which combines none. */
#include "coll/route.h"
#include "core/tuning.h"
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

/* Each of some ranks folds one slice and spreads it. */
SLOW_PATH HOT_PATH static void plan_sliced_allreduce(collective *call) {
    span whole = blocks_at(&call->in, 0);
    const covey_group *group = call->request.group;
    const topology *hosts = &group->topology;
    size_t size = call->reducer->size, slices = whole.bytes / SMALLEST_SLICE;
    size_t candidates = (size_t)(hosts->hosts > 1 ? hosts->hosts : group->size);
    if (slices > candidates) slices = candidates;
    if (slices == 0) slices = 1;
    size_t grain = size < 64 ? 64 : 1; /* keeps slices on cache lines of their own */
    size_t width = ((whole.count + slices - 1) / slices + grain - 1) / grain * grain;

    /* Between hosts, results share pipes and go in slice order. On one, a rank's own goes first. */
    enum { CONTRIBUTE, OWN_RESULT, RESULTS };
    for (int pass = CONTRIBUTE; pass <= RESULTS; pass++) {
        for (size_t i = 0, first = 0; i == 0 || first < whole.count; i++, first += width) {
            size_t rest = whole.count - first;
            span part = window_of(call, part_of(whole, first, rest < width ? rest : width, size));
            if (part.count == 0 && whole.count > 0) continue;
            int owner = hosts->hosts > 1 ? topology_ranks(hosts, (int)i)[0] : (int)i;
            char *out = part.count ? call->out.base + (part.start - whole.start) : NULL;
            if (pass == CONTRIBUTE)
                route_contribute(call, owner, part);
            else if (owner != group->rank && pass == RESULTS)
                route_receive_spread(collective_flows(call), owner, out, part.count, size);
            else if (owner == group->rank && pass == (hosts->hosts > 1 ? RESULTS : OWN_RESULT))
                route_collect(call, part, out, true);
        }
    }
}

HOT_PATH static void plan_allreduce(collective *call) {
    const covey_group *group = call->request.group;
    span whole = blocks_at(&call->in, 0);
    if (whole.count == 0 && call->call.kind != OPERATION_BARRIER) return;
    /* Every rank reading every input takes one transfer, but traffic in the square of the ranks. */
    size_t flat_pair_bytes = call->reducer->user ? USER_FLAT_BYTES : LEND_BYTES;
    bool flat = group->size <= 2 ? whole.bytes < flat_pair_bytes
                                 : group->size <= FLAT_RANKS && whole.bytes <= FLAT_BYTES;
    if (flat && group->topology.hosts == 1)
        route_fold_everywhere(call, LANE_SPREAD, group->size);
    else
        plan_sliced_allreduce(call);
}

HOT_PATH covey_status covey_iallreduce(covey_group *group, const void *in, void *out, size_t count,
                                       covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_ALLREDUCE, type, op, 0, request));
    return run_on_vector(&call, in, out, count, true, plan_allreduce, request);
}

HOT_PATH covey_status covey_ibarrier(covey_group *group, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_BARRIER, COVEY_U8, COVEY_SUM, 0, request));
    return run_on_vector(&call, NULL, NULL, 0, true, plan_allreduce, request);
}

HOT_PATH static void plan_reduce(collective *call) {
    span whole = blocks_at(&call->in, 0);
    if (whole.count == 0) return;
    route_contribute(call, call->call.root, whole);
    if (call->request.group->rank == call->call.root)
        route_collect(call, whole, call->out.base, false);
}

HOT_PATH covey_status covey_ireduce(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, covey_op op, int root,
                                    covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_REDUCE, type, op, root, request));
    return run_on_vector(&call, in, out, count, group->rank == root, plan_reduce, request);
}

/* Each rank folds its own prefix, because the prefixes' trees have little in common. */
HOT_PATH static void plan_scan(collective *call) {
    int rank = call->request.group->rank;
    if (call->in.bytes)
        route_fold_everywhere(call, LANE_COLLECTIVE, rank + (call->call.kind == OPERATION_SCAN));
}

HOT_PATH covey_status covey_iscan(covey_group *group, const void *in, void *out, size_t count,
                                  covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_SCAN, type, op, 0, request));
    return run_on_vector(&call, in, out, count, true, plan_scan, request);
}

HOT_PATH covey_status covey_iexscan(covey_group *group, const void *in, void *out, size_t count,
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
HOT_PATH static void plan_reduce_scatter(collective *call) {
    const covey_group *group = call->request.group;
    size_t packed = 0;
    span own = {0}, own_part = {0};
    for (int i = 0; i < call->in.count; i++) {
        span block = blocks_next(&call->in, i, &packed), part = window_of(call, block);
        int owner = owner_of(call, i);
        if (part.count) route_contribute(call, owner, part);
        if (owner != group->rank) continue;
        own = block;
        own_part = part;
    }
    if (own_part.count)
        route_collect(
            call, own_part,
            call->in_place ? own_part.start : call->out.base + (own_part.start - own.start), false);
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

HOT_PATH covey_status covey_ireduce_scatter(covey_group *group, const void *in, void *out,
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

HOT_PATH covey_status covey_ireduce_scatter_to(covey_group *group, const void *in, void *out,
                                               const int *owners, const size_t *counts,
                                               int block_count, covey_type type, covey_op op,
                                               covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_REDUCE_SCATTER, type, op, 0, request));
    COVEY_TRY(check_owners(group, owners, block_count));
    call.owners = block_count ? owners : NULL;
    return run_reduce_scatter(&call, in, out, counts, block_count, request);
}
