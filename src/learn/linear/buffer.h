/* Bytes that grow. Start from {0}. */
#ifndef COVEY_LEARN_LINEAR_BUFFER_H
#define COVEY_LEARN_LINEAR_BUFFER_H

#include "data/memory.h"

#include <string.h>

/* This much past the capacity is there too, so that vector loops need no tail. */
enum { BUFFER_SLACK = 128 };

typedef struct buffer {
    char *bytes;
    size_t size, capacity;
} buffer;

covey_status buffer_grow(buffer *self, size_t capacity);

/* Keeps all that was within the old capacity. */
static inline covey_status buffer_reserve(buffer *self, size_t capacity) {
    return self->bytes && capacity <= self->capacity ? COVEY_OK : buffer_grow(self, capacity);
}

static inline covey_status buffer_append(buffer *self, const void *bytes, size_t count) {
    COVEY_TRY(buffer_reserve(self, self->size + count));
    if (count) memcpy(self->bytes + self->size, bytes, count);
    self->size += count;
    return COVEY_OK;
}

static inline void buffer_free(buffer *self) {
    array_free(self->bytes);
    *self = (buffer){0};
}

#endif
