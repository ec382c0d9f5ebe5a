#include "comm/blocks.h"

#include "node/call_log.h"

bool blocks_measure_listed(blocks *self) {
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

bool blocks_overlap_listed(const blocks *a, const blocks *b) {
    size_t a_packed = 0;
    for (int i = 0; i < a->count; i++) {
        span first = blocks_next(a, i, &a_packed);
        if (!ranges_overlap(first.start, first.bytes, b->base, b->extent)) continue;
        size_t b_packed = 0;
        for (int j = 0; j < b->count; j++) {
            span second = blocks_next(b, j, &b_packed);
            if (ranges_overlap(first.start, first.bytes, second.start, second.bytes)) return true;
        }
    }
    return false;
}

bool blocks_identical(const blocks *a, const blocks *b) {
    size_t a_packed = 0, b_packed = 0;
    for (int i = 0; i < a->count; i++) {
        span first = blocks_next(a, i, &a_packed), second = blocks_next(b, i, &b_packed);
        if (first.start != second.start || first.bytes != second.bytes) return false;
    }
    return true;
}

uint32_t blocks_hash(const blocks *self, const int *owners) {
    uint64_t hash = 0;
    for (int i = 0; i < self->count; i++)
        if (self->counts[i])
            hash = call_mix(call_mix(hash, self->counts[i]), (uint64_t)(owners ? owners[i] : i));
    return (uint32_t)hash;
}
