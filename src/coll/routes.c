#include "coll/routes.h"

span route_window(call_plan *made, const task *self, span block) {
    size_t width = self->wide_size < WINDOW_BYTES ? WINDOW_BYTES / self->wide_size : 1;
    size_t first = self->window * width, rest = first < block.count ? block.count - first : 0;
    made->more |= rest > width;
    return span_part(block, first, rest < width ? rest : width, self->element_size);
}

/* The hosts form a binary heap, numbered from the source's. On each, one rank relays; which one
 * varies with the source, to share the work. */
static int place_in_tree(const task *self, int source) {
    const level *hosts = task_hosts(self);
    int place = hosts->domain_of[self->rank] - hosts->domain_of[source];
    return place < 0 ? place + hosts->domains : place;
}

static int relay_at(const level *hosts, int source, int place) {
    if (place == 0) return source;
    int host = (hosts->domain_of[source] + place) % hosts->domains;
    return level_ranks(hosts, host)[source % level_size(hosts, host)];
}

void route_spread_sinks(call_plan *made, const task *self, int source) {
    const level *hosts = task_hosts(self);
    int first_child = 2 * place_in_tree(self, source) + 1;
    for (int child = first_child; child < first_child + 2 && child < hosts->domains; child++)
        plan_sink(made, port_of(LANE_SPREAD, relay_at(hosts, source, child)));
    if (level_size(hosts, hosts->domain_of[self->rank]) > 1)
        plan_sink(made, port_of(LANE_SPREAD, self->rank));
}

void route_spread_receive(call_plan *made, const task *self, int source, port to, step begun) {
    int place = place_in_tree(self, source), relay = relay_at(task_hosts(self), source, place);
    bool relays = relay == self->rank;
    begun.out = to;
    begun.lending = LEND_NEVER;
    plan_step(made, begun);
    plan_source(
        made,
        port_of(LANE_SPREAD, relays ? relay_at(task_hosts(self), source, (place - 1) / 2) : relay));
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

static void send_input(call_plan *made, const task *self, int to, span part, flow_lending lending) {
    step send = step_of(part.count, self->element_size);
    send.lending = lending;
    plan_copy(made, port_at(AREA_IN, part.offset), port_of(LANE_COLLECTIVE, to), send);
}

void route_contribute(call_plan *made, const task *self, int owner, span part) {
    const level *hosts = task_hosts(self);
    int host = hosts->domain_of[self->rank];
    int folder = task_folds_by_host(self) ? level_leader(hosts, host) : owner;
    if (self->rank != folder) {
        send_input(made, self, folder, part, LEND_READABLE);
    } else if (task_folds_by_host(self)) {
        plan_step(made, route_fold_step(self, part.count, false, true));
        for (int i = 0; i < level_size(hosts, host); i++)
            route_input(made, self, LANE_COLLECTIVE, level_ranks(hosts, host)[i],
                        port_at(AREA_IN, part.offset));
        plan_sink(made, port_of(LANE_COLLECTIVE, owner));
    }
}

void route_collect(call_plan *made, const task *self, span part, port out) {
    const level *hosts = task_hosts(self);
    bool by_host = task_folds_by_host(self);
    plan_step(made, route_fold_step(self, part.count, by_host, false));
    for (int host = 0; by_host && host < hosts->domains; host++)
        plan_source(made, port_of(LANE_COLLECTIVE, level_leader(hosts, host)));
    for (int rank = 0; !by_host && rank < self->size; rank++)
        route_input(made, self, LANE_COLLECTIVE, rank, port_at(AREA_IN, part.offset));
    plan_sink(made, out);
}

partial route_widen(call_plan *made, const task *self, span part) {
    port input = port_at(AREA_IN, part.offset), work = port_at(AREA_WORK, 0);
    if (!self->widens) return (partial){input, 0};
    return (partial){work,
                     plan_copy(made, input, work, route_fold_step(self, part.count, false, true))};
}

partial route_climb(call_plan *made, const task *self, span part) {
    const topology *layout = self->topology;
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
        folding.out = port_at(AREA_WORK, 0);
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
