/* The patterns that several algorithms are written with. */
#ifndef COVEY_COLL_ROUTES_H
#define COVEY_COLL_ROUTES_H

#include "coll/algorithm.h"

/* The task's window of a block, whose partial results take up to that many bytes. It is empty past
 * the block's end. Notes in the plan if more follow. */
span route_window(call_plan *made, const task *self, span block, size_t bytes);

/* One rank of each host, or all ranks, and this rank's place. A rail is the ranks that have the
 * same place on their hosts; rail 0 is the leaders. */
typedef struct team {
    const level *hosts; /* NULL if it is all ranks */
    int rail, size, index;
    int first; /* of all ranks, the one at place 0. If not 0, the places wrap round to leave one out
                */
} team;

static inline int team_rank(const team *self, int index) {
    return self->hosts ? level_ranks(self->hosts, index)[self->rail]
                       : (self->first + index) % (self->size + (self->first > 0));
}

/* The place of a rank, or of its host. */
static inline int team_index(const team *self, int rank) {
    return self->hosts ? self->hosts->domain_of[rank] : rank;
}

/* Those that fold the task's partial results. */
team route_team(const task *self, int rail);

typedef struct host_sizes {
    int smallest, largest;
} host_sizes;

host_sizes route_host_sizes(const task *self);

/* How many hosts meet in a round. Four halve the rounds of two, but cost half as many messages
 * again, and the leader of a large host has enough already. */
int route_radix(const task *self);

/* The member that acts for a subtree: `top` in those that have it, and else the first. */
static inline int route_head(int first, int width, int top) {
    return top >= first && top < first + width ? top : first;
}

/* A message from or to memory that stays as it is until the step is over. */
int route_send(call_plan *made, port from, int to, step begun);
int route_receive(call_plan *made, int from, port to, step begun);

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
 * owner collects and may then add sinks. Not for tasks that fold by host. */
void route_contribute(call_plan *made, const task *self, int owner, span part);
void route_collect(call_plan *made, const task *self, span part, port out);

/* A partial result at this rank, and the step that it must not be read ahead of. */
typedef struct partial {
    port where;
    int step;
} partial;

/* Folds `part` of each host's inputs, level by level, at the host's leader. There it returns the
 * result; elsewhere `where` is no port. Unless the task folds by host, every rank keeps its own. */
partial route_climb(call_plan *made, const task *self, span part);

/* The same in one step, at any rank of this host. */
partial route_fold_host(call_plan *made, const task *self, int folder, span part);

/* This rank's `part` alone, as a partial result. */
partial route_widen(call_plan *made, const task *self, span part);

/* The block of the input whose reduction this rank gets; empty if none. */
span route_own_block(const task *self);

/* Where the result for that offset of the input goes. In place it first replaces the rank's own
 * block, which no peer reads, and a plan's last step is to shift it. */
port route_output(const task *self, span own, size_t offset);
void route_shift(call_plan *made, const task *self);

#endif
