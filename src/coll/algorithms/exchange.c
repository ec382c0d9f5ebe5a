#include "coll/algorithms/exchange.h"

#include "coll/algorithm.h"

static void plan_sends(call_plan *made, const task *self) {
    size_t packed = 0;
    for (int rank = 0, part = 0; rank < self->size; rank++) {
        span block = blocks_next(&self->in, rank, &packed);
        if (block.count && rank != self->rank) {
            step send = step_of(block.count, self->element_size);
            send.work = FLOW_PACK;
            send.kept = port_at(AREA_IN, block.offset);
            send.part = part;
            plan_step(made, send);
            plan_sink(made, port_of(LANE_COLLECTIVE, rank));
        }
        part += block.count > 0;
    }
}

static void plan_stores(call_plan *made, const task *self, bool own, bool others) {
    size_t packed = 0;
    for (int rank = 0, part = 0; rank < self->size; rank++) {
        span block = blocks_next(&self->out, rank, &packed);
        if (block.count && (rank == self->rank ? own : others)) {
            step store = step_of(block.count, self->element_size);
            store.work = rank == self->rank ? FLOW_MOVE : FLOW_UNPACK;
            store.out = port_at(AREA_OUT, block.offset);
            if (rank == self->rank)
                store.kept = port_at(AREA_IN, blocks_at(&self->in, rank).offset);
            store.part = part;
            if (self->ordered && part > 0) store.needs = (store.needs_end = made->step_count) - 1;
            plan_step(made, store);
            if (rank != self->rank) plan_source(made, port_of(LANE_COLLECTIVE, rank));
        }
        part += block.count > 0;
    }
}

static void make_plan(call_plan *made, const task *self) {
    plan_sends(made, self);
    if (self->in_place) plan_step(made, (step){FLOW_MOVE, 1, .part = EXCHANGE_SET_ASIDE});
    /* Unless they take turns, a rank's own entries go first, while the others' are on their way. */
    if (!self->ordered) plan_stores(made, self, true, false);
    plan_stores(made, self, self->ordered, true);
}

const algorithm exchange_algorithm = {"exchange", CALLS(EXCHANGE), NULL, make_plan};
