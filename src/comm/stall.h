/* Waiting: spin, then yield, then sleep, and now and then ask whether the wait can ever end. */
#ifndef COVEY_COMM_STALL_H
#define COVEY_COMM_STALL_H

#include "comm/group.h"
#include "comm/tuning.h"
#include <sched.h>

/* One unbroken stretch in which nothing moved. Starts as all zero. */
typedef struct stall {
    uint64_t last_tick;
    unsigned steps;
    bool dozing, armed;
    double began, next_inspection, nap;
} stall;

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

/* Waits only as long as a stall would before it looks at the clock. NULL if nothing came. */
HOT_INLINE const fragment *stall_briefly(covey_group *group, const pipe_reader *reader) {
    family *owner = group->family;
    bool crowded = owner->node->crowded;
    uint64_t last = ledger_now(&owner->ledger);
    const fragment *slot = NULL;
    for (unsigned steps = crowded ? QUICK_YIELDS : SPIN_STEPS; !slot && steps > 0; steps--) {
        if (crowded)
            sched_yield();
        else
            clock_pause();
        slot = pipe_peek(reader);
        /* Not once it has come: the last step is on the path of every small call. */
        if (!slot || crowded) {
            uint64_t now = ledger_now(&owner->ledger);
            owner->ledger.waiting += now - last;
            last = now;
        }
    }
    return slot;
}

/* Advances the engines as far as they go without waiting. A loop of polls still meets failures. */
covey_status family_poll(family *self);

#endif
