/* The memory that ranks share.
 *
 * Processes share one anonymous sparse file, handed over once at start-up; all that they share
 * later is a range of it, named by its offset. Threads have no file (ARENA_PRIVATE). Pages are zero
 * at first and cost nothing until touched. */
#ifndef COVEY_OS_ARENA_H
#define COVEY_OS_ARENA_H

#include <covey/status.h>
#include <stddef.h>
#include <stdint.h>

enum { ARENA_PRIVATE = -1 };        /* in place of a file */
enum { ARENA_ALIGNMENT = 1 << 16 }; /* a multiple of every usual page size */

static inline size_t arena_round(size_t bytes) {
    return (bytes + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
}

/* Makes the file, as large as the process's file size limit allows. */
covey_status arena_create(int *file);
covey_status arena_size(int file, uint64_t *bytes);

/* With ARENA_PRIVATE, fresh memory whatever the offset. */
covey_status arena_map(int file, uint64_t offset, size_t bytes, void **memory);
void arena_unmap(void *memory, size_t bytes);

/* Moves a private mapping over another. Failing that, or given NULL, any use of that one faults. */
void arena_replace(void *memory, void *replacement, size_t bytes);

/* Advice: faults in the pages of a range at once. */
void arena_populate(void *memory, size_t bytes);

/* Gives a range's pages back to the system, for every process. */
void arena_discard(int file, uint64_t offset, size_t bytes);

/* The same through a mapping of the file, which may be closed by now. */
void arena_discard_mapped(void *memory, size_t bytes);

#endif
