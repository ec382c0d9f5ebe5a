/* Copies into and out of a pipe's ring. */
#ifndef COVEY_NODE_STAGING_H
#define COVEY_NODE_STAGING_H

#include "kernel/kernels.h"
#include <string.h>

static inline void stage_bytes(char *room, const void *from, size_t bytes) {
    if (bytes < 2048)
        memcpy(room, from, bytes);
    else
        copy_kernels.streaming(room, from, bytes);
}

static inline void deliver_bytes(char *out, const void *from, size_t bytes, bool streaming) {
    if (bytes < 2048)
        memcpy(out, from, bytes);
    else
        (streaming ? copy_kernels.streaming : copy_kernels.cached)(out, from, bytes);
}

#endif
