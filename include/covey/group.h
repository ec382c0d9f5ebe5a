/* Groups of ranks.
 *
 * A covey_group is one rank's handle. That handle and those split from it form a family, which one
 * thread at a time may use. A failure in one group fails all groups of the family, on all ranks. */
#ifndef COVEY_GROUP_H
#define COVEY_GROUP_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct covey_group covey_group;

enum {
    COVEY_MAX_HOST_RANKS = 1024, /* ranks of one group on one host */
    COVEY_NO_COLOUR = -1
};

typedef covey_status covey_rank_fn(covey_group *group, void *arg);

/* Calls `fn` once on each of `ranks` threads (0: one per usable core), rank 0 on the calling
 * thread. Returns when all have returned, with the first failure's status and message. */
COVEY_API covey_status covey_run(int ranks, covey_rank_fn *fn, void *arg);

/* For callers who own their threads: fills groups[0..ranks). Each thread takes one and frees it. */
COVEY_API covey_status covey_group_create_threads(int ranks, covey_group **groups);

/* Collective. Ranks of one colour (>= 0) form a group, ordered by key and then by old rank.
 * COVEY_NO_COLOUR gives NULL. */
COVEY_API covey_status covey_group_split(covey_group *group, int colour, int key,
                                         covey_group **part);

/* Collective. Rank i * columns + j is rank j of its row group and rank i of its column group. */
COVEY_API covey_status covey_group_grid(covey_group *group, int rows, int columns,
                                        covey_group **row_group, covey_group **column_group);

/* Leaves the group; a rank that still waits for this one gets an error. Reports a mismatch that no
 * earlier call could see. NULL is allowed. covey_run frees the group that it made. */
COVEY_API covey_status covey_group_free(covey_group *group);

COVEY_API int covey_rank(const covey_group *group);
COVEY_API int covey_size(const covey_group *group);
COVEY_API int covey_host_count(const covey_group *group);

/* Whether all ranks are threads of this process, so that a pointer means the same to each. */
COVEY_API bool covey_is_threads(const covey_group *group);

/* From now on, a call that waits this long with nothing moving fails and lists the ranks that have
 * not arrived. 0, the default, waits for ever. Groups split later inherit it. */
COVEY_API covey_status covey_set_deadline(covey_group *group, double seconds);

/* Fails the group on every rank with `reason`. Returns the group's failure: COVEY_ERR_ABORTED,
 * unless it had failed before. */
COVEY_API covey_status covey_abort(covey_group *group, const char *reason);

/* Zeroed, page-aligned memory that the other ranks of this host read in place. Not collective.
 * Free it before the last group of the family. */
COVEY_API covey_status covey_alloc(covey_group *group, size_t bytes, void **memory);
COVEY_API covey_status covey_free(covey_group *group, void *memory);

#endif
