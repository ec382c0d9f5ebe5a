/* Gather, scatter and alltoall: each block goes straight from its source to its receiver. */
#include "coll/algorithm.h"

/* Where only the two ends know a block's size, an empty block travels too, to be checked. */
static bool travels(const task *self, span block) {
    return block.bytes || self->kind == OPERATION_GATHERV || self->kind == OPERATION_SCATTERV ||
           self->kind == OPERATION_ALLTOALLV;
}

static bool gathers(const task *self) {
    return self->kind == OPERATION_GATHER || self->kind == OPERATION_GATHERV;
}

static bool scatters(const task *self) {
    return self->kind == OPERATION_SCATTER || self->kind == OPERATION_SCATTERV;
}

/* Between hosts each rank begins with the next, so that all do not send to one at once. */
typedef struct tour {
    const blocks *blocks;
    int next, left;
    size_t packed;
} tour;

static tour begin_tour(const task *self, const blocks *all) {
    tour begun = {all, .left = all->count};
    while (task_hosts(self)->domains > 1 && all->count > 1 && begun.next <= self->rank)
        blocks_next(all, begun.next++, &begun.packed);
    return begun;
}

/* Returns the next block's number, or -1. */
static int visit(tour *self, span *block) {
    if (self->left-- == 0) return -1;
    if (self->next == self->blocks->count) *self = (tour){self->blocks, .left = self->left};
    *block = blocks_next(self->blocks, self->next, &self->packed);
    return self->next++;
}

static void make_plan(call_plan *made, const task *self) {
    bool has_own = self->in.count && self->out.count && !self->in_place;
    span kept = has_own ? blocks_at(&self->in, gathers(self) ? 0 : self->rank) : (span){0};
    span copy = has_own ? blocks_at(&self->out, scatters(self) ? 0 : self->rank) : (span){0};
    bool overwrites = self->in_place && !gathers(self) && !scatters(self);

    span block;
    tour sends = begin_tour(self, &self->in), receives = begin_tour(self, &self->out);
    for (int i; (i = visit(&sends, &block)) >= 0;) {
        int peer = gathers(self) ? self->root : i;
        if (peer == self->rank || !travels(self, block)) continue;
        step send = step_of(block.bytes, 1);
        send.lending = overwrites ? LEND_NEVER : LEND_ANY;
        /* The rank's own block costs less beside a send of its length. */
        if (!scatters(self) && block.bytes == copy.bytes && block.bytes > SMALLEST_FRAGMENT) {
            send.kept = port_at(AREA_IN, kept.offset);
            send.out = port_at(AREA_OUT, copy.offset);
            copy.bytes = 0;
        }
        plan_copy(made, port_at(AREA_IN, block.offset), port_of(LANE_COLLECTIVE, peer), send);
    }
    if (copy.bytes)
        plan_copy(made, port_at(AREA_IN, kept.offset), port_at(AREA_OUT, copy.offset),
                  step_of(copy.bytes, 1));

    for (int i, sent = 0; (i = visit(&receives, &block)) >= 0;) {
        int peer = scatters(self) ? self->root : i;
        if (peer == self->rank || !travels(self, block)) continue;
        step receive = step_of(block.bytes, 1);
        /* What comes from a peer must not overwrite what has yet to go to it. */
        if (overwrites) receive.trails = ++sent;
        plan_copy(made, port_of(LANE_COLLECTIVE, peer), port_at(AREA_OUT, block.offset), receive);
    }
}

const algorithm pairs_algorithm = {"pairs",
                                   CALLS(GATHER) | CALLS(GATHERV) | CALLS(SCATTER) |
                                       CALLS(SCATTERV) | CALLS(ALLTOALL) | CALLS(ALLTOALLV),
                                   NULL, make_plan};
