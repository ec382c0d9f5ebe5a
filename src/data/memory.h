/* The learners' memory. All of it counts against covey_usable_memory(), together with what this
 * process and the job's other processes on its host hold already. What would pass the limit fails
 * with COVEY_ERR_MEMORY, so that the job is refused before it is killed. That holds for this
 * library's malloc, calloc and realloc too.
 *
 * In these calls `array` is the address of a pointer of any type. */
#ifndef COVEY_DATA_MEMORY_H
#define COVEY_DATA_MEMORY_H

#include <covey/group.h>
#include <stdlib.h>

/* A zeroed array, aligned to a cache line, that counts in full from now on. A large one uses huge
 * pages, and goes back to the system when freed. */
covey_status array_alloc(void *array, size_t count, size_t size);

/* The same for one that may stay empty, or fills from its start. It counts only as far as
 * array_claim has been told, which must come before the writing. One thread at a time claims. */
covey_status array_reserve(void *array, size_t count, size_t size);
covey_status array_claim(void *start, size_t count, size_t size);

/* Gives back the pages before `end`, which are not used again. */
void array_drop_start(void *start, const void *end);

void array_free(void *start);

/* Makes room for `needed` elements in what goes to free(). New ones are not zeroed. */
covey_status grow_array(void *array, size_t *room, size_t needed, size_t size);

/* Counts bytes that something else is about to take and fill, such as a decoder's window. */
covey_status memory_take(size_t bytes);

/* Keeps `bytes` aside for what another library takes and frees meanwhile, such as a mailbox's
 * copies. `*held` starts at 0, is set to `bytes`, and must end at 0, which cannot fail. */
covey_status memory_hold(size_t *held, size_t bytes);

/* For a fit in which every rank sends much to every other. Leaves room for the rings between them
 * until the next covey_pool_memory. */
void memory_expect_exchanges(const covey_group *group);

/* Refuses early, and in the user's terms, if this host's ranks would hold this much between them
 * and may not. It counts nothing, so an estimate that is too low does no harm. */
covey_status check_memory(double bytes, const char *what);

/* What this host's ranks may still take between them, for sizing a cache, a batch or a history. */
size_t memory_room(void);

/* Collective. An even share of that, and the same on all ranks. */
covey_status memory_share(covey_group *group, size_t *bytes);

/* For a library that cannot survive a failed mmap. If `bytes` can be mapped, calls `map` before any
 * array can take them. */
covey_status memory_map_first(size_t bytes, void (*map)(void));

void note_out_of_memory(void);

/* After an allocation gave NULL. Keeps the budget's message, if that was the cause. */
static inline covey_status out_of_memory(void) {
    note_out_of_memory();
    return COVEY_ERR_MEMORY;
}

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

static inline size_t ranks_per_host(const covey_group *group) {
    return divide_up((size_t)covey_size(group), (size_t)covey_host_count(group));
}

#endif
