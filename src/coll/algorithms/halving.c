/* A large reduction on many hosts: recursive halving on rails, and doubling back (halves.h). */
#include "coll/halves.h"

enum { RADIX = 4 };

static void make_plan(call_plan *made, const task *self) {
    halves_reduce(made, self, RADIX, halves_widest(self, RADIX));
}

static bool serves(const task *self) { return task_partials(self) > 1; }

const algorithm halving_algorithm = {
    "halving", CALLS(ALLREDUCE) | CALLS(REDUCE) | CALLS(REDUCE_SCATTER), serves, make_plan};
