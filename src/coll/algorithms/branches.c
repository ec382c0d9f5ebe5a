/* A small gather or scatter along a tree of aligned runs of ranks, so that a run's blocks are one
 * message. */
#include "coll/routes.h"

enum { RADIX = 4 };

typedef struct branch {
    call_plan *made;
    const task *task;
    bool gathers;
    int first, width; /* of the widest run that this rank heads */
    port blocks;      /* of that run */
} branch;

static size_t bytes_of(const branch *self, int first, int width) {
    int rest = self->task->size - first;
    return (size_t)(rest < width ? rest : width) * task_block_bytes(self->task);
}

static port block_at(const branch *self, int rank) {
    return port_after(self->blocks, (size_t)(rank - self->first) * task_block_bytes(self->task));
}

static void pass(const branch *self, int first, int width, int peer, bool sends) {
    step copy = step_of(bytes_of(self, first, width), 1);
    if (sends)
        route_send(self->made, block_at(self, first), peer, copy);
    else
        route_receive(self->made, peer, block_at(self, first), copy);
}

static void pass_within(const branch *self, port own) {
    const task *call = self->task;
    port listed = block_at(self, call->rank);
    if (self->width > 1 && !call->in_place)
        plan_copy(self->made, self->gathers ? own : listed, self->gathers ? listed : own,
                  step_of(task_block_bytes(call), 1));
    for (int gap = self->width / RADIX; gap > 0; gap /= RADIX)
        for (int i = 0; i < RADIX; i++) {
            int first = call->rank - call->rank % (gap * RADIX) + i * gap;
            if (first < call->size && first != call->rank - call->rank % gap)
                pass(self, first, gap, first, !self->gathers);
        }
}

static int head_above(const task *self, int width) {
    return route_head(self->rank - self->rank % (width * RADIX), width * RADIX, self->root);
}

static void make_plan(call_plan *made, const task *self) {
    if (!task_block_bytes(self)) return;
    branch own = {made, self, self->kind == OPERATION_GATHER, .width = 1};
    while (own.width < self->size && head_above(self, own.width) == self->rank) own.width *= RADIX;
    own.first = self->rank - self->rank % own.width;
    port single = port_at(own.gathers ? AREA_IN : AREA_OUT, 0);
    bool is_root = self->rank == self->root;
    own.blocks = is_root          ? port_at(own.gathers ? AREA_OUT : AREA_IN, 0)
                 : own.width == 1 ? single
                                  : plan_work(made, bytes_of(&own, own.first, own.width));
    if (own.gathers) pass_within(&own, single);
    plan_phase(made);
    if (!is_root) pass(&own, own.first, own.width, head_above(self, own.width), own.gathers);
    plan_phase(made);
    if (!own.gathers) pass_within(&own, single);
}

static bool serves(const task *self) {
    return self->size > 1 && task_block_bytes(self) <= WINDOW_BYTES / (size_t)self->size;
}

const algorithm branches_algorithm = {"branches", CALLS(GATHER) | CALLS(SCATTER), serves,
                                      make_plan};
