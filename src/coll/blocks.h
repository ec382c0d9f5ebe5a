/* A caller's buffer, as a list of blocks. */
#ifndef COVEY_COLL_BLOCKS_H
#define COVEY_COLL_BLOCKS_H

#include "node/call_log.h"
#include "os/hot.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct blocks {
    char *base;
    int count;
    size_t uniform; /* elements in each block, when `counts` is NULL */
    const size_t *counts, *offsets;
    size_t element_size;
    size_t bytes, extent; /* set by blocks_measure: of all blocks, and from `base` to their end */
} blocks;

typedef struct span {
    size_t offset; /* bytes into the buffer; 0 if it is empty */
    size_t count, bytes;
} span;

static inline span span_part(span whole, size_t first, size_t count, size_t element_size) {
    return (span){count ? whole.offset + first * element_size : 0, count, count * element_size};
}

HOT_INLINE blocks blocks_uniform(const void *base, int count, size_t elements) {
    return (blocks){.base = (char *)base, .count = count, .uniform = elements};
}

HOT_INLINE blocks blocks_listed(const void *base, int count, const size_t *counts,
                                const size_t *offsets) {
    return (blocks){.base = (char *)base, .count = count, .counts = counts, .offsets = offsets};
}

/* Field by field, for the reason in os/hot.h. */
HOT_INLINE void blocks_assign(blocks *to, const blocks *from) {
    to->base = from->base;
    to->count = from->count;
    to->uniform = from->uniform;
    to->counts = from->counts;
    to->offsets = from->offsets;
}

HOT_INLINE bool blocks_measure_listed(blocks *self) {
    size_t total = 0, end = 0;
    for (int i = 0; i < self->count; i++) {
        size_t count = self->counts[i], block_end;
        if (count == 0) continue;
        if (__builtin_add_overflow(self->offsets ? self->offsets[i] : total, count, &block_end) ||
            __builtin_add_overflow(total, count, &total))
            return false;
        if (block_end > end) end = block_end;
    }
    return !__builtin_mul_overflow(total, self->element_size, &self->bytes) &&
           !__builtin_mul_overflow(end, self->element_size, &self->extent) &&
           self->extent <= PTRDIFF_MAX;
}

/* False if the sizes are more than memory can hold. */
HOT_INLINE bool blocks_measure(blocks *self, size_t element_size) {
    self->element_size = element_size;
    if (self->counts) return blocks_measure_listed(self);
    bool overflow =
        __builtin_mul_overflow(self->uniform, element_size * (size_t)self->count, &self->bytes);
    self->extent = self->bytes;
    return !overflow && self->bytes <= PTRDIFF_MAX;
}

/* Visits the blocks in order: call with index 0, 1, ... and a `packed` that starts at 0. */
HOT_INLINE span blocks_next(const blocks *self, int index, size_t *packed) {
    size_t count = self->counts ? self->counts[index] : self->uniform;
    size_t offset = self->offsets ? self->offsets[index] : *packed;
    *packed += count;
    return (span){count ? offset * self->element_size : 0, count, count * self->element_size};
}

HOT_INLINE span blocks_at(const blocks *self, int index) {
    size_t packed = self->counts ? 0 : self->uniform * (size_t)index;
    for (int i = 0; self->counts && !self->offsets && i < index; i++) packed += self->counts[i];
    return blocks_next(self, index, &packed);
}

/* NULL for an empty block. */
HOT_INLINE const char *blocks_start(const blocks *self, span block) {
    return block.count ? self->base + block.offset : NULL;
}

HOT_INLINE bool ranges_overlap(const char *a, size_t a_bytes, const char *b, size_t b_bytes) {
    return a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes &&
           (uintptr_t)b < (uintptr_t)a + a_bytes;
}

SLOW_PATH bool blocks_overlap_listed(const blocks *a, const blocks *b);

HOT_INLINE bool blocks_overlap(const blocks *a, const blocks *b) {
    return ranges_overlap(a->base, a->extent, b->base, b->extent) && blocks_overlap_listed(a, b);
}

bool blocks_identical(const blocks *a, const blocks *b);

/* A hash of the counts, for a call's signature. */
HOT_INLINE uint32_t blocks_hash(const blocks *self, const int *owners) {
    uint64_t hash = 0;
    for (int i = 0; i < self->count; i++)
        if (self->counts[i])
            hash = call_mix(call_mix(hash, self->counts[i]), (uint64_t)(owners ? owners[i] : i));
    return (uint32_t)hash;
}

#endif
