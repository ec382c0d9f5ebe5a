/* Turns a disagreement between two ranks into a failure that names both ranks and both calls. */
#ifndef COVEY_CORE_MISMATCH_H
#define COVEY_CORE_MISMATCH_H

#include "core/group.h"

/* Fails the family, and returns true, if the calls that both ranks have begun differ. */
bool mismatch_find(covey_group *group, int peer);

/* Fails the family over a fragment that is not what this rank expects. */
void mismatch_in_fragment(covey_group *group, int peer, const fragment *slot, uint64_t call,
                          uint64_t stamp, uint64_t total);

/* Fails the family when two ranks disagree and their logs do not show how. */
void mismatch_unexplained(covey_group *group, int peer);

/* For a rank that has left: fails the family if the peer's calls differ, or one of the two left
 * without a call that the other made. Of each pair, the later to leave sees the other's last call.
 */
void mismatch_at_leaving(covey_group *group, int peer);

/* The same, for ranks whose group may be gone. */
typedef struct caller {
    int job_rank;
    const call_log *log;
} caller;
void mismatch_between_leavers(family *owner, caller own, caller other, bool other_left);

/* Such as "call 3, barrier". */
call_text call_describe_numbered(const call_log *log, uint64_t number);

#endif
