#include "core/stall.h"

#include "core/inspection.h"
#include "node/sleep.h"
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

/* The caller looks for work between arming and napping. */
static void sleep_a_while(family *owner, stall *self) {
    if (!self->sleeping) {
        sleep_begin(owner->node);
        self->sleeping = true;
        self->armed = 0;
        self->nap = FIRST_NAP_SECONDS;
    }
    if (!self->armed) {
        self->armed = sleep_arm(owner->node);
        return;
    }
    double seconds = self->nap < owner->longest_sleep ? self->nap : owner->longest_sleep;
    if (!self->awaits_only_other_hosts)
        sleep_nap(owner->node, self->armed, seconds);
    else if (owner->other_hosts->nap(owner, seconds))
        self->awake_until = covey_seconds() + RUNG_SECONDS;
    if (self->nap < owner->longest_sleep) self->nap *= 2;
    self->armed = 0;
}

void stall_end_long(family *owner, stall *self) {
    if (self->sleeping) sleep_end(owner->node);
    deadlock_forget(owner);
    self->sleeping = false;
    self->began = 0;
}

/* A wait with a deadline ends by itself, so it is never part of a deadlock. */
SLOW_PATH static void inspect_wait(covey_group *group, stall *self, bool overdue) {
    inspection found = {.waiting_in = group, .overdue = overdue};
    family_inspect(group->family, &found);
    self->awaits_only_other_hosts = found.awaits_other_hosts && !found.awaits_this_host;
    if (group->deadline == 0) deadlock_watch(group->family, &found, self->began);
}

covey_status stall_slowly(covey_group *group, stall *self) {
    family *owner = group->family;
    if (family_has_failed(owner)) return give_up(group, self);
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
        self->next_inspection = self->awake_until = now + YIELD_SECONDS;
        self->awaits_only_other_hosts = false;
    }
    bool overdue = group->deadline > 0 && now - self->began >= group->deadline;
    /* The family's own interval serves a busy rank, none of whose waits is long. */
    if (now >= self->next_inspection || now >= owner->next_inspection || overdue) {
        if (now >= self->next_inspection) self->next_inspection = now + INSPECTION_SECONDS / 2;
        owner->next_inspection = now + INSPECTION_SECONDS;
        inspect_wait(group, self, overdue);
        if (family_has_failed(owner)) return give_up(group, self);
    }
    bool yields = now < self->awake_until || owner->longest_sleep == 0;
    if (!yields || !stall_yield(owner)) sleep_a_while(owner, self);
    return COVEY_OK;
}

/* A poll of the network takes as long as several transfers within a host. */
const fragment *stall_on_network(covey_group *group, const pipe_reader *reader) {
    family *owner = group->family;
    uint64_t start = ledger_now(&owner->ledger);
    const fragment *slot = NULL;
    unsigned steps = owner->node->crowded ? reader->carrier != NULL : SPIN_STEPS;
    for (; !slot && steps > 0; steps--) {
        if (reader->carrier || steps % LOCAL_STEPS_PER_POLL == 0)
            family_advance(owner);
        else
            clock_pause();
        slot = pipe_peek(reader);
    }
    owner->ledger.waiting += ledger_now(&owner->ledger) - start;
    return slot;
}

covey_status family_inspect_in_passing(family *self) {
    self->next_inspection = covey_seconds() + INSPECTION_SECONDS;
    family_inspect(self, &(inspection){0});
    return family_check(self);
}

covey_status family_poll(family *self) {
    COVEY_TRY(family_check(self));
    bool moved = false;
    while (family_advance(self)) moved = true;
    if (family_inspection_is_due(self, clock_ticks())) return family_inspect_in_passing(self);
    if (!moved && self->node->crowded) sched_yield();
    return family_check(self);
}

/* A writer on its reader's heels would take from it the lines of the receipt and of the next
 * fragments, and halve the speed of both. So it lets a reader that is moving get well ahead. */
void stall_for_room(covey_group *group, pipe_writer *writer, size_t bytes) {
    uint32_t half = (writer->posted - writer->acknowledged) / 2;
    if (pipe_drained(writer)) return;
    if (group->family->node->crowded) {
        if (!pipe_has_room(writer, bytes)) stall_for_room_in_crowd(group, writer);
        return;
    }
    ledger *account = &group->family->ledger;
    uint64_t start = ledger_now(account);
    for (int looks = 0; looks < ROOM_LOOKS && writer->posted - writer->acknowledged > half;
         looks++) {
        uint32_t before = writer->acknowledged;
        for (int step = 0; step < ROOM_LOOK_STEPS; step++) clock_pause();
        pipe_drained(writer);
        if (writer->acknowledged == before) break;
    }
    account->waiting += ledger_now(account) - start;
}
