#include "comm/route.h"

static const flow *send_elements(flow_set *set, int peer, const char *data, size_t count,
                                 size_t element_size, flow_lending lending) {
    flow *send = flow_begin(set, count, element_size);
    flow_from_memory(send, data);
    flow_to_pipe(send, group_writer(set->group, LANE_COLLECTIVE, peer), peer);
    send->lending = lending;
    return flow_submit(set, send);
}

const flow *route_send(flow_set *set, int peer, span data, flow_lending lending) {
    return send_elements(set, peer, data.start, data.bytes, 1, lending);
}

void route_receive(flow_set *set, int peer, span data, const flow *gate) {
    flow *receive = flow_begin(set, data.bytes, 1);
    flow_from_pipe(receive, group_reader(set->group, LANE_COLLECTIVE, peer), peer);
    receive->out = data.start;
    receive->gate = gate;
    flow_submit(set, receive);
}

void route_copy(flow_set *set, const char *from, span to) {
    if (from == to.start || to.bytes == 0) return;
    flow *copy = flow_begin(set, to.bytes, 1);
    flow_from_memory(copy, from);
    copy->out = to.start;
    flow_submit(set, copy);
}

/* The hosts form a binary heap, numbered from the source's. On each, one rank relays; which one
 * varies with the source, to share the work. */
static int place_in_tree(const covey_group *group, int source) {
    const topology *hosts = &group->topology;
    int place = hosts->host_of[group->rank] - hosts->host_of[source];
    return place < 0 ? place + hosts->hosts : place;
}

static int relay_at(const topology *hosts, int source, int place) {
    if (place == 0) return source;
    int host = (hosts->host_of[source] + place) % hosts->hosts;
    return topology_ranks(hosts, host)[source % topology_host_size(hosts, host)];
}

static void add_spread_sinks(covey_group *group, flow *relay, int source) {
    int first_child = 2 * place_in_tree(group, source) + 1;
    for (int child = first_child; child < first_child + 2 && child < group->topology.hosts;
         child++) {
        int peer = relay_at(&group->topology, source, child);
        flow_to_pipe(relay, group_writer(group, LANE_SPREAD, peer), peer);
    }
    if (group->mesh.size > 1)
        flow_to_pipe(relay, group_writer(group, LANE_SPREAD, group->rank), group->rank);
}

static void receive_spread(flow_set *set, int source, char *out, size_t count,
                           size_t element_size) {
    covey_group *group = set->group;
    int place = place_in_tree(group, source), from = relay_at(&group->topology, source, place);
    bool relays = from == group->rank;
    if (relays) from = relay_at(&group->topology, source, (place - 1) / 2);
    flow *receive = flow_begin(set, count, element_size);
    flow_from_pipe(receive, group_reader(group, LANE_SPREAD, from), from);
    if (relays) add_spread_sinks(group, receive, source);
    receive->out = out;
    flow_submit(set, receive);
}

void route_spread(flow_set *set, int source, const char *from, span to) {
    if (to.bytes == 0) return;
    if (source != set->group->rank) {
        receive_spread(set, source, to.start, to.bytes, 1);
        return;
    }
    flow *send = flow_begin(set, to.bytes, 1);
    flow_from_memory(send, from);
    add_spread_sinks(set->group, send, source);
    send->out = from == to.start ? NULL : to.start;
    send->lending = LEND_ANY;
    flow_submit(set, send);
}

static flow *begin_fold(collective *call, size_t count, bool partial_in, bool partial_out) {
    fold how = {call->reducer, call->request.group->size, partial_in, partial_out};
    flow *folding = flow_begin(collective_flows(call), count, fold_in_size(&how));
    folding->out_size = fold_out_size(&how);
    folding->fold = how;
    return folding;
}

static void add_input(covey_group *group, flow *folding, lane which, int rank, span part) {
    if (rank == group->rank)
        flow_from_memory(folding, part.start);
    else
        flow_from_pipe(folding, group_reader(group, which, rank), rank);
}

flow *route_begin_flat_fold(collective *call, lane which, int ranks, span part) {
    flow *folding = begin_fold(call, part.count, false, false);
    folding->fold.ranks = ranks;
    for (int rank = 0; rank < ranks; rank++)
        add_input(call->request.group, folding, which, rank, part);
    return folding;
}

bool route_folds_by_host(const collective *call) {
    const covey_group *group = call->request.group;
    const covey_op_spec *user = call->reducer->user;
    return group->topology.hosts > 1 && group->topology.hosts < group->size &&
           (group->topology.consecutive || !user || user->commutative);
}

static void fold_own_host(collective *call, int owner, span part) {
    covey_group *group = call->request.group;
    const int *neighbours = topology_ranks(&group->topology, group->topology.host_of[group->rank]);
    flow *folding = begin_fold(call, part.count, false, true);
    for (int i = 0; i < group->mesh.size; i++)
        add_input(group, folding, LANE_COLLECTIVE, neighbours[i], part);
    flow_to_pipe(folding, group_writer(group, LANE_COLLECTIVE, owner), owner);
    flow_submit(collective_flows(call), folding);
}

static flow *begin_fold_of_hosts(collective *call, size_t count) {
    covey_group *group = call->request.group;
    flow *folding = begin_fold(call, count, true, false);
    for (int host = 0; host < group->topology.hosts; host++) {
        int leader = topology_ranks(&group->topology, host)[0];
        flow_from_pipe(folding, group_reader(group, LANE_COLLECTIVE, leader), leader);
    }
    return folding;
}

void route_fold(collective *call, int owner, span part, char *out, bool to_all) {
    covey_group *group = call->request.group;
    flow_set *set = collective_flows(call);
    bool by_host = route_folds_by_host(call);
    int folder =
        by_host ? topology_ranks(&group->topology, group->topology.host_of[group->rank])[0] : owner;
    if (folder != group->rank)
        send_elements(set, folder, part.start, part.count, call->reducer->size, LEND_READABLE);
    else if (by_host)
        fold_own_host(call, owner, part);

    if (owner == group->rank) {
        flow *folding = by_host ? begin_fold_of_hosts(call, part.count)
                                : route_begin_flat_fold(call, LANE_COLLECTIVE, group->size, part);
        if (to_all) add_spread_sinks(group, folding, owner);
        folding->out = out;
        flow_submit(set, folding);
    } else if (to_all) {
        receive_spread(set, owner, out, part.count, call->reducer->size);
    }
}
