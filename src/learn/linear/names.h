/* The names of slots, for a readable model: a run of entries, each a 32-bit slot and a string. The
 * first feature seen in a slot names it. */
#ifndef COVEY_LEARN_LINEAR_NAMES_H
#define COVEY_LEARN_LINEAR_NAMES_H

#include "learn/linear/walk.h"

/* `named` has a bit for each slot that has an entry. */
covey_status names_note(buffer *names, uint64_t *named, const example *current);

/* Collective. Rank 0's model gets a name for each slot, from the lowest rank that has one. */
covey_status names_collect(covey_group *group, covey_linear *model);

typedef struct slot_name {
    uint32_t slot;
    const char *name;
} slot_name;

/* Fills `index` with slot_name entries in order of slot, the earliest first among equals. */
covey_status names_sort(const buffer *names, buffer *index);

#endif
