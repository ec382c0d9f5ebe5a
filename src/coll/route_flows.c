#include "coll/route_flows.h"

const flow *flow_send(flow_set *set, int peer, const char *data, size_t count, size_t element_size,
                      flow_lending lending) {
    flow *send = flow_begin(set, count, element_size);
    flow_from_memory(send, data);
    flow_to_pipe(send, group_writer(set->group, LANE_COLLECTIVE, peer), peer);
    send->lending = lending;
    return flow_submit(set, send);
}

void flow_send_and_copy(flow_set *set, int peer, const char *data, const char *kept, char *out,
                        size_t bytes) {
    flow *send = flow_begin(set, bytes, 1);
    flow_from_memory(send, data);
    flow_to_pipe(send, group_writer(set->group, LANE_COLLECTIVE, peer), peer);
    send->kept = kept;
    send->out = out;
    send->lending = LEND_ANY;
    flow_submit(set, send);
}

void flow_receive(flow_set *set, int peer, char *out, size_t bytes, const flow *gate) {
    flow *receive = flow_begin(set, bytes, 1);
    flow_from_pipe(receive, group_reader(set->group, LANE_COLLECTIVE, peer), peer);
    receive->out = out;
    receive->gate = gate;
    flow_submit(set, receive);
}

void flow_await(flow_set *set, lane which, int peer) {
    flow *waiting = flow_begin(set, 0, 1);
    flow_from_pipe(waiting, group_reader(set->group, which, peer), peer);
    waiting->only_waits = true;
    flow_submit(set, waiting);
}

void flow_copy(flow_set *set, const char *from, char *out, size_t bytes) {
    flow *copy = flow_begin(set, bytes, 1);
    flow_from_memory(copy, from);
    copy->out = out;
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

const flow *flow_spread(flow_set *set, const char *from, char *out, size_t count,
                        size_t element_size, flow_lending lending) {
    flow *send = flow_begin(set, count, element_size);
    flow_from_memory(send, from);
    add_spread_sinks(set->group, send, set->group->rank);
    send->out = out;
    send->lending = lending;
    return out || send->sinks ? flow_submit(set, send) : NULL;
}

int flow_spread_giver(const covey_group *group, int source) {
    int place = place_in_tree(group, source), relay = relay_at(&group->topology, source, place);
    return relay == group->rank ? relay_at(&group->topology, source, (place - 1) / 2) : relay;
}

void flow_receive_spread(flow_set *set, int source, char *out, size_t count, size_t element_size) {
    covey_group *group = set->group;
    int from = flow_spread_giver(group, source);
    bool relays = !group_is_local(group, from);
    flow *receive = flow_begin(set, count, element_size);
    flow_from_pipe(receive, group_reader(group, LANE_SPREAD, from), from);
    if (relays) add_spread_sinks(group, receive, source);
    receive->out = out;
    flow_submit(set, receive);
}

const flow *flow_send_upward(collective *call, int first_peer, flow_lending lending) {
    covey_group *group = call->request.group;
    flow *send = flow_begin(collective_flows(call), call->in.uniform, call->reducer->size);
    flow_from_memory(send, call->in.base);
    for (int peer = first_peer; peer < group->size; peer++)
        flow_to_pipe(send, group_writer(group, LANE_COLLECTIVE, peer), peer);
    send->lending = lending;
    return flow_submit(collective_flows(call), send);
}

static flow *begin_fold(collective *call, size_t count, bool partial_in, bool partial_out) {
    fold how = {call->reducer, call->request.group->size, partial_in, partial_out};
    flow *folding = flow_begin(collective_flows(call), count, fold_in_size(&how));
    folding->out_size = fold_out_size(&how);
    folding->fold = how;
    return folding;
}

static void add_input(covey_group *group, flow *folding, lane which, int rank, const char *own) {
    if (rank == group->rank)
        flow_from_memory(folding, own);
    else
        flow_from_pipe(folding, group_reader(group, which, rank), rank);
}

static void submit_result(flow_set *set, flow *folding, char *out, bool to_all) {
    if (to_all) add_spread_sinks(set->group, folding, set->group->rank);
    folding->out = out;
    flow_submit(set, folding);
}

void flow_fold(collective *call, lane which, int inputs, const char *own, size_t count, char *out,
               const flow *gate, bool to_all) {
    flow *folding = begin_fold(call, count, false, false);
    folding->fold.ranks = inputs;
    folding->gate = gate;
    for (int rank = 0; rank < inputs; rank++)
        add_input(call->request.group, folding, which, rank, own);
    submit_result(collective_flows(call), folding, out, to_all);
}

void flow_contribute_by_host(collective *call, int owner, const char *own, size_t count) {
    covey_group *group = call->request.group;
    flow_set *set = collective_flows(call);
    const int *neighbours = topology_ranks(&group->topology, group->topology.host_of[group->rank]);
    if (group->rank != neighbours[0]) {
        flow_send(set, neighbours[0], own, count, call->reducer->size, LEND_READABLE);
        return;
    }
    flow *folding = begin_fold(call, count, false, true);
    for (int i = 0; i < group->mesh.size; i++)
        add_input(group, folding, LANE_COLLECTIVE, neighbours[i], own);
    flow_to_pipe(folding, group_writer(group, LANE_COLLECTIVE, owner), owner);
    flow_submit(set, folding);
}

void flow_fold_hosts(collective *call, size_t count, char *out, bool to_all) {
    covey_group *group = call->request.group;
    flow *folding = begin_fold(call, count, true, false);
    for (int host = 0; host < group->topology.hosts; host++) {
        int leader = topology_ranks(&group->topology, host)[0];
        flow_from_pipe(folding, group_reader(group, LANE_COLLECTIVE, leader), leader);
    }
    submit_result(collective_flows(call), folding, out, to_all);
}
