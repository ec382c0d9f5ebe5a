/* Reduce and reduce-scatter where all ranks form one fold: each block's owner collects it. */
#include "coll/routes.h"

static void make_plan(call_plan *made, const task *self) {
    size_t packed = 0;
    for (int i = 0; i < self->in.count; i++) {
        span block = blocks_next(&self->in, i, &packed);
        if (block.count) route_contribute(made, self, task_owner(self, i), block);
    }
    span own = route_own_block(self);
    if (own.count) route_collect(made, self, own, route_output(self, own, own.offset));
    route_shift(made, self);
}

static bool serves(const task *self) { return !task_folds_by_host(self); }

const algorithm owners_algorithm = {"owners", CALLS(REDUCE) | CALLS(REDUCE_SCATTER), serves,
                                    make_plan};
