#include "learn/linear/buffer.h"

covey_status buffer_grow(buffer *self, size_t capacity) {
    if (capacity < 2 * self->capacity) capacity = 2 * self->capacity;
    char *bytes;
    COVEY_TRY(array_alloc(&bytes, capacity + BUFFER_SLACK, 1));
    if (self->bytes) memcpy(bytes, self->bytes, self->capacity);
    array_free(self->bytes);
    self->bytes = bytes;
    self->capacity = capacity;
    return COVEY_OK;
}
