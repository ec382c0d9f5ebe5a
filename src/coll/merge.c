/* A merge climbs a binomial tree, which is covey's one order, and rank 0 then spreads the result.
 * So all get the same bytes even from a function that draws random numbers, as sketches do.
 * Each step is a collective call of its own, so that the user's function runs outside any engine.
 */
#include "coll/algorithms/merge.h"
#include "coll/schedule.h"

#include "os/pages.h"
#include <covey/merge.h>
#include <string.h>

/* Smaller arrivals go to memory that the group keeps. With one more block to free in each call,
 * malloc would hand its pages back and fault them in again, which takes longer than most merges. */
enum { KEPT_BYTES = 16 << 20 };

/* One value's way, from one rank to another or to all. */
typedef struct passage {
    int distance;
    size_t bytes;
    char *data; /* a receiver's is allocated on the way */
    collective *call;
} passage;

static char *allocate(void *context, size_t bytes) {
    passage *way = context;
    covey_group *group = way->call->request.group;
    way->bytes = way->call->out.bytes = bytes;
    way->data = way->distance == MERGE_SPREAD || bytes >= KEPT_BYTES
                    ? pages_allocate(bytes)
                    : group_scratch(group, bytes + 1);
    if (!way->data)
        family_fail(group->family, COVEY_ERR_MEMORY, "rank %d is out of memory",
                    group_job_rank(group, group->rank));
    return way->data;
}

static covey_status pass(covey_group *group, passage *way) {
    static const flow_codec codec = {.allocate = allocate};
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_ALLMERGE, COVEY_U8, 0, NULL));
    COVEY_TRY(
        collective_set_buffers(&call, blocks_uniform(way->data, 1, way->bytes), (blocks){0}, 1));
    call.call.count = (uint64_t)way->distance;
    call.coding = &(coding){.codec = &codec, .context = way};
    way->call = &call;
    /* The steps count as one call. */
    group->family->ledger.operations[OPERATION_ALLMERGE].calls--;
    covey_status status = schedule_run(&call, false, NULL);
    way->call = NULL;
    return status == COVEY_OK ? family_check(group->family) : status;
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

static passage begin_passage(merge_role part, int distance, const holding *own) {
    return part == MERGE_SENDS ? (passage){distance, own->value.bytes, own->value.data, NULL}
                               : (passage){.distance = distance};
}

static covey_status climb(covey_group *group, int distance, covey_merge_fn *merge, void *context,
                          holding *own) {
    merge_role part = merge_role_of(group->rank, group->size, distance);
    passage way = begin_passage(part, distance, own);
    covey_status status = pass(group, &way);
    if (part != MERGE_RECEIVES) return status;
    if (status == COVEY_OK) status = take_over(group, own);
    if (status == COVEY_OK && (status = merge(&own->value, way.data, way.bytes, context)))
        status = group_refuse(group, status, "its merge failed: %s", covey_error());
    if (way.data != group->scratch) free(way.data);
    return status;
}

static covey_status spread(covey_group *group, holding *own) {
    merge_role part = merge_role_of(group->rank, group->size, MERGE_SPREAD);
    passage way = begin_passage(part, MERGE_SPREAD, own);
    if (part == MERGE_SENDS) {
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
