/* The linker's --wrap sends this library's own calls of malloc and its kin here, so that none goes
 * uncounted. The program's allocator is untouched, and the blocks go to its free(). */
#include "data/memory.h"

#include <covey/system.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

enum {
    PAGE = 4096,
    GROWTH_STEP = 256 << 10,
    MOST_COPIED = 32 << 20, /* glibc's realloc moves the pages of any larger block */
    NOTICEABLE_PART = 256   /* of the usable memory */
};

void *real_malloc(size_t bytes) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *old, size_t bytes) __asm__("__real_realloc");
void *counted_malloc(size_t bytes) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *counted_realloc(void *old, size_t bytes) __asm__("__wrap_realloc");
void *counted_reallocarray(void *old, size_t count, size_t size) __asm__("__wrap_reallocarray");

static _Thread_local bool was_refused;

void note_out_of_memory(void) {
    if (!was_refused) covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    was_refused = false;
}

static bool admits(size_t bytes) { return !(was_refused = memory_take(bytes) != COVEY_OK); }

/* The budget keeps no list of blocks, and sees only those of their pages that exist. */
static void *touched(void *block, size_t from, size_t to) {
    if (block && to > from + GROWTH_STEP && to - from > covey_usable_memory() / NOTICEABLE_PART)
        for (size_t at = from; at < to; at += PAGE) ((volatile char *)block)[at] = 0;
    return block;
}

static size_t product(size_t count, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/* What it takes for a block that has `had` bytes to move and grow. */
static size_t cost_of_moving(size_t had, size_t bytes) {
    return had < MOST_COPIED ? bytes : bytes - had;
}

void *counted_malloc(size_t bytes) {
    return admits(bytes) ? touched(real_malloc(bytes), 0, bytes) : NULL;
}

void *counted_calloc(size_t count, size_t size) {
    size_t bytes = product(count, size);
    return admits(bytes) ? touched(real_calloc(count, size), 0, bytes) : NULL;
}

void *counted_realloc(void *old, size_t bytes) {
    size_t had = malloc_usable_size(old);
    if (!admits(bytes > had ? cost_of_moving(had, bytes) : 0)) return NULL;
    return touched(real_realloc(old, bytes), had, bytes);
}

void *counted_reallocarray(void *old, size_t count, size_t size) {
    return counted_realloc(old, product(count, size));
}

/* The block doubles, but its room is handed out, and counted, a step at a time. */
covey_status grow_array(void *array, size_t *room, size_t needed, size_t size) {
    if (needed <= *room) return COVEY_OK;
    size_t bytes = product(needed, size), had = *room * size;
    if (bytes > SIZE_MAX / 4) return out_of_memory();
    void *block;
    memcpy(&block, array, sizeof block);
    size_t capacity = malloc_usable_size(block);
    bool moves = capacity < bytes;
    if (moves) capacity = 2 * bytes;
    size_t granted = smaller(capacity, bytes + smaller(bytes, GROWTH_STEP));
    if (!admits(moves ? cost_of_moving(had, granted) : granted - had) ||
        (moves && !(block = real_realloc(block, capacity))))
        return out_of_memory();
    touched(block, had, bytes);
    memcpy(array, &block, sizeof block);
    *room = granted / size;
    return COVEY_OK;
}
