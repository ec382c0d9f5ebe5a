/* Carries out a plan's steps. In general each becomes a flow. But setting up a flow takes about as
 * long as a small transfer, so a step of one fragment whose pipes are ready takes a shortcut. A
 * shortcut that fails has done nothing, and leaves all that is unusual, mismatches included, to the
 * flow. */
#ifndef COVEY_COLL_STEPS_H
#define COVEY_COLL_STEPS_H

#include "coll/collective.h"

/* A call whose steps have begun, and the memory for them. Starts as all zero, and can be reused. */
typedef struct active_call {
    flow_set flows;
    collective *call;
    size_t window;
    bool more; /* windows follow */
    flow *flow_room;
    flow_end *end_room;
    char *work;
    size_t flow_bytes, end_bytes, work_bytes;
} active_call;

void active_call_destroy(active_call *self);

/* Finds each step's pipes and its shortcut. The plan is then this group's alone. */
void steps_bind(covey_group *group, const reducer *with, call_plan *made);

/* For a blocking call with nothing else pending and no working memory: takes shortcuts, waiting
 * briefly, as far as they go. Returns the first step that is left, or NULL. */
const step *steps_hurry(const collective *call, const call_plan *bound, uint64_t stamp);

/* Begins the steps from `first` on, for one whose `call` and whose flows' stamp and call are set.
 * It then no longer needs the plan. False when out of memory. */
bool steps_begin(active_call *self, const call_plan *bound, int first, bool may_wait);

#endif
