/* Waiting: spin, then yield, then sleep, and now and then ask whether the wait can ever end. */
#ifndef COVEY_CORE_STALL_H
#define COVEY_CORE_STALL_H

#include "core/group.h"
#include "core/tuning.h"

/* One unbroken stretch in which nothing moved. Starts as all zero. */
typedef struct stall {
    uint64_t last_tick;
    unsigned steps;
    bool dozing, armed;
    double began, next_inspection, nap;
} stall;

/* Gives the core away, unless that has lately cost a whole time slice: beside a busy thread, Linux
 * brings a sleeper back at once, but not a rank that yielded. */
bool stall_yield(family *owner);

covey_status stall_slowly(covey_group *group, stall *self);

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
    if (self->dozing) node_doze_end(group->family->node);
    self->steps = 0;
    self->dozing = false;
    self->began = 0;
}

/* Advances the family's engines until `ready` holds. The deadline is that of `group`. */
static inline covey_status group_await(covey_group *group, bool (*ready)(void *), void *context) {
    stall idle = {0};
    family *owner = group->family;
    while (!ready(context) || (owner->has_unsent && owner->has_unsent(owner))) {
        if (family_advance(owner))
            stall_end(group, &idle);
        else
            COVEY_TRY(stall_step(group, &idle));
    }
    stall_end(group, &idle);
    return COVEY_OK;
}

/* The two brief waits where ranks outnumber cores. */
const fragment *stall_in_crowd(covey_group *group, int peer, const pipe_reader *reader);
void stall_for_room(covey_group *group, pipe_writer *writer);

/* Waits only as long as a stall would before it looks at the clock. NULL if nothing came. */
HOT_INLINE const fragment *stall_briefly(covey_group *group, int peer, const pipe_reader *reader) {
    ledger *account = &group->family->ledger;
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
