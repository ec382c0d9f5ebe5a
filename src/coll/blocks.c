#include "coll/blocks.h"

bool blocks_overlap_listed(const blocks *a, const blocks *b) {
    size_t a_packed = 0;
    for (int i = 0; i < a->count; i++) {
        span first = blocks_next(a, i, &a_packed);
        if (!ranges_overlap(blocks_start(a, first), first.bytes, b->base, b->extent)) continue;
        size_t b_packed = 0;
        for (int j = 0; j < b->count; j++) {
            span second = blocks_next(b, j, &b_packed);
            if (ranges_overlap(blocks_start(a, first), first.bytes, blocks_start(b, second),
                               second.bytes))
                return true;
        }
    }
    return false;
}

bool blocks_identical(const blocks *a, const blocks *b) {
    size_t a_packed = 0, b_packed = 0;
    for (int i = 0; i < a->count; i++) {
        span first = blocks_next(a, i, &a_packed), second = blocks_next(b, i, &b_packed);
        if (blocks_start(a, first) != blocks_start(b, second) || first.bytes != second.bytes)
            return false;
    }
    return true;
}
