/* The patterns that collectives are planned from. They hide which ranks share a host. */
#ifndef COVEY_COLL_ROUTE_H
#define COVEY_COLL_ROUTE_H

#include "coll/route_flows.h"
#include "coll/shortcut.h"

/* Bytes from one rank to another. Returns the flow, or NULL if all is sent. */
HOT_INLINE const flow *route_send(flow_set *set, int peer, span data, flow_lending lending) {
    if (shortcut_send(set, LANE_COLLECTIVE, peer, data.start, data.bytes)) return NULL;
    return flow_send(set, peer, data.start, data.bytes, 1, lending);
}

HOT_INLINE void route_receive(flow_set *set, int peer, span data, const flow *gate) {
    if (!shortcut_receive(set, LANE_COLLECTIVE, peer, data.start, data.bytes))
        flow_receive(set, peer, data.start, data.bytes, gate);
}

HOT_INLINE void route_copy(flow_set *set, const char *from, span to) {
    if (from == to.start) return;
    if (to.bytes <= SMALLEST_FRAGMENT)
        deliver_bytes(to.start, from, to.bytes, false);
    else
        flow_copy(set, from, to.start, to.bytes);
}

HOT_INLINE void route_receive_spread(flow_set *set, int source, char *out, size_t count,
                                     size_t element_size) {
    if (set->group->topology.hosts > 1 ||
        !shortcut_receive(set, LANE_SPREAD, source, out, count * element_size))
        flow_receive_spread(set, source, out, count, element_size);
}

/* Bytes from rank `source` to all: once over each link of a tree of hosts, and once into each
 * host's shared memory. Every rank calls it; `from` is the source's alone, and may equal
 * `to.start`. */
HOT_INLINE void route_spread(flow_set *set, int source, const char *from, span to) {
    if (to.bytes == 0) return;
    if (source != set->group->rank)
        route_receive_spread(set, source, to.start, to.bytes, 1);
    else if (shortcut_spread(set, from, to.bytes))
        route_copy(set, from, to);
    else
        flow_spread(set, from, from == to.start ? NULL : to.start, to.bytes, 1, LEND_ANY);
}

/* Whether contributions pass through one rank of each host. */
HOT_INLINE bool route_folds_by_host(const collective *call) {
    const covey_group *group = call->request.group;
    const covey_op_spec *user = call->reducer->user;
    return group->topology.hosts > 1 && group->topology.hosts < group->size &&
           (group->topology.consecutive || !user || user->commutative);
}

/* A reduction of `part` of every rank's input at rank `owner`. Every rank contributes and the owner
 * collects; between hosts, each host sends one partial result. With `to_all`, the owner spreads the
 * result, and every other rank must call route_receive_spread. */
HOT_INLINE void route_contribute(collective *call, int owner, span part) {
    flow_set *set = collective_flows(call);
    if (route_folds_by_host(call))
        flow_contribute_by_host(call, owner, part.start, part.count);
    else if (owner != set->group->rank &&
             !shortcut_send(set, LANE_COLLECTIVE, owner, part.start, part.bytes))
        flow_send(set, owner, part.start, part.count, call->reducer->size, LEND_READABLE);
}

HOT_INLINE void route_collect(collective *call, span part, char *out, bool to_all) {
    flow_set *set = collective_flows(call);
    int ranks = set->group->size;
    if (route_folds_by_host(call))
        flow_fold_hosts(call, part.count, out, to_all);
    else if (!shortcut_fold(set, call->reducer, LANE_COLLECTIVE, ranks, part, out))
        flow_fold(call, LANE_COLLECTIVE, ranks, part.start, part.count, out, NULL, to_all);
    else if (to_all && !shortcut_spread(set, out, part.bytes))
        flow_spread(set, out, NULL, part.count, call->reducer->size, LEND_NEVER);
}

/* Each rank folds the whole inputs of ranks [0, inputs) for itself. In LANE_SPREAD it shares its
 * own with all, on one host; in LANE_COLLECTIVE, with the higher ranks. */
HOT_INLINE void route_fold_everywhere(collective *call, lane which, int inputs) {
    flow_set *set = collective_flows(call);
    span whole = {call->in.base, call->in.uniform, call->in.bytes};
    flow_lending lending = call->in_place ? LEND_NEVER : LEND_READABLE;
    const flow *sent = NULL;
    if (which != LANE_SPREAD) {
        int peer = set->group->rank + 1, ranks = set->group->size;
        while (peer < ranks && shortcut_send(set, which, peer, whole.start, whole.bytes)) peer++;
        if (peer < ranks) sent = flow_send_upward(call, peer, lending);
    } else if (!shortcut_spread(set, whole.start, whole.bytes)) {
        sent = flow_spread(set, whole.start, NULL, whole.count, call->reducer->size, lending);
    }
    if (inputs > 0 && !shortcut_fold(set, call->reducer, which, inputs, whole, call->out.base))
        flow_fold(call, which, inputs, whole.start, whole.count, call->out.base,
                  call->in_place ? sent : NULL, false);
}

#endif
