/* One rank's account of its time, in clock ticks. */
#ifndef COVEY_CORE_LEDGER_H
#define COVEY_CORE_LEDGER_H

#include "core/operation.h"
#include "os/clock.h"
#include "os/hot.h"

typedef struct tally {
    uint64_t calls, bytes;
    uint64_t ticks, waiting; /* inside covey's calls */
} tally;

/* Adds what has come since `then`. */
static inline void tally_add(tally *to, const tally *now, const tally *then) {
    to->calls += now->calls - then->calls;
    to->bytes += now->bytes - then->bytes;
    to->ticks += now->ticks - then->ticks;
    to->waiting += now->waiting - then->waiting;
}

typedef struct ledger {
    tally operations[OPERATIONS];
    uint64_t waiting; /* in the call under way */
    bool clock_off;
    operation outer; /* set while a call is made of others, which are then charged to it */
    /* If set, hears of each stretch in a call, while `waiting` is still that stretch's. */
    void (*observe)(struct ledger *self, operation kind, uint64_t start, uint64_t bytes);
    struct phases *phases; /* the timing layer's, made on first use */
    uint64_t start_ticks;
    double start_seconds;
} ledger;

/* Also to begin the account again. */
void ledger_start(ledger *self);

static inline uint64_t ledger_now(const ledger *self) {
    return self->clock_off ? 0 : clock_ticks();
}

/* Charges the time since `start` to one kind of call. */
static inline void ledger_charge(ledger *self, operation kind, uint64_t start, uint64_t calls,
                                 uint64_t bytes) {
    tally *account = &self->operations[self->outer ? self->outer : kind];
    account->calls += self->outer ? 0 : calls;
    account->bytes += bytes;
    account->waiting += self->waiting;
    if (__builtin_expect(self->observe != NULL, 0)) self->observe(self, kind, start, bytes);
    self->waiting = 0;
    if (!self->clock_off) account->ticks += clock_ticks() - start;
}

/* Brackets a call that is made of public calls. Returns what to pass to ledger_leave_outer. */
operation ledger_enter_outer(ledger *self, operation kind);
void ledger_leave_outer(ledger *self, operation before);

/* The sum over all kinds of call but the gathering of a report. */
tally ledger_total(const ledger *self);

#endif
