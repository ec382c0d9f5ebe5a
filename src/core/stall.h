/* Waiting: spin, then yield, then sleep, and now and then ask whether the wait can ever end. */
#ifndef COVEY_CORE_STALL_H
#define COVEY_CORE_STALL_H

#include "core/deadlock.h"
#include "core/tuning.h"

/* One unbroken stretch in which nothing moved. Starts as all zero. */
typedef struct stall {
    uint64_t last_tick;
    unsigned steps;
    bool sleeping;
    bool awaits_only_other_hosts; /* as of the last inspection */
    uint32_t armed;               /* 0 unless the next step is a nap */
    double began, next_inspection, nap;
    double awake_until; /* it only yields until then */
} stall;

/* Gives the core away, unless that has lately cost a whole time slice: beside a busy thread, Linux
 * brings a sleeper back at once, but not a rank that yielded. */
bool stall_yield(family *owner);

covey_status stall_slowly(covey_group *group, stall *self);
SLOW_PATH void stall_end_long(family *owner, stall *self);

/* Lets a little time pass. On failure the stall is over and pending work has been abandoned. */
static inline covey_status stall_step(covey_group *group, stall *self) {
    family *owner = group->family;
    covey_status status = COVEY_OK;
    if (self->steps++ == 0) self->last_tick = ledger_now(&owner->ledger);
    if (self->steps > SPIN_STEPS || owner->node->crowded)
        status = stall_slowly(group, self);
    else
        clock_pause();
    uint64_t now = ledger_now(&owner->ledger);
    owner->ledger.waiting += now - self->last_tick;
    self->last_tick = now;
    return status;
}

static inline void stall_end(covey_group *group, stall *self) {
    if (self->began != 0) stall_end_long(group->family, self);
    self->steps = 0;
}

/* For a rank that keeps moving, and so never stalls: whether it is time to look for lost ranks. */
static inline bool family_inspection_is_due(family *self, uint64_t ticks) {
    if ((int64_t)(ticks - self->last_glance) < GLANCE_TICKS) return false;
    self->last_glance = ticks;
    return covey_seconds() >= self->next_inspection;
}

/* That look. Returns the family's failure. */
SLOW_PATH covey_status family_inspect_in_passing(family *self);

/* Advances the family's engines until `ready` holds. The deadline is that of `group`. */
static inline covey_status group_await(covey_group *group, bool (*ready)(void *), void *context) {
    stall idle = {0};
    family *owner = group->family;
    for (unsigned moves = 0; !ready(context) || family_has_unsent(owner);) {
        if (!family_advance(owner)) {
            COVEY_TRY(stall_step(group, &idle));
            continue;
        }
        stall_end(group, &idle);
        if (++moves % GLANCE_MOVES == 0 && !ready(context) &&
            family_inspection_is_due(owner, clock_ticks()))
            COVEY_TRY(family_inspect_in_passing(owner));
    }
    stall_end(group, &idle);
    return COVEY_OK;
}

/* The brief wait of a family that spans hosts. */
const fragment *stall_on_network(covey_group *group, const pipe_reader *reader);

/* The two brief waits where ranks outnumber cores. */
const fragment *stall_in_crowd(covey_group *group, int peer, const pipe_reader *reader);
void stall_for_room_in_crowd(covey_group *group, pipe_writer *writer);

/* Reads the receipts of a pipe that seems to have no room for `bytes`, and may wait briefly. */
SLOW_PATH void stall_for_room(covey_group *group, pipe_writer *writer, size_t bytes);

/* Waits only as long as a stall would before it looks at the clock. NULL if nothing came. */
HOT_INLINE const fragment *stall_briefly(covey_group *group, int peer, const pipe_reader *reader) {
    ledger *account = &group->family->ledger;
    if (group->family->other_hosts) return stall_on_network(group, reader);
    if (group->family->node->crowded) return stall_in_crowd(group, peer, reader);
    uint64_t last = ledger_now(account);
    for (unsigned steps = 0; steps < SPIN_STEPS; steps++) {
        clock_pause();
        const fragment *slot = pipe_peek(reader);
        if (slot) return slot; /* untimed: the last step is on the path of every small call */
        uint64_t now = ledger_now(account);
        account->waiting += now - last;
        last = now;
    }
    return NULL;
}

/* Advances the engines as far as they go without waiting. A loop of polls still meets failures. */
covey_status family_poll(family *self);

#endif
