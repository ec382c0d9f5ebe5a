/* Batches kept for later passes: in memory up to a budget, and the rest in a nameless file. */
#ifndef COVEY_LEARN_LINEAR_STORE_H
#define COVEY_LEARN_LINEAR_STORE_H

#include "learn/linear/batch.h"

#include <stdio.h>

typedef struct store {
    size_t budget, used;
    size_t count;
    buffer entries, blocks;
    char *free_start;
    size_t free_bytes;
    FILE *spill, *other; /* one of them has the batches that are not in memory */
    size_t spilled;
} store;

covey_status store_add(store *self, const batch *examples);

/* Lists a batch that will outlast the store, without a copy. */
covey_status store_borrow(store *self, batch *examples);

/* The same for one in a file. A store takes such batches from one file, and then spills none. */
covey_status store_refer(store *self, FILE *file, size_t offset, size_t bytes);

/* A batch on disk is read into `scratch`. Several threads may call this at once. */
covey_status store_get(const store *self, size_t index, buffer *scratch, batch **examples);
void store_free(store *self);

#endif
