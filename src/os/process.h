/* Watching and reading other processes.
 *
 * A process shows that it lives by a POSIX record lock on one byte of the arena's file. Linux drops
 * such a lock when the process dies or execs, and a forked child does not inherit it, so the answer
 * holds across PID namespaces and is not fooled by zombies, children or reused ids. Closing any
 * descriptor of the file drops it too: a process must hold only one. */
#ifndef COVEY_OS_PROCESS_H
#define COVEY_OS_PROCESS_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

covey_status process_claim(int file, int seat);

/* Whether a process holds the seat. *pid is its id, or 0 if it has none in this PID namespace. */
bool process_holds(int file, int seat, pid_t *pid);

/* Has the kernel copy from another process. False where that is forbidden or the process is gone.
 */
bool process_read(pid_t pid, void *to, uint64_t from, size_t bytes);

#endif
