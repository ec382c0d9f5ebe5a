/* Memory that peers read in place. Each seat allocates from its own stretch of the arena, and maps
 * as much of a peer's stretch as it has been pointed to. */
#ifndef COVEY_NODE_HEAP_H
#define COVEY_NODE_HEAP_H

#include <covey/status.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct heap_range {
    struct heap_range *next;
    char *memory;
    uint64_t offset; /* in the arena */
    size_t bytes;
} heap_range;

typedef struct heap {
    pthread_mutex_t lock;
    int file;
    uint64_t start, stretch; /* seat s has [start + s * stretch, start + (s + 1) * stretch) */
    uint64_t own_start;
    heap_range *blocks; /* by offset */
    heap_range *views;  /* kept to the end: they double, so there are few */
} heap;

void heap_init(heap *self, int file, int seat, int seats, uint64_t start, uint64_t end);
void heap_destroy(heap *self);

covey_status heap_allocate(heap *self, size_t bytes, void **memory);
covey_status heap_free(heap *self, void *memory);

/* Whether the bytes lie in one of this seat's blocks, and where in the arena. */
bool heap_locate(heap *self, const void *memory, size_t bytes, uint64_t *offset);

/* The address here of bytes that any seat located; NULL, with the message set, on failure. */
const char *heap_view(heap *self, uint64_t offset, size_t bytes);

#endif
