#include "coll/routes.h"

span route_window(call_plan *made, const task *self, span block, size_t bytes) {
    size_t width = self->wide_size < bytes ? bytes / self->wide_size : 1;
    size_t first = self->window * width, rest = first < block.count ? block.count - first : 0;
    made->more |= rest > width;
    return span_part(block, first, rest < width ? rest : width, self->element_size);
}

team route_team(const task *self, int rail) {
    const level *hosts = task_hosts(self);
    return task_folds_by_host(self)
               ? (team){hosts, rail, hosts->domains, hosts->domain_of[self->rank], 0}
               : (team){NULL, 0, self->size, self->rank, 0};
}

host_sizes route_host_sizes(const task *self) {
    const level *hosts = task_hosts(self);
    host_sizes found = {self->size, 1};
    for (int host = 0; host < hosts->domains; host++) {
        int size = level_size(hosts, host);
        if (size < found.smallest) found.smallest = size;
        if (size > found.largest) found.largest = size;
    }
    return found;
}

int route_radix(const task *self) { return route_host_sizes(self).largest > 2 * FAN_IN ? 2 : 4; }

/* The hosts are numbered from the source's, and a host's parent is its number less its lowest digit
 * that is not 0. On each host one rank relays; which one varies with the source, to share the work.
 */
enum { SPREAD_RADIX = 4 };

static int place_in_tree(const task *self, int source) {
    const level *hosts = task_hosts(self);
    int place = hosts->domain_of[self->rank] - hosts->domain_of[source];
    return place < 0 ? place + hosts->domains : place;
}

/* The weight of that digit; for the source, of the first digit that no host has. */
static int reach_of(const level *hosts, int place) {
    int reach = 1;
    while (reach < hosts->domains && place % (reach * SPREAD_RADIX) == 0) reach *= SPREAD_RADIX;
    return reach;
}

/* A merge's value may be large, and its receivers cannot know. So its hosts form a binary heap, in
 * which none sends more than two copies. */
static bool spreads_by_heap(const task *self) { return self->kind == OPERATION_ALLMERGE; }

static int relay_at(const level *hosts, int source, int place) {
    if (place == 0) return source;
    int host = (hosts->domain_of[source] + place) % hosts->domains;
    return level_ranks(hosts, host)[source % level_size(hosts, host)];
}

void route_spread_sinks(call_plan *made, const task *self, int source) {
    const level *hosts = task_hosts(self);
    int place = place_in_tree(self, source);
    int reach = spreads_by_heap(self) ? 1 : reach_of(hosts, place);
    for (int i = 1; spreads_by_heap(self) && i <= 2 && 2 * place + i < hosts->domains; i++)
        plan_sink(made, port_of(LANE_SPREAD, relay_at(hosts, source, 2 * place + i)));
    for (int gap = reach / SPREAD_RADIX; gap > 0; gap /= SPREAD_RADIX)
        for (int i = 1; i < SPREAD_RADIX && place + i * gap < hosts->domains; i++)
            plan_sink(made, port_of(LANE_SPREAD, relay_at(hosts, source, place + i * gap)));
    if (level_size(hosts, hosts->domain_of[self->rank]) > 1)
        plan_sink(made, port_of(LANE_SPREAD, self->rank));
}

void route_spread_receive(call_plan *made, const task *self, int source, port to, step begun) {
    const level *hosts = task_hosts(self);
    int place = place_in_tree(self, source), relay = relay_at(hosts, source, place);
    int parent = spreads_by_heap(self) ? (place - 1) / 2
                                       : place - place % (reach_of(hosts, place) * SPREAD_RADIX);
    bool relays = relay == self->rank;
    begun.out = to;
    begun.lending = LEND_NEVER;
    plan_step(made, begun);
    plan_source(made, port_of(LANE_SPREAD, relays ? relay_at(hosts, source, parent) : relay));
    if (relays) route_spread_sinks(made, self, source);
}

void route_spread(call_plan *made, const task *self, int source, port from, port to, step begun) {
    if (source != self->rank) {
        route_spread_receive(made, self, source, to, begun);
        return;
    }
    if (!self->in_place && (from.area != to.area || from.offset != to.offset)) begun.out = to;
    if (self->size == 1 && !begun.out.area) return;
    plan_step(made, begun);
    plan_source(made, from);
    route_spread_sinks(made, self, source);
}

step route_fold_step(const task *self, size_t count, bool partial_in, bool partial_out) {
    return (step){.work = FLOW_FOLD,
                  .count = count,
                  .in_size = partial_in ? self->wide_size : self->element_size,
                  .out_size = partial_out ? self->wide_size : self->element_size,
                  .partial_in = partial_in,
                  .partial_out = partial_out,
                  .divisor = self->size};
}

void route_input(call_plan *made, const task *self, lane which, int rank, port own) {
    plan_source(made, rank == self->rank ? own : port_of(which, rank));
}

int route_send(call_plan *made, port from, int to, step begun) {
    begun.lending = LEND_READABLE;
    return plan_copy(made, from, port_of(LANE_COLLECTIVE, to), begun);
}

int route_receive(call_plan *made, int from, port to, step begun) {
    return plan_copy(made, port_of(LANE_COLLECTIVE, from), to, begun);
}

void route_contribute(call_plan *made, const task *self, int owner, span part) {
    if (owner != self->rank)
        route_send(made, port_at(AREA_IN, part.offset), owner,
                   step_of(part.count, self->element_size));
}

void route_collect(call_plan *made, const task *self, span part, port out) {
    plan_step(made, route_fold_step(self, part.count, false, false));
    for (int rank = 0; rank < self->size; rank++)
        route_input(made, self, LANE_COLLECTIVE, rank, port_at(AREA_IN, part.offset));
    plan_sink(made, out);
}

partial route_fold_host(call_plan *made, const task *self, int folder, span part) {
    const level *hosts = task_hosts(self);
    int host = hosts->domain_of[self->rank];
    port input = port_at(AREA_IN, part.offset);
    route_contribute(made, self, folder, part);
    if (folder != self->rank) return (partial){0};
    if (level_size(hosts, host) == 1) return route_widen(made, self, part);
    step folding = route_fold_step(self, part.count, false, true);
    folding.out = plan_work(made, part.count * self->wide_size);
    int number = plan_step(made, folding);
    for (int i = 0; i < level_size(hosts, host); i++)
        route_input(made, self, LANE_COLLECTIVE, level_ranks(hosts, host)[i], input);
    return (partial){folding.out, number};
}

span route_own_block(const task *self) {
    for (int i = 0; i < self->in.count; i++)
        if (task_owner(self, i) == self->rank) return blocks_at(&self->in, i);
    return (span){0};
}

port route_output(const task *self, span own, size_t offset) {
    return self->in_place ? port_at(AREA_IN, offset) : port_at(AREA_OUT, offset - own.offset);
}

void route_shift(call_plan *made, const task *self) {
    if (!self->shifts || made->more) return;
    span own = route_own_block(self);
    step shift = step_of(own.bytes, 1);
    shift.work = FLOW_SHIFT;
    shift.needs_end = made->step_count;
    plan_copy(made, port_at(AREA_IN, own.offset), port_at(AREA_OUT, 0), shift);
}

partial route_widen(call_plan *made, const task *self, span part) {
    port input = port_at(AREA_IN, part.offset);
    if (!self->widens) return (partial){input, 0};
    port work = plan_work(made, part.count * self->wide_size);
    return (partial){work,
                     plan_copy(made, input, work, route_fold_step(self, part.count, false, true))};
}

partial route_climb(call_plan *made, const task *self, span part) {
    const topology *layout = self->topology;
    const level *hosts = task_hosts(self);
    if (!task_folds_by_host(self) || level_size(hosts, hosts->domain_of[self->rank]) == 1)
        return route_widen(made, self, part);
    partial value = {port_at(AREA_IN, part.offset), 0};
    for (const level *at = layout->levels + layout->level_count; at-- != layout->levels;) {
        const level *inner = at + 1 == layout->levels + layout->level_count ? NULL : at + 1;
        int domain = at->domain_of[self->rank], leader = level_leader(at, domain);
        if (self->rank != leader) {
            step send = step_of(part.count, inner ? self->wide_size : self->element_size);
            send.trails = value.step;
            plan_copy(made, value.where, port_of(LANE_COLLECTIVE, leader), send);
            return (partial){0};
        }
        step folding = route_fold_step(self, part.count, inner, true);
        folding.trails = value.step;
        folding.out = inner ? value.where : plan_work(made, part.count * self->wide_size);
        value.step = plan_step(made, folding);
        for (int i = 0; i < level_size(at, domain); i++) {
            int rank = level_ranks(at, domain)[i];
            if (!inner || inner->index_of[rank] == 0)
                route_input(made, self, LANE_COLLECTIVE, rank, value.where);
        }
        value.where = folding.out;
    }
    return value;
}
