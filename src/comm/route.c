#include "comm/route.h"

#include "comm/shortcut.h"

static const flow *send_elements(flow_set *set, int peer, const char *data, size_t count,
                                 size_t element_size, flow_lending lending) {
    pipe_writer *writer = group_writer(set->group, LANE_COLLECTIVE, peer);
    if (shortcut_send(set, writer, data, count * element_size)) return NULL;
    flow *send = flow_begin(set, count, element_size);
    flow_from_memory(send, data);
    flow_to_pipe(send, writer, peer);
    send->lending = lending;
    return flow_submit(set, send);
}

const flow *route_send(flow_set *set, int peer, span data, flow_lending lending) {
    return send_elements(set, peer, data.start, data.bytes, 1, lending);
}

void route_receive(flow_set *set, int peer, span data, const flow *gate) {
    pipe_reader *reader = group_reader(set->group, LANE_COLLECTIVE, peer);
    if (shortcut_receive(set, reader, data.start, data.bytes)) return;
    flow *receive = flow_begin(set, data.bytes, 1);
    flow_from_pipe(receive, reader, peer);
    receive->out = data.start;
    receive->gate = gate;
    flow_submit(set, receive);
}

void route_copy(flow_set *set, const char *from, span to) {
    if (from == to.start || to.bytes == 0) return;
    if (to.bytes <= SMALLEST_FRAGMENT) {
        deliver_bytes(to.start, from, to.bytes, false);
        return;
    }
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

static bool shortcut_to_all(flow_set *set, const char *data, size_t bytes) {
    covey_group *group = set->group;
    return group->topology.hosts == 1 && group->size > 1 &&
           shortcut_send(set, group_writer(group, LANE_SPREAD, group->rank), data, bytes);
}

static void receive_spread(flow_set *set, int source, char *out, size_t count,
                           size_t element_size) {
    covey_group *group = set->group;
    int place = place_in_tree(group, source), from = relay_at(&group->topology, source, place);
    bool relays = from == group->rank;
    if (relays) from = relay_at(&group->topology, source, (place - 1) / 2);
    pipe_reader *reader = group_reader(group, LANE_SPREAD, from);
    if (!relays && shortcut_receive(set, reader, out, count * element_size)) return;
    flow *receive = flow_begin(set, count, element_size);
    flow_from_pipe(receive, reader, from);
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
    if (shortcut_to_all(set, from, to.bytes)) {
        route_copy(set, from, to);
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

static flow *begin_flat_fold(collective *call, lane which, int inputs, span part) {
    flow *folding = begin_fold(call, part.count, false, false);
    folding->fold.ranks = inputs;
    for (int rank = 0; rank < inputs; rank++)
        add_input(call->request.group, folding, which, rank, part);
    return folding;
}

static bool shortcut_fold(collective *call, lane which, int inputs, span part, char *out) {
    covey_group *group = call->request.group;
    flow_set *set = collective_flows(call);
    if (!shortcut_applies(set, part.bytes)) return false;
    for (int rank = 0; rank < inputs; rank++) {
        bool own = rank == group->rank;
        group->fold_inputs[rank] =
            own ? part.start : shortcut_arrival(set, group_reader(group, which, rank), part.bytes);
        if (!own && !group->fold_inputs[rank]) return false;
    }
    fold how = {call->reducer, inputs, false, false};
    if (part.count && !flows_fold(set, &how, inputs, out, part.count)) return false;
    for (int rank = 0; rank < inputs; rank++)
        if (rank != group->rank) pipe_skip(group_reader(group, which, rank));
    return true;
}

static const flow *share_input(collective *call, lane which, int first_reader, span whole) {
    covey_group *group = call->request.group;
    flow_set *set = collective_flows(call);
    if (which == LANE_SPREAD ? group->size == 1 || shortcut_to_all(set, whole.start, whole.bytes)
                             : first_reader == group->size)
        return NULL;
    flow *send = flow_begin(set, whole.count, call->reducer->size);
    flow_from_memory(send, whole.start);
    if (which == LANE_SPREAD)
        add_spread_sinks(group, send, group->rank);
    else
        for (int peer = first_reader; peer < group->size; peer++)
            flow_to_pipe(send, group_writer(group, which, peer), peer);
    send->lending = call->in_place ? LEND_NEVER : LEND_READABLE;
    return flow_submit(set, send);
}

void route_fold_everywhere(collective *call, lane which, int first_reader, int inputs) {
    span whole = {call->in.base, call->in.uniform, call->in.bytes};
    const flow *sent = share_input(call, which, first_reader, whole);
    if (inputs == 0 || shortcut_fold(call, which, inputs, whole, call->out.base)) return;
    flow *folding = begin_flat_fold(call, which, inputs, whole);
    folding->out = call->out.base;
    folding->gate = call->in_place ? sent : NULL;
    flow_submit(collective_flows(call), folding);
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

void route_contribute(collective *call, int owner, span part) {
    covey_group *group = call->request.group;
    bool by_host = route_folds_by_host(call);
    int folder =
        by_host ? topology_ranks(&group->topology, group->topology.host_of[group->rank])[0] : owner;
    if (folder != group->rank)
        send_elements(collective_flows(call), folder, part.start, part.count, call->reducer->size,
                      LEND_READABLE);
    else if (by_host)
        fold_own_host(call, owner, part);
}

void route_collect(collective *call, span part, char *out, bool to_all) {
    covey_group *group = call->request.group;
    flow_set *set = collective_flows(call);
    bool by_host = route_folds_by_host(call);
    flow *result;
    if (by_host) {
        result = begin_fold_of_hosts(call, part.count);
    } else if (!shortcut_fold(call, LANE_COLLECTIVE, group->size, part, out)) {
        result = begin_flat_fold(call, LANE_COLLECTIVE, group->size, part);
    } else if (to_all && !shortcut_to_all(set, out, part.bytes)) {
        result = flow_begin(set, part.count, call->reducer->size);
        flow_from_memory(result, out);
        out = NULL;
    } else {
        return;
    }
    if (to_all) add_spread_sinks(group, result, group->rank);
    result->out = out;
    flow_submit(set, result);
}

void route_receive_result(collective *call, int owner, span part, char *out) {
    receive_spread(collective_flows(call), owner, out, part.count, call->reducer->size);
}
