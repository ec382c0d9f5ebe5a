/* Lets threads or processes sleep until something may have changed, with no lock. All zero is a new
 * one.
 *
 * A sleeper arms, looks for work, and sleeps on what arming gave it. A waker makes its work visible
 * and then signals. Both change the one word by a read-modify-write, so one of them is first:
 * either the sleeper's look finds the work, or the waker finds the word armed and moves the count
 * on. The count never comes back to a value in time to matter, so a second thread that arms in
 * between cannot hide the signal from the first. tests/unit/sleep.pml models this. */
#ifndef COVEY_OS_EVENT_COUNT_H
#define COVEY_OS_EVENT_COUNT_H

#include "os/futex.h"

typedef struct event_count {
    _Atomic uint32_t word; /* odd while armed */
} event_count;

static inline uint32_t event_count_arm(event_count *self) {
    return atomic_fetch_or(&self->word, 1) | 1;
}

/* Returns at once if there has been a signal since the arming. May return early. */
static inline void event_count_sleep(event_count *self, uint32_t armed, double seconds) {
    futex_sleep(&self->word, armed, seconds);
}

static inline void event_count_signal(event_count *self) {
    uint32_t seen = atomic_fetch_add(&self->word, 0);
    /* Whoever gets in between has signalled too. */
    if (seen & 1 && atomic_compare_exchange_strong(&self->word, &seen, seen + 1))
        futex_wake_all(&self->word);
}

#endif
