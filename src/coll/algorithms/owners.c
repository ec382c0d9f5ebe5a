/* Reduce and reduce-scatter: each block's owner collects it. */
#include "coll/routes.h"

static void plan_reduce(call_plan *made, const task *self) {
    span whole = blocks_at(&self->in, 0);
    if (whole.count == 0) return;
    route_contribute(made, self, self->root, whole);
    if (self->rank == self->root) route_collect(made, self, whole, port_at(AREA_OUT, 0));
}

/* In place, the result first replaces the rank's own block, which no peer reads. */
static void plan_reduce_scatter(call_plan *made, const task *self) {
    size_t packed = 0;
    span own = {0}, own_part = {0};
    for (int i = 0; i < self->in.count; i++) {
        span block = blocks_next(&self->in, i, &packed), part = block;
        /* Blocks that share the pipe to a host's leader take turns, so that all owners work. */
        if (task_folds_by_host(self)) part = route_window(made, self, block);
        int owner = self->owners ? self->owners[i] : i;
        if (part.count) route_contribute(made, self, owner, part);
        if (owner != self->rank) continue;
        own = block;
        own_part = part;
    }
    if (own_part.count)
        route_collect(made, self, own_part,
                      self->in_place ? port_at(AREA_IN, own_part.offset)
                                     : port_at(AREA_OUT, own_part.offset - own.offset));
    if (!self->shifts || made->more) return;
    step shift = step_of(own.bytes, 1);
    shift.work = FLOW_SHIFT;
    shift.needs_end = made->step_count;
    plan_copy(made, port_at(AREA_IN, own.offset), port_at(AREA_OUT, 0), shift);
}

static void make_plan(call_plan *made, const task *self) {
    (self->kind == OPERATION_REDUCE ? plan_reduce : plan_reduce_scatter)(made, self);
}

const algorithm owners_algorithm = {"owners", CALLS(REDUCE) | CALLS(REDUCE_SCATTER), NULL,
                                    make_plan};
