/* Bytes that cross a pipe as one or more fragments, each with the stamp and the whole's size. */
#ifndef COVEY_CORE_PIECE_H
#define COVEY_CORE_PIECE_H

#include "core/tuning.h"
#include "node/pipe.h"
#include "node/staging.h"

/* Several fragments let the reader start before the writer ends. */
static inline size_t piece_step(const pipe_writer *writer, size_t total) {
    size_t step = SMALLEST_FRAGMENT;
    while (step < LARGEST_FRAGMENT && step * 8 <= total) step *= 2;
    return step < pipe_capacity(writer) ? step : pipe_capacity(writer);
}

/* Posts as much as fits of the last `*left` bytes of `total`, which start at `rest`. Returns
 * whether that was all. */
HOT_INLINE bool piece_push(pipe_writer *writer, uint64_t stamp, size_t total, const char *rest,
                           size_t *left) {
    size_t step = total <= PIPE_INLINE_BYTES ? total : piece_step(writer, total);
    for (;;) {
        size_t bytes = *left < step ? *left : step;
        char *room = pipe_reserve(writer, bytes);
        if (!room) return false;
        if (bytes) stage_bytes(room, rest, bytes);
        pipe_post(writer, bytes, stamp, total);
        *left -= bytes;
        if (*left == 0) return true;
        rest += bytes;
    }
}

/* Copies the current fragment to `whole` + `*filled` and gives it up. Returns whether it was the
 * last. */
HOT_INLINE bool piece_take(pipe_reader *reader, const fragment *slot, char *whole, size_t *filled) {
    size_t bytes = slot->size.bytes, total = slot->total;
    if (bytes) deliver_bytes(whole + *filled, pipe_data(reader, slot), bytes, false);
    pipe_skip(reader);
    *filled += bytes;
    return *filled == total;
}

#endif
