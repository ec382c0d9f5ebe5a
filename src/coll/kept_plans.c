#include "coll/kept_plans.h"

#include "coll/steps.h"
#include <stdlib.h>

/* Plans and lists grow with the group, so those above the first size share the second. */
enum { SMALL_PLAN_BYTES = 32 << 10, LARGE_PLANS_BYTES = 4 << 20 };

static size_t charge_for(const call_plan *steps, size_t list_bytes) {
    size_t bytes = (size_t)steps->step_count * sizeof(step) +
                   (size_t)steps->port_count * sizeof(port) + list_bytes;
    return bytes > SMALL_PLAN_BYTES ? bytes : 0;
}

static void destroy(kept_plan *kept) {
    plan_destroy(&kept->steps);
    free(kept->lists);
}

void kept_plans_destroy(kept_plans *self) {
    for (int i = 0; i < 1 << KEPT_PLAN_BITS; i++) destroy(&self->slots[i]);
    destroy(&self->latest);
}

static task task_of(const collective *call, size_t window) {
    const covey_group *group = call->request.group;
    const reducer *with = call->reducer;
    return (task){.kind = call->call.kind,
                  .topology = &group->topology,
                  .rank = group->rank,
                  .size = group->size,
                  .root = call->call.root,
                  .in = call->in,
                  .out = call->out,
                  .owners = call->owners,
                  .in_place = call->in_place,
                  .shifts = call->shifts,
                  .distance = call->call.kind == OPERATION_ALLMERGE ? (int)call->call.count : 0,
                  .window = window,
                  .element_size = call->in.element_size,
                  .wide_size = with ? with->wide_size : call->in.element_size,
                  .widens = with && with->widen,
                  .is_users = with && with->user,
                  .commutes = !with || !with->user || with->user->commutative};
}

static call_record record_of(const collective *call, uint8_t forced) {
    signature whole = call->call;
    whole.forced = forced;
    if (whole.kind == OPERATION_REDUCE_SCATTER) whole.counts = blocks_hash(&call->in, call->owners);
    if (whole.kind == OPERATION_ALLGATHERV) whole.counts = blocks_hash(&call->out, NULL);
    return signature_record(&whole);
}

/* The slot's old memory serves for the next plan. */
static const kept_plan *keep_latest(kept_plans *self, const collective *call) {
    kept_plan *made = &self->latest;
    size_t bytes = collective_list_bytes(call);
    made->key = plan_key_of(call, true);
    kept_plan *slot = kept_plans_slot(self, made->key), old = *slot;
    size_t charged =
        self->charged - charge_for(&old.steps, old.list_bytes) + charge_for(&made->steps, bytes);
    if (made->steps.more || charged > LARGE_PLANS_BYTES) return made;
    if (bytes > made->list_bytes) {
        char *lists = realloc(made->lists, bytes);
        if (!lists) return made;
        made->lists = lists;
    }
    made->list_bytes = bytes;
    collective_copy_lists(call, made->lists);
    self->charged = charged;
    *slot = *made;
    *made = old;
    return slot;
}

const kept_plan *kept_plans_get(kept_plans *self, const collective *call, size_t window) {
    const kept_plan *found = window == 0 ? kept_plans_find(self, call, true) : NULL;
    if (found) return found;
    /* A small plan in a large one's memory would take that into a slot uncharged. */
    if (charge_for(&self->latest.steps, self->latest.list_bytes)) {
        destroy(&self->latest);
        self->latest = (kept_plan){0};
    }
    covey_group *group = call->request.group;
    task whole = task_of(call, window);
    uint8_t forced = self->choices.forced[whole.kind];
    const algorithm *chosen = algorithm_choose(&whole, forced);
    covey_status status = algorithm_plan(chosen, &whole, &self->latest.steps);
    if (status != COVEY_OK) {
        family_fail(group->family, status, "rank %d: %s by '%s': %s",
                    group_job_rank(group, group->rank), operation_name(whole.kind), chosen->name,
                    covey_error());
        return NULL;
    }
    steps_bind(group, call->reducer, &self->latest.steps);
    self->latest.record = record_of(call, forced);
    return window == 0 ? keep_latest(self, call) : &self->latest;
}
