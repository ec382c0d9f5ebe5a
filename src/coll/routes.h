/* The patterns that several algorithms are written with. */
#ifndef COVEY_COLL_ROUTES_H
#define COVEY_COLL_ROUTES_H

#include "coll/algorithm.h"

/* The task's window of a block, which is empty past its end. Notes in the plan if more follow. */
span route_window(call_plan *made, const task *self, span block);

/* A spread goes from one rank to all: once over each link of a tree of hosts, and once into each
 * host's shared memory. The source adds these sinks to its latest step. */
void route_spread_sinks(call_plan *made, const task *self, int source);

/* Every other rank's part: it receives to `to`, unless that is no port, and relays. */
void route_spread_receive(call_plan *made, const task *self, int source, port to, step begun);

/* Both, for every rank to call. The source sends `from`, and copies it to `to` unless in place. */
void route_spread(call_plan *made, const task *self, int source, port from, port to, step begun);

/* A step that folds inputs or partial results, into a result or a partial one. */
step route_fold_step(const task *self, size_t count, bool partial_in, bool partial_out);

/* Adds a source for a rank's value: `own` if that is this rank, and else the rank's pipe. */
void route_input(call_plan *made, const task *self, lane which, int rank, port own);

/* A reduction of `part` of every rank's input at rank `owner`. Every rank contributes, and the
 * owner collects and may then add sinks. Where hosts fold first, each sends one partial result. */
void route_contribute(call_plan *made, const task *self, int owner, span part);
void route_collect(call_plan *made, const task *self, span part, port out);

/* A partial result at this rank, and the step that it must not be read ahead of. */
typedef struct partial {
    port where;
    int step;
} partial;

/* Folds `part` of each host's inputs, level by level, at the host's leader. There it returns the
 * result, at the start of the working memory; elsewhere `where` is no port. */
partial route_climb(call_plan *made, const task *self, span part);

/* This rank's `part` alone, as a partial result. */
partial route_widen(call_plan *made, const task *self, span part);

#endif
