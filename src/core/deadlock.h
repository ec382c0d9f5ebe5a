/* Turns a deadlock among a family's live ranks into a failure that gives the chain of waits.
 *
 * A rank whose wait has grown long shows a note: the ranks of which one must act before anything
 * moves here. After a while it gathers the notes of those ranks, of the ranks that they wait for,
 * and so on. One without a note is at work, or has a deadline, and ends the search. Otherwise the
 * set is closed, and the searcher waits until each member has twice more looked for work and kept
 * its note, and no packet is on its way between them. The first member to move after that would
 * have needed another to move before it, so none ever will. A slow or stopped rank makes no looks,
 * and so is never taken for part of a deadlock.
 *
 * The last rank to get stuck finds any deadlock, so a searcher leaves the job to a later one. */
#ifndef COVEY_CORE_DEADLOCK_H
#define COVEY_CORE_DEADLOCK_H

#include "core/group.h"

/* After each inspection of a wait that has no deadline, and began at that time. */
void deadlock_watch(family *owner, const inspection *found, double began);

/* Something has moved, or the wait is over. */
SLOW_PATH void deadlock_forget(family *owner);

/* For a family that ends. */
void deadlock_end(family *owner);

/* For the network: this rank's answer, but for its balance; and the answer of another. */
wait_answer deadlock_answer(const family *owner, const wait_question *question);
void deadlock_hear(family *owner, int rank, const wait_answer *answer);

void deadlock_set_add(const family *owner, rank_set *set, int rank);
bool deadlock_set_has(const family *owner, const rank_set *set, int rank);

#endif
