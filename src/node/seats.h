/* Who is at the host's seats: ranks that have yet to come, are there, have gone or have died. */
#ifndef COVEY_NODE_SEATS_H
#define COVEY_NODE_SEATS_H

#include "node/epoch.h"

static inline seat_state seat_state_of(const node *self, int seat) {
    return atomic_load(&self->roster->seats[seat].state);
}

/* Whether the rank at a seat came and is now gone, as of the host's last roll call. */
static inline bool seat_is_lost(const node *self, int seat) {
    return seat_state_of(self, seat) >= SEAT_VACATED;
}

/* Marks the seats whose processes have died, unless some rank has just done so. That takes a system
 * call for each seat, so the ranks share the answer. */
void seats_call_roll(const node *self);

/* For processes: one of them declares that all have attached, which wakes the rest. */
void seats_declare_complete(const node *self);
static inline bool seats_are_complete(const node *self) {
    return atomic_load(&self->roster->complete);
}

/* Tells the others that this rank takes no further part. Returns whether it was the last. */
bool seat_vacate(const node *self);

/* For processes: gives up the seat, and waits until all others have or the epoch has failed.
 * Returns -1, or the seat of a rank that died instead. */
int seats_vacate_together(epoch current);

#endif
