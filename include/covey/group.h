/* Groups of ranks.
 *
 * A covey_group is one rank's handle. That handle and those split from it form a family, which one
 * thread at a time may use. A failure in one group fails all groups of the family, on all ranks. */
#ifndef COVEY_GROUP_H
#define COVEY_GROUP_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct covey_group covey_group;

enum {
    COVEY_MAX_HOST_RANKS = 1024, /* ranks of one group on one host */
    COVEY_NO_COLOUR = -1
};

/* One rank's work. Anything but COVEY_OK fails the group, with the thread's message as the reason.
 * `group`, and any group split from it, is freed when the function returns. */
typedef covey_status covey_rank_fn(covey_group *group, void *arg);

/* Calls `fn` once on each rank. Returns when all have returned, with the first failure's status and
 * message; between processes a failure returns at once.
 *
 * Under `covey run`, mpiexec, srun or torchrun, it is collective: this process is one rank and the
 * launcher sets their number. Otherwise, and in a call made inside a rank or by a rank's child, it
 * is covey_run_threads. */
COVEY_API covey_status covey_run(int ranks, covey_rank_fn *fn, void *arg);

/* The same on `ranks` threads (0: one per usable core), whatever started this process. Rank 0 runs
 * on the calling thread. */
COVEY_API covey_status covey_run_threads(int ranks, covey_rank_fn *fn, void *arg);

typedef struct covey_launch {
    const char *launcher; /* such as "covey run"; NULL if covey_run would use threads */
    int rank, size;       /* without a launcher, 0 and 1; the size is -1 if only MPI can tell */
} covey_launch;

/* What covey_run would find now. It reads the environment and waits for nobody. */
COVEY_API covey_launch covey_launch_info(void);

/* Collective. The group of the launcher's processes, or of one rank without a launcher. A process
 * holds one such group at a time; split it to get another. */
COVEY_API covey_status covey_group_open(covey_group **group);

/* Collective. Processes of one user on one host that pass the same `job` form a group, each with
 * one rank. After `seconds` (0: never) it gives COVEY_ERR_DEADLINE and lists the ranks that have
 * not arrived. The name is free again once the call has returned. */
COVEY_API covey_status covey_group_join(const char *job, int rank, int size, double seconds,
                                        covey_group **group);

/* For callers who own their threads: fills groups[0..ranks). Each thread takes one and frees it. */
COVEY_API covey_status covey_group_create_threads(int ranks, covey_group **groups);

/* Collective. Ranks of one colour (>= 0) form a group, ordered by key and then by old rank.
 * COVEY_NO_COLOUR gives NULL. */
COVEY_API covey_status covey_group_split(covey_group *group, int colour, int key,
                                         covey_group **part);

/* Collective. `rows` times `columns` must be the group's size. Rank `i * columns + j` is rank j of
 * its row group and rank i of its column group. Free both. */
COVEY_API covey_status covey_group_grid(covey_group *group, int rows, int columns,
                                        covey_group **row_group, covey_group **column_group);

/* Leaves the group, which fails if a rank still waits for this one or a request is pending. The
 * handle is freed even then. Returns the family's failure, including a mismatch that no earlier
 * call could see. NULL is allowed.
 *
 * In a family that spans hosts, or of processes under COVEY_TRACE, freeing the last group waits
 * until all ranks have, or one fails. */
COVEY_API covey_status covey_group_free(covey_group *group);

/* This rank's number from 0, the number of ranks, and the number of hosts that they are on. For
 * NULL they give -1, 0 and 0. */
COVEY_API int covey_rank(const covey_group *group);
COVEY_API int covey_size(const covey_group *group);
COVEY_API int covey_host_count(const covey_group *group);

/* The host of any rank. Hosts count from 0 in the order of their lowest ranks, so as a colour it
 * splits a group by host. -1 if there is no such rank. */
COVEY_API int covey_host(const covey_group *group, int rank);

/* MPI messages, and their bytes with covey's headers. Control messages carry no data: receipts,
 * word of a large message, questions during a long wait, and word of leaving or failure. */
typedef struct covey_traffic {
    uint64_t messages, bytes;
    uint64_t control_messages, control_bytes;
} covey_traffic;

/* What this rank has sent to other hosts so far, in all groups of the family. */
COVEY_API covey_traffic covey_traffic_sent(const covey_group *group);

/* Whether all ranks are threads of this process, so that a pointer means the same to each. */
COVEY_API bool covey_is_threads(const covey_group *group);

/* From now on, a call that waits this long with nothing moving fails the group with
 * COVEY_ERR_DEADLINE and lists the ranks that have not arrived. 0, the default, waits for ever. It
 * is this rank's own, and groups split later inherit it. */
COVEY_API covey_status covey_set_deadline(covey_group *group, double seconds);

/* Fails the group on every rank with `reason`. Returns the group's failure: COVEY_ERR_ABORTED,
 * unless it had failed before. */
COVEY_API covey_status covey_abort(covey_group *group, const char *reason);

/* Zeroed, page-aligned memory that the other ranks of this host can read in place, which saves a
 * copy of a large buffer. */
COVEY_API covey_status covey_alloc(covey_group *group, size_t bytes, void **memory);

/* Frees what this rank got from covey_alloc. Do so before freeing the family's last group. NULL is
 * allowed. */
COVEY_API covey_status covey_free(covey_group *group, void *memory);

#endif
