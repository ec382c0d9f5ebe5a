/* Broadcast and allgather: each block is spread by its source. */
#include "coll/routes.h"

static void spread_block(call_plan *made, const task *self, int source, port from, span block) {
    step copy = step_of(block.bytes, 1);
    copy.lending = LEND_ANY;
    if (block.bytes) route_spread(made, self, source, from, port_at(AREA_OUT, block.offset), copy);
}

static void make_plan(call_plan *made, const task *self) {
    if (self->kind == OPERATION_BROADCAST) {
        spread_block(made, self, self->root, port_at(AREA_OUT, 0), blocks_at(&self->out, 0));
        return;
    }
    /* On one host no pipe is shared, so a rank can send before it receives. */
    int first = task_hosts(self)->domains == 1 ? self->rank : -1;
    port input = port_at(AREA_IN, 0);
    if (first >= 0) spread_block(made, self, first, input, blocks_at(&self->out, first));
    size_t packed = 0;
    for (int rank = 0; rank < self->size; rank++) {
        span block = blocks_next(&self->out, rank, &packed);
        if (rank != first) spread_block(made, self, rank, input, block);
    }
}

const algorithm spread_algorithm = {
    "spread", CALLS(BROADCAST) | CALLS(ALLGATHER) | CALLS(ALLGATHERV), NULL, make_plan};
