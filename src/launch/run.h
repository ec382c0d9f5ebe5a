/* The life of one rank, whatever it runs on. */
#ifndef COVEY_LAUNCH_RUN_H
#define COVEY_LAUNCH_RUN_H

#include "core/group.h"

static inline covey_status run_check_host_ranks(int ranks) {
    if (ranks >= 1 && ranks <= COVEY_MAX_HOST_RANKS) return COVEY_OK;
    covey_set_error(COVEY_ERR_ARGUMENT, "a host runs 1 to %d ranks, not %d", COVEY_MAX_HOST_RANKS,
                    ranks);
    return COVEY_ERR_ARGUMENT;
}

/* A job's first family. It takes over the reference to the node, also on failure. */
family *run_create_family(node *owner);

/* Runs a rank's function on a first group, tells the others if it fails, and frees its family.
 * Returns the job's first failure, as far as this host knows by then. */
covey_status run_rank(covey_group *group, covey_rank_fn *fn, void *arg);

/* Whether the calling thread is inside such a function. */
bool run_is_in_rank(void);

/* Whether a job that the calling thread makes now is to be traced. */
bool run_is_traced(void);

/* The failure that covey_run reports, with the thread's message set; COVEY_OK if there is none. */
covey_status run_outcome(epoch ended);

#endif
