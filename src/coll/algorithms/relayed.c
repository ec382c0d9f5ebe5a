/* A large allgather: the hosts disseminate the blocks one by one, from output to output. Each block
 * keeps to one rail, whose rank on each host spreads it there. */
#include "coll/dissemination.h"
#include "coll/routes.h"
#include <stdlib.h>

enum { RADIX = 2 };

typedef struct relay {
    call_plan *made;
    const task *task;
    const level *hosts;
    int host, rails;
    size_t *offsets; /* by rank */
    int *arrivals;   /* by rank: the step that brings its block */
} relay;

static step copy_of(const relay *self, int source) {
    const blocks *out = &self->task->out;
    size_t count = out->counts ? out->counts[source] : out->uniform;
    return step_after(step_of(count * out->element_size, 1), self->arrivals[source]);
}

static port block_of(const relay *self, int source) {
    return source == self->task->rank ? port_at(AREA_IN, 0)
                                      : port_at(AREA_OUT, self->offsets[source]);
}

static int carrier(const relay *self, int source, int host) {
    if (self->hosts->domain_of[source] == host) return source;
    return level_ranks(self->hosts, host)[self->hosts->index_of[source] % self->rails];
}

static void pass_block(const relay *self, int source, int peer, bool sends) {
    step copy = copy_of(self, source);
    int rank = self->task->rank, here = carrier(self, source, self->host);
    if (!copy.count || (sends && here != rank)) return;
    if (sends) {
        route_send(self->made, block_of(self, source), carrier(self, source, peer), copy);
    } else if (here != rank) {
        plan_copy(self->made, port_of(LANE_SPREAD, here), block_of(self, source), copy);
    } else {
        if (source != rank)
            self->arrivals[source] = route_receive(self->made, carrier(self, source, peer),
                                                   block_of(self, source), copy);
        if (level_size(self->hosts, self->host) > 1)
            plan_copy(self->made, block_of(self, source), port_of(LANE_SPREAD, rank),
                      copy_of(self, source));
    }
}

static void pass_parcel(const relay *self, parcel each, bool sends) {
    for (int i = 0; i < each.count; i++) {
        int host = (each.first + i) % self->hosts->domains;
        for (int place = 0; place < level_size(self->hosts, host); place++)
            pass_block(self, level_ranks(self->hosts, host)[place], each.peer, sends);
    }
}

static void make_plan(call_plan *made, const task *self) {
    const level *hosts = task_hosts(self);
    relay all = {made,
                 self,
                 hosts,
                 hosts->domain_of[self->rank],
                 route_host_sizes(self).smallest,
                 calloc((size_t)self->size, sizeof *all.offsets),
                 calloc((size_t)self->size, sizeof *all.arrivals)};
    made->out_of_memory = !all.offsets || !all.arrivals;
    size_t packed = 0;
    for (int rank = 0; all.offsets && rank < self->size; rank++)
        all.offsets[rank] = blocks_next(&self->out, rank, &packed).offset;
    for (int gap = 1; all.offsets && all.arrivals && gap < hosts->domains; gap *= RADIX) {
        pass_parcel(&all, dissemination_parcel(hosts->domains, all.host, gap, 1, true), true);
        if (gap == 1) pass_parcel(&all, (parcel){all.host, all.host, 1}, false);
        if (gap == 1 && self->in.bytes && !self->in_place)
            plan_copy(made, port_at(AREA_IN, 0), port_at(AREA_OUT, all.offsets[self->rank]),
                      step_of(self->in.bytes, 1));
        pass_parcel(&all, dissemination_parcel(hosts->domains, all.host, gap, 1, false), false);
    }
    free(all.offsets);
    free(all.arrivals);
}

static bool serves(const task *self) { return task_hosts(self)->domains > 1; }

const algorithm relayed_algorithm = {"relayed", CALLS(ALLGATHER) | CALLS(ALLGATHERV), serves,
                                     make_plan};
