/* Zeroed arrays that are freed together. Start from {0}. */
#ifndef COVEY_LEARN_DENSITY_BLEND_POOL_H
#define COVEY_LEARN_DENSITY_BLEND_POOL_H

#include "data/memory.h"

#include <string.h>

typedef struct pool {
    void **last; /* each array follows a cache line that points to the one before */
} pool;

enum { POOL_LINK = 64 };

static inline covey_status pool_alloc(pool *self, void *array, size_t count, size_t size) {
    void **link;
    COVEY_TRY(array_alloc(&link, count + divide_up(POOL_LINK, size), size));
    *link = self->last;
    self->last = link;
    memcpy(array, &(char *){(char *)link + POOL_LINK}, sizeof(char *));
    return COVEY_OK;
}

#define POOL_ALLOC(self, array, count) COVEY_TRY(pool_alloc(self, &(array), count, sizeof *(array)))

static inline void pool_free(pool *self) {
    while (self->last) {
        void **link = self->last;
        self->last = *link;
        array_free(link);
    }
}

#endif
