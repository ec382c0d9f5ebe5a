/* The collectives that combine values, and the barrier, which combines none. */
#include "coll/schedule.h"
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
                                         bool gets_result, covey_request **request) {
    COVEY_TRY(collective_set_buffers(call, blocks_uniform(in, 1, count),
                                     blocks_uniform(out, gets_result, count), call->reducer->size));
    COVEY_TRY(collective_check_overlap(call, gets_result && in == out));
    call->call.count = count;
    return schedule_run(call, false, request);
}

HOT_PATH covey_status covey_iallreduce(covey_group *group, const void *in, void *out, size_t count,
                                       covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_ALLREDUCE, type, op, 0, request));
    return run_on_vector(&call, in, out, count, true, request);
}

HOT_PATH covey_status covey_ibarrier(covey_group *group, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_BARRIER, COVEY_U8, COVEY_SUM, 0, request));
    return run_on_vector(&call, NULL, NULL, 0, true, request);
}

HOT_PATH covey_status covey_ireduce(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, covey_op op, int root,
                                    covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_REDUCE, type, op, root, request));
    return run_on_vector(&call, in, out, count, group->rank == root, request);
}

HOT_PATH covey_status covey_iscan(covey_group *group, const void *in, void *out, size_t count,
                                  covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_SCAN, type, op, 0, request));
    return run_on_vector(&call, in, out, count, true, request);
}

HOT_PATH covey_status covey_iexscan(covey_group *group, const void *in, void *out, size_t count,
                                    covey_type type, covey_op op, covey_request **request) {
    collective call;
    COVEY_TRY(init_reduction(&call, group, OPERATION_EXSCAN, type, op, 0, request));
    return run_on_vector(&call, in, out, count, group->rank > 0, request);
}

static int owner_of(const collective *call, int block) {
    return call->owners ? call->owners[block] : block;
}

static span own_block(const collective *call) {
    for (int block = 0; block < call->in.count; block++)
        if (owner_of(call, block) == call->request.group->rank) return blocks_at(&call->in, block);
    return (span){0};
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
    bool at_own_block = out == blocks_start(&call->in, own_block(call));
    COVEY_TRY(collective_check_overlap(call, own_count && (out == in || at_own_block)));
    call->shifts = call->in_place && !at_own_block;
    return schedule_run(call, true, request);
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
