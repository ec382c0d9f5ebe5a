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
} promise;

/* Extends it to `bytes`, if they fit. */
covey_status promise_extend(promise *self, size_t bytes);

/* Before the memory is unmapped. */
void promise_end(promise *self);

#endif
