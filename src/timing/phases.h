/* The stretches that a rank has named, and its ledger's share of each. */
#ifndef COVEY_TIMING_PHASES_H
#define COVEY_TIMING_PHASES_H

#include "core/family.h"
#include "timing/timeline.h"

typedef struct phase {
    char *path;
    const char *name; /* the last part of `path` */
    int parent;       /* an index, or -1 */
    uint64_t entries, ticks;
    tally inside;
    timeline_event *event; /* while it is open, if it is in the trace */
} phase;

typedef struct phases {
    family_part part;
    phase *all;
    int count, capacity;
    int open;            /* the innermost open phase, or -1 */
    uint64_t mark_ticks; /* up to where the open phase has been charged */
    tally mark;
    timeline *timeline; /* NULL unless there is a trace */
} phases;

/* The family's, made on first use. NULL when out of memory. */
phases *phases_of(family *owner);

/* Frees the list, and with it the names in a timeline. */
void phases_clear(phases *self);

/* Brings the open phase up to date, and returns the ledger's total. */
tally phases_settle(phases *self, const ledger *account);

#endif
