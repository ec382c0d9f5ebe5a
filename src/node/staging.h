/* Copies into and out of a pipe's ring.
 *
 * Which kind of store is fastest differs between CPUs by a factor of two or more, and on one CPU it
 * depends on whether the peer shares a cache, which a hypervisor changes within seconds. So each
 * thread now and then times the kinds on its own copies, and keeps the best. */
#ifndef COVEY_NODE_STAGING_H
#define COVEY_NODE_STAGING_H

#include "kernel/kernels.h"
#include "os/hot.h"
#include <string.h>

enum { FEW_BYTES = 96, CHOSEN_COPY_BYTES = 2048 };

SLOW_PATH void stage_many(char *room, const void *from, size_t bytes);
SLOW_PATH void deliver_many(char *out, const void *from, size_t bytes, bool streaming);

HOT_INLINE void copy_some(char *to, const char *from, size_t bytes) {
    if (bytes > FEW_BYTES) {
        copy_kernels.cached(to, from, bytes);
    } else if (bytes >= 32) {
        /* Backwards, so that a slot's first line, which its reader polls, is written in one go. */
        memcpy(to + bytes - 32, from + bytes - 32, 32);
        if (bytes > 64) memcpy(to + 32, from + 32, 32);
        memcpy(to, from, 32);
    } else if (bytes) {
        memcpy(to, from, bytes);
    }
}

HOT_INLINE void stage_bytes(char *room, const void *from, size_t bytes) {
    if (bytes < CHOSEN_COPY_BYTES)
        copy_some(room, from, bytes);
    else
        stage_many(room, from, bytes);
}

/* `streaming`: the output is too large to stay in the cache. */
HOT_INLINE void deliver_bytes(char *out, const void *from, size_t bytes, bool streaming) {
    if (bytes < CHOSEN_COPY_BYTES)
        copy_some(out, from, bytes);
    else
        deliver_many(out, from, bytes, streaming);
}

/* Both at once: where streamed stores wait on the link, a local copy beside them is free.
 * `room` is aligned to a line, unless it is a slot's own. */
void stage_and_deliver(char *room, const void *sent, char *out, const void *kept, size_t bytes);

/* Stages the elements that `gather` writes: straight into the ring, or by way of a small buffer and
 * streamed stores. */
typedef void gather_fn(void *context, void *to, size_t first, size_t count);
void stage_gathered(char *room, gather_fn *gather, void *context, size_t first, size_t count,
                    size_t element_size);

#endif
