/* One rank's account of its time, in clock ticks. */
#ifndef COVEY_CORE_LEDGER_H
#define COVEY_CORE_LEDGER_H

#include "core/operation.h"
#include "os/clock.h"
#include "os/hot.h"
#include "timing/timeline.h"

typedef struct tally {
    uint64_t calls, bytes;
    uint64_t ticks, waiting; /* inside covey's calls */
} tally;

typedef struct phase {
    char *path;
    const char *name; /* the last part of `path` */
    int parent;       /* an index, or -1 */
    uint64_t entries, ticks;
    tally inside;
    timeline_event *event; /* while it is open, if it is in the trace */
} phase;

typedef struct ledger {
    tally operations[OPERATIONS];
    uint64_t waiting; /* in the call under way */
    bool clock_off;
    operation outer;    /* set while a call is made of others, which are then charged to it */
    timeline *timeline; /* NULL unless there is a trace */

    uint64_t start_ticks;
    double start_seconds;

    phase *phases;
    int phase_count, phase_capacity;
    int open;            /* the innermost open phase, or -1 */
    uint64_t mark_ticks; /* up to where the open phase has been charged */
    tally mark;
} ledger;

void ledger_init(ledger *self);
void ledger_destroy(ledger *self);

static inline uint64_t ledger_now(const ledger *self) {
    return self->clock_off ? 0 : clock_ticks();
}

/* Ends the recording. The caller frees the timeline, whose names last as long as the ledger. */
timeline *ledger_take_timeline(ledger *self);

__attribute__((cold)) SLOW_PATH void ledger_trace_call(ledger *self, operation kind, uint64_t start,
                                                       uint64_t bytes);

/* Charges the time since `start` to one kind of call. */
static inline void ledger_charge(ledger *self, operation kind, uint64_t start, uint64_t calls,
                                 uint64_t bytes) {
    tally *account = &self->operations[self->outer ? self->outer : kind];
    account->calls += self->outer ? 0 : calls;
    account->bytes += bytes;
    account->waiting += self->waiting;
    if (__builtin_expect(self->timeline != NULL, 0)) ledger_trace_call(self, kind, start, bytes);
    self->waiting = 0;
    if (!self->clock_off) account->ticks += clock_ticks() - start;
}

/* Brackets a call that is made of public calls. Returns what to pass to ledger_leave_outer. */
operation ledger_enter_outer(ledger *self, operation kind);
void ledger_leave_outer(ledger *self, operation before);

/* Brings the open phase up to date and returns the sum over all kinds of call. */
tally ledger_settle(ledger *self);

#endif
