/* A merge climbs a binomial tree, which is covey's one order, and rank 0 then spreads the result.
 * Each step is a collective call of its own, so that the user's function runs outside any engine.
 */
#include "comm/route.h"

#include <covey/merge.h>
#include <stdlib.h>
#include <string.h>

enum { SPREAD = 0 }; /* in place of a distance */

/* At a distance that is a power of two, its odd multiples send to the multiple below. */
static void plan_step(collective *call) {
    flow_set *set = collective_flows(call);
    int rank = set->group->rank, distance = (int)call->call.count;
    span data = blocks_at(&call->out, 0);
    if (distance == SPREAD)
        route_spread(set, 0, data.start, data);
    else if (data.bytes && rank & distance)
        route_send(set, rank - distance, data, LEND_ANY);
    else if (data.bytes)
        route_receive(set, rank + distance, data, NULL);
}

static covey_status step(covey_group *group, int distance, void *data, size_t bytes) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLMERGE, COVEY_U8, 0, NULL));
    COVEY_TRY(collective_set_buffers(&call, (blocks){0}, blocks_uniform(data, 1, bytes), 1));
    call.call.count = (uint64_t)distance;
    call.plan = plan_step;
    /* The steps count as one call. */
    group->family->ledger.operations[OPERATION_ALLMERGE].calls--;
    return collective_run(&call, NULL);
}

typedef enum role { IDLE, SENDS, RECEIVES } role;

/* A receiver's `value` is replaced. */
static covey_status pass_value(covey_group *group, int distance, role part, covey_value *value) {
    uint64_t bytes = part == SENDS ? value->bytes : 0;
    COVEY_TRY(step(group, distance, &bytes, part == IDLE ? 0 : sizeof bytes));
    if (part == RECEIVES) {
        free(value->data);
        *value = (covey_value){malloc(bytes ? bytes : 1), bytes};
        if (!value->data) return group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    }
    return step(group, distance, value->data, bytes);
}

static covey_status climb(covey_group *group, covey_merge_fn *merge, void *context,
                          covey_value *own, covey_value *right) {
    int rank = group->rank;
    for (int distance = 1; distance < group->size; distance *= 2) {
        role part = rank % distance                 ? IDLE
                    : rank & distance               ? SENDS
                    : rank + distance < group->size ? RECEIVES
                                                    : IDLE;
        COVEY_TRY(pass_value(group, distance, part, part == SENDS ? own : right));
        if (part != RECEIVES) continue;
        covey_status status = merge(own, right->data, right->bytes, context);
        if (status != COVEY_OK)
            return group_refuse(group, status, "its merge failed: %s", covey_error());
    }
    return pass_value(group, SPREAD, rank == 0 ? SENDS : RECEIVES, own);
}

covey_status covey_allmerge(covey_group *group, const void *data, size_t bytes,
                            covey_merge_fn *merge, void *context, covey_value *result) {
    if (result) *result = (covey_value){0};
    if (!group) return group_missing();
    if (!result || !merge || (!data && bytes))
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "allmerge's data, function or result is NULL");
    covey_value own = {malloc(bytes ? bytes : 1), bytes}, right = {0};
    if (!own.data) return group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    if (bytes) memcpy(own.data, data, bytes);
    group->family->ledger.operations[OPERATION_ALLMERGE].calls++;
    covey_status status = climb(group, merge, context, &own, &right);
    free(right.data);
    if (status == COVEY_OK)
        *result = own;
    else
        free(own.data);
    return status;
}
