/* A merge climbs a binomial tree, which is covey's one order, and rank 0 then spreads the result.
 * So all get the same bytes even from a function that draws random numbers, as sketches do.
 * Each step is a collective call of its own, so that the user's function runs outside any engine.
 */
#include "coll/route.h"

#include "os/pages.h"
#include <covey/merge.h>
#include <string.h>

enum { SPREAD = 0 }; /* in place of a distance */

/* Smaller arrivals go to memory that the group keeps. With one more block to free in each call,
 * malloc would hand its pages back and fault them in again, which takes longer than most merges. */
enum { KEPT_BYTES = 16 << 20 };

typedef enum role { IDLE, SENDS, RECEIVES } role;

/* One value's way. At a distance that is a power of two, its odd multiples send to the multiple
 * below. A receiver reads the size off the first fragment, so even an empty value is sent. */
typedef struct passage {
    role part;
    int distance;
    size_t bytes;
    char *data; /* a receiver's is allocated on the way */
} passage;

static void plan_send(collective *call) {
    flow_set *set = collective_flows(call);
    const passage *way = call->context;
    if (way->distance != SPREAD)
        route_send(set, set->group->rank - way->distance, (span){way->data, way->bytes, way->bytes},
                   LEND_ANY);
    else if (!shortcut_spread(set, way->data, way->bytes))
        flow_spread(set, way->data, NULL, way->bytes, 1, LEND_ANY);
    call->out.bytes = way->bytes;
}

static void plan_receive(collective *call) {
    flow_set *set = collective_flows(call);
    covey_group *group = set->group;
    passage *way = call->context;
    bool spread = way->distance == SPREAD;
    lane which = spread ? LANE_SPREAD : LANE_COLLECTIVE;
    int peer = spread ? flow_spread_giver(group, 0) : group->rank + way->distance;
    const pipe_reader *reader = group_reader(group, which, peer);
    if (!pipe_peek(reader) && set->may_wait) stall_briefly(group, peer, reader);
    const fragment *slot = pipe_peek(reader);
    if (!slot) {
        flow_await(set, which, peer);
        call->another_round = true;
        return;
    }
    /* Another call's fragment is for the flow to report. */
    way->bytes = set->output_bytes = call->out.bytes = slot->stamp == set->stamp ? slot->total : 0;
    way->data = spread || way->bytes >= KEPT_BYTES ? pages_allocate(way->bytes)
                                                   : group_scratch(group, way->bytes + 1);
    if (!way->data)
        family_fail(group->family, COVEY_ERR_MEMORY, "rank %d is out of memory",
                    group_job_rank(group, group->rank));
    else if (spread)
        route_receive_spread(set, 0, way->data, way->bytes, 1);
    else
        route_receive(set, peer, (span){way->data, way->bytes, way->bytes}, NULL);
}

static void plan_nothing(collective *call) { (void)call; }

static covey_status pass(covey_group *group, passage *way) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLMERGE, COVEY_U8, 0, NULL));
    call.in = call.out = (blocks){0};
    call.call.count = (uint64_t)way->distance;
    call.context = way;
    call.plan = way->part == IDLE ? plan_nothing : way->part == SENDS ? plan_send : plan_receive;
    /* The steps count as one call. */
    group->family->ledger.operations[OPERATION_ALLMERGE].calls--;
    COVEY_TRY(collective_run(&call, NULL));
    return family_check(group->family);
}

/* This rank's value, which is the caller's memory until it has to change. */
typedef struct holding {
    covey_value value;
    bool owned;
} holding;

static covey_status take_over(covey_group *group, holding *own) {
    if (own->owned) return COVEY_OK;
    void *copy = pages_allocate(own->value.bytes);
    if (!copy) return group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    if (own->value.bytes) memcpy(copy, own->value.data, own->value.bytes);
    *own = (holding){{copy, own->value.bytes}, true};
    return COVEY_OK;
}

static passage begin_passage(role part, int distance, const holding *own) {
    return part == SENDS ? (passage){part, distance, own->value.bytes, own->value.data}
                         : (passage){.part = part, .distance = distance};
}

static covey_status climb(covey_group *group, int distance, covey_merge_fn *merge, void *context,
                          holding *own) {
    int rank = group->rank;
    role part = rank % distance                 ? IDLE
                : rank & distance               ? SENDS
                : rank + distance < group->size ? RECEIVES
                                                : IDLE;
    passage way = begin_passage(part, distance, own);
    covey_status status = pass(group, &way);
    if (part != RECEIVES) return status;
    if (status == COVEY_OK) status = take_over(group, own);
    if (status == COVEY_OK && (status = merge(&own->value, way.data, way.bytes, context)))
        status = group_refuse(group, status, "its merge failed: %s", covey_error());
    if (way.data != group->scratch) free(way.data);
    return status;
}

static covey_status spread(covey_group *group, holding *own) {
    passage way = begin_passage(group->rank == 0 ? SENDS : RECEIVES, SPREAD, own);
    if (way.part == SENDS) {
        COVEY_TRY(pass(group, &way));
        return take_over(group, own);
    }
    if (own->owned) free(own->value.data);
    covey_status status = pass(group, &way);
    *own = (holding){{way.data, way.bytes}, true};
    return status;
}

covey_status covey_allmerge(covey_group *group, const void *data, size_t bytes,
                            covey_merge_fn *merge, void *context, covey_value *result) {
    if (result) *result = (covey_value){0};
    if (!group) return group_missing();
    if (!result || !merge || (!data && bytes))
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "allmerge's data, function or result is NULL");
    if (bytes > PTRDIFF_MAX)
        return group_refuse(group, COVEY_ERR_ARGUMENT, "allmerge's value is larger than memory");
    group->family->ledger.operations[OPERATION_ALLMERGE].calls++;
    holding own = {{(void *)data, bytes}, false};
    covey_status status = COVEY_OK;
    for (int distance = 1; status == COVEY_OK && distance < group->size; distance *= 2)
        status = climb(group, distance, merge, context, &own);
    if (status == COVEY_OK) status = spread(group, &own);
    if (status == COVEY_OK)
        *result = own.value;
    else if (own.owned)
        free(own.value.data);
    return status;
}
