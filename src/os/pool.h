/* Keeps freed blocks, by the power of two that their capacity is. Besides being quicker than
 * malloc, that spares large blocks a page fault for every page. Any block may also go to free(). */
#ifndef COVEY_OS_POOL_H
#define COVEY_OS_POOL_H

#include "os/pages.h"

typedef struct pool_spare {
    struct pool_spare *next;
} pool_spare;

typedef struct pool {
    pool_spare *spare[64];
    size_t room; /* for more spare bytes */
    size_t largest, head_bytes;
} pool;

/* Each block has `head_bytes` before its capacity. */
static inline void pool_init(pool *self, size_t spare_bytes, size_t head_bytes) {
    *self = (pool){.room = spare_bytes,
                   .largest = (size_t)1 << (62 - __builtin_clzll(spare_bytes)),
                   .head_bytes = head_bytes};
}

static inline size_t pool_capacity(const pool *self, size_t bytes) {
    int power = 64 - __builtin_clzll((bytes - (bytes > 0)) | 63);
    return bytes <= self->largest ? (size_t)1 << power : bytes;
}

/* NULL when out of memory. */
static inline void *pool_take(pool *self, size_t capacity) {
    pool_spare **spare = &self->spare[__builtin_ctzll(capacity)], *taken = *spare;
    if (capacity > self->largest || !taken) return pages_allocate(self->head_bytes + capacity);
    *spare = taken->next;
    self->room += self->head_bytes + capacity;
    return taken;
}

static inline void pool_give(pool *self, void *memory, size_t capacity) {
    if (capacity > self->largest || self->head_bytes + capacity > self->room) {
        free(memory);
        return;
    }
    pool_spare **spare = &self->spare[__builtin_ctzll(capacity)];
    self->room -= self->head_bytes + capacity;
    ((pool_spare *)memory)->next = *spare;
    *spare = memory;
}

static inline void pool_destroy(pool *self) {
    for (pool_spare **spare = self->spare; spare != self->spare + 64; spare++)
        for (pool_spare *next; *spare; *spare = next) {
            next = (*spare)->next;
            free(*spare);
        }
}

#endif
