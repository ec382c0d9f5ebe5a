#include "core/stall.h"

#include "core/inspection.h"
#include <sched.h>

static covey_status give_up(covey_group *group, stall *self) {
    stall_end(group, self);
    return family_failure(group->family);
}

bool stall_yield(family *owner) {
    double before = covey_seconds();
    if (before < owner->no_yields_until && owner->longest_sleep > 0) return false;
    sched_yield();
    double after = covey_seconds(), lost = after - before;
    if (lost > COSTLY_YIELD_SECONDS)
        owner->no_yields_until =
            after + (2 * lost < INSPECTION_SECONDS ? 2 * lost : INSPECTION_SECONDS);
    return true;
}

static void sleep_a_while(family *owner, stall *self) {
    if (!self->dozing) {
        node_doze_begin(owner->node);
        self->dozing = true;
        self->armed = false;
        self->nap = FIRST_NAP_SECONDS;
    }
    /* The caller looks for work between arming and sleeping. */
    if (self->armed) {
        node_sleep(owner->node,
                   self->nap < owner->longest_sleep ? self->nap : owner->longest_sleep);
        if (self->nap < owner->longest_sleep) self->nap *= 2;
    } else {
        node_arm(owner->node);
    }
    self->armed = !self->armed;
}

covey_status stall_slowly(covey_group *group, stall *self) {
    family *owner = group->family;
    if (node_failed(owner->node)) return give_up(group, self);
    if (self->steps <= QUICK_YIELDS && stall_yield(owner)) return COVEY_OK;
    if (owner->idle) {
        covey_status status = owner->idle(owner->idle_context);
        if (status != COVEY_OK) {
            family_fail(owner, status, "rank %d stopped waiting: %s",
                        group_job_rank(group, group->rank), covey_error());
            return give_up(group, self);
        }
    }

    double now = covey_seconds();
    if (self->began == 0) {
        self->began = now;
        self->next_inspection = now + YIELD_SECONDS;
    }
    bool overdue = group->deadline > 0 && now - self->began >= group->deadline;
    /* The family's own interval serves a busy rank, none of whose waits is long. */
    if (now >= self->next_inspection || now >= owner->next_inspection || overdue) {
        if (now >= self->next_inspection) self->next_inspection = now + INSPECTION_SECONDS / 2;
        owner->next_inspection = now + INSPECTION_SECONDS;
        family_inspect(owner, overdue ? group : NULL);
        if (node_failed(owner->node)) return give_up(group, self);
    }
    bool yields = now - self->began < YIELD_SECONDS || owner->longest_sleep == 0;
    if (self->dozing || !yields || !stall_yield(owner)) sleep_a_while(owner, self);
    return COVEY_OK;
}

covey_status family_poll(family *self) {
    COVEY_TRY(family_check(self));
    if (family_advance(self)) {
        while (family_advance(self)) continue;
    } else {
        double now = covey_seconds();
        if (now >= self->next_inspection) {
            self->next_inspection = now + INSPECTION_SECONDS;
            family_inspect(self, NULL);
        }
        if (self->node->crowded) sched_yield();
    }
    return family_check(self);
}
