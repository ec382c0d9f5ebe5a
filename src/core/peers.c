#include "core/peers.h"

#include "node/seats.h"
#include <math.h>

static const other_hosts *elsewhere(const covey_group *group, int peer) {
    return group_is_local(group, peer) ? NULL : group->family->other_hosts;
}

void peer_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer) {
    if (elsewhere(group, peer))
        elsewhere(group, peer)->open_writer(group, which, peer, writer);
    else
        mesh_open_writer(&group->mesh, which, group_hosts(group)->index_of[peer], writer);
}

void peer_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader) {
    if (elsewhere(group, peer))
        elsewhere(group, peer)->open_reader(group, which, peer, reader);
    else
        mesh_open_reader(&group->mesh, which, group_hosts(group)->index_of[peer], reader);
}

presence peer_presence(const covey_group *group, int peer) {
    /* The death of a rank on another host is for the transport to find. */
    if (elsewhere(group, peer))
        return elsewhere(group, peer)->has_left(group, peer) ? RANK_LEFT : RANK_PRESENT;
    /* In this order: a rank that leaves and then exits has not died. */
    bool lost = seat_is_lost(group->family->node, group->seats[group_hosts(group)->index_of[peer]]);
    if (atomic_load(&group_neighbour(group, peer)->left)) return RANK_LEFT;
    return lost ? RANK_DIED : RANK_PRESENT;
}

const call_log *peer_log(covey_group *group, int peer) {
    return elsewhere(group, peer) ? elsewhere(group, peer)->log(group, peer)
                                  : &group_neighbour(group, peer)->log;
}

double peer_refresh(covey_group *group, int peer) {
    return elsewhere(group, peer) ? elsewhere(group, peer)->refresh(group, peer) : INFINITY;
}

void peer_consult(covey_group *group, int peer) {
    if (peer == ALL_PEERS ? group->remote != NULL : elsewhere(group, peer) != NULL)
        group->family->other_hosts->consult(group, peer);
}

double peer_waits_since(const covey_group *group, int peer) {
    double began =
        elsewhere(group, peer)
            ? elsewhere(group, peer)->waits_since(group, peer)
            : group_neighbour(group->family->first, group->first_ranks[peer])->wait.began;
    return began > 0 && peer != group->rank ? began : INFINITY;
}

void peer_knock(covey_group *group, int peer) {
    if (!elsewhere(group, peer)) atomic_store(&group_neighbour(group, peer)->knocked, true);
}

bool peers_have_knocked(covey_group *group) {
    _Atomic bool *door = &group_neighbour(group, group->rank)->knocked;
    return atomic_load(door) && atomic_exchange(door, false);
}

bool peer_is_unheard(const covey_group *group, int peer) {
    return group->remote && group->family->other_hosts->has_written(group, LANE_MESSAGE, peer);
}
