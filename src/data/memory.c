#include "data/memory.h"

#include "data/budget.h"

#include <covey/system.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 64,
    MAP_FROM = 256 << 10,
    HUGE_PAGE = 2 << 20,
    ROOM_FOR_HUGE_TAILS = 1 << 30 /* with less, the unfilled ends of huge pages would matter */
};

/* Stands just before each array. */
typedef struct origin {
    void *base;
    size_t mapped; /* 0 for the heap */
    size_t bytes;
    promise counted;
} origin;

static char *align_up(char *at, size_t alignment) { return at + -(uintptr_t)at % alignment; }
static origin *origin_of(void *start) { return (origin *)start - 1; }

covey_status array_reserve(void *array, size_t count, size_t size) {
    origin from = {0};
    if (__builtin_mul_overflow(count, size, &from.bytes) || from.bytes > SIZE_MAX / 4)
        return out_of_memory();
    char *start;
    if (from.bytes < MAP_FROM) {
        if (!(from.base = calloc(1, from.bytes + sizeof from + ALIGNMENT))) return out_of_memory();
        start = align_up((char *)from.base + sizeof from, ALIGNMENT);
    } else {
        size_t alignment = from.bytes < HUGE_PAGE ? ALIGNMENT : HUGE_PAGE;
        from.mapped = from.bytes + sizeof from + alignment;
        if (!(from.base = budget_map(from.mapped))) return out_of_memory();
        start = from.counted.start = align_up((char *)from.base + sizeof from, alignment);
        if (from.bytes >= HUGE_PAGE)
            madvise(start, from.bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
    *origin_of(start) = from;
    memcpy(array, &start, sizeof start);
    return COVEY_OK;
}

covey_status array_claim(void *start, size_t count, size_t size) {
    origin *from = origin_of(start);
    size_t bytes = count * size;
    if (!from->mapped) return COVEY_OK;
    if (covey_usable_memory() >= ROOM_FOR_HUGE_TAILS)
        bytes = divide_up(bytes, HUGE_PAGE) * HUGE_PAGE;
    else if (bytes < from->bytes && bytes % HUGE_PAGE && !from->counted.bytes)
        madvise(from->base, from->mapped, MADV_NOHUGEPAGE);
    return promise_extend(&from->counted, smaller(bytes, from->bytes));
}

covey_status array_alloc(void *array, size_t count, size_t size) {
    void *start;
    COVEY_TRY(array_reserve(&start, count, size));
    covey_status status = array_claim(start, count, size);
    if (status == COVEY_OK)
        memcpy(array, &start, sizeof start);
    else
        array_free(start);
    return status;
}

void array_drop_start(void *start, const void *end) {
    promise *counted = &origin_of(start)->counted;
    if (counted->bytes < HUGE_PAGE) return;
    char *first = counted->start;
    size_t bytes = (size_t)((const char *)end - first) / HUGE_PAGE * HUGE_PAGE;
    promise_shorten(counted, bytes);
    madvise(first, bytes, MADV_DONTNEED);
}

void array_free(void *start) {
    if (!start) return;
    origin *from = origin_of(start);
    promise_shorten(&from->counted, from->counted.bytes);
    if (from->mapped)
        munmap(from->base, from->mapped);
    else
        free(from->base);
}
