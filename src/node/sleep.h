/* Sleeping at a seat: sleep_begin, then any number of {sleep_arm, look for work, sleep_nap}, then
 * sleep_end.
 *
 * A rank that posts signals only if it sees sleepers, and does not fence before it looks, since
 * that would put a second cache-line transfer into every call. So it can miss a rank that began to
 * sleep within the moment that its store took to drain. That rank's first nap must therefore be
 * short. tests/unit/sleep.pml shows that no later nap can miss a post. */
#ifndef COVEY_NODE_SLEEP_H
#define COVEY_NODE_SLEEP_H

#include "node/node.h"

static inline void sleep_begin(const node *self) { atomic_fetch_add(&self->roster->sleepers, 1); }
static inline void sleep_end(const node *self) { atomic_fetch_sub(&self->roster->sleepers, 1); }

static inline uint32_t sleep_arm(const node *self) {
    return event_count_arm(&self->roster->seats[self->seat].wake_up);
}

static inline void sleep_nap(const node *self, uint32_t armed, double seconds) {
    event_count_sleep(&self->roster->seats[self->seat].wake_up, armed, seconds);
}

static inline void sleep_wake(const node *self, int seat) {
    event_count_signal(&self->roster->seats[seat].wake_up);
}

/* This reaches a rank that naps without sleep_begin too. */
static inline void sleep_wake_all(const node *self) {
    for (int seat = 0; seat < self->seats; seat++) sleep_wake(self, seat);
}

#endif
