/* Allreduce on one host: every rank reads every input. That takes one transfer, but traffic in the
 * square of the ranks. */
#include "coll/routes.h"

static bool serves(const task *self) { return task_hosts(self)->domains == 1; }

static void make_plan(call_plan *made, const task *self) {
    size_t count = self->in.uniform;
    if (count == 0 && self->kind != OPERATION_BARRIER) return;
    port input = port_at(AREA_IN, 0);
    step send = step_of(count, self->element_size);
    send.lending = self->in_place ? LEND_NEVER : LEND_READABLE;
    route_spread(made, self, self->rank, input, input, send);

    step folding = route_fold_step(self, count, false, false);
    folding.trails = self->in_place ? made->step_count : 0;
    plan_step(made, folding);
    for (int rank = 0; rank < self->size; rank++) route_input(made, self, LANE_SPREAD, rank, input);
    plan_sink(made, port_at(AREA_OUT, 0));
}

const algorithm flat_algorithm = {"flat", CALLS(ALLREDUCE) | CALLS(BARRIER), serves, make_plan};
