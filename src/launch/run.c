#include "launch/run.h"

#include "message/matcher.h"
#include "node/seats.h"
#include "timing/timeline.h"
#include <stdio.h>

family *run_create_family(node *owner) {
    return family_create(epoch_first(owner), matcher_relieve);
}

static void report_failure(epoch current, int job_rank, covey_status status) {
    failure what = {.status = COVEY_ERR_RANK_LOST, .cause = status};
    int prefix = snprintf(what.message, sizeof what.message, "rank %d failed: ", job_rank);
    char *rest = what.message + prefix;
    size_t room = sizeof what.message - (size_t)prefix;
    if (*covey_error()) {
        snprintf(rest, room, "%s", covey_error());
        what.cause_offset = prefix;
    } else {
        snprintf(rest, room, "its function returned %d", (int)status);
    }
    epoch_fail(current, &what);
}

covey_status run_outcome(epoch ended) {
    if (!epoch_failed(ended)) return COVEY_OK;
    const failure *what = epoch_failure(ended);
    return covey_set_error(what->cause, "%s", what->message + what->cause_offset);
}

/* Threads are joined instead, and ranks on several hosts have met in their last covey_group_free.
 */
static void await_other_processes(family *owner) {
    int dead = seats_vacate_together(owner->epoch);
    if (dead >= 0)
        family_fail(owner, COVEY_ERR_RANK_LOST, "rank %d died before its function returned", dead);
}

static _Thread_local int rank_depth;

bool run_is_in_rank(void) { return rank_depth > 0; }

/* A job inside a rank is part of that rank's work. */
bool run_is_traced(void) { return timeline_wanted() && !run_is_in_rank(); }

covey_status run_rank(covey_group *group, covey_rank_fn *fn, void *arg) {
    family *owner = group->family;
    owner->references++;
    covey_set_error(COVEY_OK, "%s", "");
    bool host_processes = owner->node->file != ARENA_PRIVATE && !owner->other_hosts;
    int job_rank = group_job_rank(group, group->rank); /* `fn` may free the group */
    rank_depth++;
    covey_status status = fn(group, arg);
    rank_depth--;
    if (node_is_inherited(owner->node)) return status;
    if (status != COVEY_OK) report_failure(owner->epoch, job_rank, status);
    family_set_idle(owner, NULL, NULL, 0); /* its context may have gone with `fn` */
    while (owner->groups) covey_group_free(owner->groups);
    if (host_processes) await_other_processes(owner);
    status = run_outcome(owner->epoch);
    family_release(owner);
    return status;
}
