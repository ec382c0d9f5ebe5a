/* What the arrays tell the budget. The rest of its calls are in memory.h. */
#ifndef COVEY_DATA_BUDGET_H
#define COVEY_DATA_BUDGET_H

#include "data/memory.h"

/* Address space, which counts for nothing yet. NULL if there is no more. */
void *budget_map(size_t bytes);

/* Mapped bytes that count whether or not they have been touched yet. Start from {.start = }. */
typedef struct promise {
    struct promise *next, **link;
    char *start;
    size_t bytes;
    size_t touched; /* this many at the start are known to be */
} promise;

/* Extends it to `bytes`, if they fit. */
covey_status promise_extend(promise *self, size_t bytes);

/* Takes bytes off its start, before they are given back. With the last of them it ends. */
void promise_shorten(promise *self, size_t bytes);

#endif
