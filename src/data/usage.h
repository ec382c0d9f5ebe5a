/* The memory that this process holds, as the kernel counts it. */
#ifndef COVEY_DATA_USAGE_H
#define COVEY_DATA_USAGE_H

#include <stdbool.h>
#include <stddef.h>

/* In bytes. Without /proc, all that is held is 0. */
typedef struct process_usage {
    size_t own, shared, files; /* resident: anonymous, shared with other processes, and of files */
    size_t threads;
} process_usage;

/* With `divides`, which takes longer, a shared page counts only by this process's part in it. One
 * thread at a time may call this. */
process_usage usage_read(bool divides);

/* In one quick system call: the most that the process has ever held, all given as its own. */
process_usage usage_at_most(void);

/* By ulimit -v and -d. One thread at a time may call this. */
size_t usage_address_space_left(void);

/* A descriptor for the next call, or -1. */
int usage_open_pages(void);

/* How much of a private mapping's range would take new memory if it were written; 0 if that is
 * unknown. The `leading` bytes would take none. One thread at a time may call this. */
size_t usage_unwritten(int pages, const char *start, size_t bytes, size_t *leading);

#endif
