/* The mailbox's unit of memory: one message, or a batch of small ones. */
#ifndef COVEY_MAILBOX_BUFFER_H
#define COVEY_MAILBOX_BUFFER_H

#include "os/pool.h"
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

static inline size_t buffer_footprint(const mail_buffer *self) {
    return sizeof *self + self->capacity;
}

/* NULL when out of memory. */
static inline mail_buffer *buffer_create(pool *spares, size_t bytes) {
    size_t capacity = pool_capacity(spares, bytes);
    mail_buffer *made = pool_take(spares, capacity);
    if (made)
        *made = (mail_buffer){
            .capacity = capacity, .total = bytes, .held = bytes, .messages = 1, .references = 1};
    return made;
}

static inline void buffer_release(pool *spares, mail_buffer *self) {
    if (--self->references == 0) pool_give(spares, self, self->capacity);
}

#endif
