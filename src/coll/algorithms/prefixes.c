/* Scans: each rank sends its input to all higher ranks, and folds its own prefix. */
#include "coll/routes.h"

static void make_plan(call_plan *made, const task *self) {
    size_t count = self->in.uniform;
    if (count == 0) return;
    port input = port_at(AREA_IN, 0);
    if (self->rank + 1 < self->size) {
        step send = step_of(count, self->element_size);
        send.lending = self->in_place ? LEND_NEVER : LEND_READABLE;
        plan_step(made, send);
        plan_source(made, input);
        for (int peer = self->rank + 1; peer < self->size; peer++)
            plan_sink(made, port_of(LANE_COLLECTIVE, peer));
    }
    step folding = route_fold_step(self, count, false, false);
    folding.divisor = self->rank + (self->kind == OPERATION_SCAN);
    folding.trails = self->in_place ? made->step_count : 0;
    if (folding.divisor == 0) return;
    plan_step(made, folding);
    for (int rank = 0; rank < folding.divisor; rank++)
        route_input(made, self, LANE_COLLECTIVE, rank, input);
    plan_sink(made, port_at(AREA_OUT, 0));
}

const algorithm prefixes_algorithm = {"prefixes", CALLS(SCAN) | CALLS(EXSCAN), NULL, make_plan};
