/* A large reduction on few hosts: each rail's ranks send every piece straight to the one that folds
 * it. That is halves.h with bands of one host. */
#include "coll/halves.h"

static void make_plan(call_plan *made, const task *self) { halves_reduce(made, self, 2, 1); }

static bool serves(const task *self) { return task_partials(self) > 1; }

const algorithm rails_algorithm = {
    "rails", CALLS(ALLREDUCE) | CALLS(REDUCE) | CALLS(REDUCE_SCATTER), serves, make_plan};
