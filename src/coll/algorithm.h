/* An algorithm turns a task into a plan. Each is one file in algorithms/, and one row of the table
 * in algorithm.c. */
#ifndef COVEY_COLL_ALGORITHM_H
#define COVEY_COLL_ALGORITHM_H

#include "coll/blocks.h"
#include "coll/plan.h"
#include "core/topology.h"
#include "core/tuning.h"

/* One rank's view of a call. An algorithm does not look at the buffers' addresses. */
typedef struct task {
    operation kind;
    const topology *topology;
    int rank, size, root;
    blocks in, out;
    const int *owners; /* of each block of `in`; NULL if block r is rank r's */
    bool in_place;
    bool shifts;  /* in place, a reduce-scatter's output is not the rank's own block */
    int distance; /* of a merge's step */
    bool ordered; /* an exchange's sources store one after another */
    size_t window;

    /* Of a reduction. */
    size_t element_size, wide_size;
    bool widens; /* an input is not a partial result as it stands */
    bool is_users, commutes;
} task;

#define CALLS(NAME) (1u << OPERATION_##NAME)

typedef struct algorithm {
    const char *name;
    unsigned calls;
    /* Whether it can plan this task at all; NULL for any. Every rank must get the same answer. */
    bool (*serves)(const task *self);
    void (*plan)(call_plan *made, const task *self);
} algorithm;

/* The table's rows, numbered from 1; NULL past the last. */
const algorithm *algorithm_numbered(int number);

/* By kind of call: the number of the algorithm that is forced on it, or 0. */
typedef struct algorithm_choices {
    uint8_t forced[OPERATIONS];
} algorithm_choices;

/* Reads a list such as "doubling" or "barrier=doubling,allreduce=sliced". */
covey_status algorithm_read_choices(const char *list, algorithm_choices *choices);

/* The forced one if it serves the task, and else the table's first that serves and suits it. */
const algorithm *algorithm_choose(const task *self, int forced);

/* Makes and checks the plan of the task's window. */
covey_status algorithm_plan(const algorithm *chosen, const task *self, call_plan *made);

static inline const level *task_hosts(const task *self) { return topology_hosts(self->topology); }

/* Whether each host's ranks combine first, and then the hosts. If not, all ranks form one fold. */
static inline bool task_folds_by_host(const task *self) {
    const level *hosts = task_hosts(self);
    return hosts->domains > 1 && hosts->domains < self->size &&
           (hosts->consecutive || self->commutes);
}

/* The values that remain to be folded once the hosts have folded theirs. */
static inline int task_partials(const task *self) {
    return task_folds_by_host(self) ? task_hosts(self)->domains : self->size;
}

/* Of a call whose blocks are all equal. */
static inline size_t task_block_bytes(const task *self) {
    return (self->in.count ? self->in.uniform : self->out.uniform) * self->element_size;
}

/* The rank that gets a reduction's block. */
static inline int task_owner(const task *self, int block) {
    return self->kind == OPERATION_REDUCE ? self->root : self->owners ? self->owners[block] : block;
}

#endif
