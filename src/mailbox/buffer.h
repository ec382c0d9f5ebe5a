/* The mailbox's unit of memory: one message, or a batch of small ones. */
#ifndef COVEY_MAILBOX_BUFFER_H
#define COVEY_MAILBOX_BUFFER_H

#include "os/pages.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct mail_buffer {
    struct mail_buffer *next;
    struct mail_buffer *body; /* holds the bytes instead, when several receivers share them */
    const char *origin; /* so does an entry, or the sender's buffer while this is being filled */
    size_t capacity;
    size_t total, held; /* bytes of the whole, and of its last part, which is what `data` holds */
    size_t done;        /* of those held: sent, received or read */
    uint64_t stamp;
    uint32_t messages; /* not yet taken out */
    int source, references;
    _Alignas(16) char data[];
} mail_buffer;

typedef struct buffer_queue {
    mail_buffer *first, *last;
} buffer_queue;

static inline void buffer_enqueue(buffer_queue *queue, mail_buffer *added) {
    added->next = NULL;
    *(queue->first && queue->last ? &queue->last->next : &queue->first) = added;
    queue->last = added;
}

static inline mail_buffer *buffer_dequeue(buffer_queue *queue) {
    mail_buffer *first = queue->first;
    queue->first = first->next;
    return first;
}

/* Keeps freed buffers, by the power of two that their capacity is. Besides being quicker than
 * malloc, that spares large messages a page fault for every page. */
typedef struct buffer_pool {
    mail_buffer *spare[64];
    size_t room; /* for more spare bytes */
    size_t largest;
} buffer_pool;

static inline size_t buffer_footprint(const mail_buffer *self) {
    return sizeof *self + self->capacity;
}

/* NULL when out of memory. */
static inline mail_buffer *buffer_create(buffer_pool *pool, size_t bytes) {
    int power = 64 - __builtin_clzll((bytes - (bytes > 0)) | 63);
    mail_buffer *made = bytes <= pool->largest ? pool->spare[power] : NULL;
    size_t capacity = bytes <= pool->largest ? (size_t)1 << power : bytes;
    if (made) {
        pool->spare[power] = made->next;
        pool->room += buffer_footprint(made);
    } else if (!(made = pages_allocate(sizeof *made + capacity))) {
        return NULL;
    }
    *made = (mail_buffer){
        .capacity = capacity, .total = bytes, .held = bytes, .messages = 1, .references = 1};
    return made;
}

static inline void buffer_release(buffer_pool *pool, mail_buffer *self) {
    if (--self->references > 0) return;
    if (self->capacity > pool->largest || buffer_footprint(self) > pool->room) {
        free(self);
        return;
    }
    mail_buffer **spare = &pool->spare[__builtin_ctzll(self->capacity)];
    pool->room -= buffer_footprint(self);
    self->next = *spare;
    *spare = self;
}

static inline void buffer_pool_init(buffer_pool *pool, size_t bytes) {
    *pool = (buffer_pool){.room = bytes, .largest = (size_t)1 << (62 - __builtin_clzll(bytes))};
}

static inline void buffer_pool_destroy(buffer_pool *pool) {
    for (mail_buffer **spare = pool->spare; spare != pool->spare + 64; spare++)
        for (mail_buffer *next; *spare; *spare = next) {
            next = (*spare)->next;
            free(*spare);
        }
}

#endif
