/* A group's other ranks, wherever they are: the pipes to them, their calls, and whether they live.
 * Only here does the core tell a peer of this host from one elsewhere. */
#ifndef COVEY_CORE_PEERS_H
#define COVEY_CORE_PEERS_H

#include "core/group.h"

SLOW_PATH void peer_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer);
SLOW_PATH void peer_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader);

/* In LANE_SPREAD, a rank writes to the others of its host by naming itself. */
HOT_INLINE pipe_writer *peer_writer(covey_group *group, lane which, int peer) {
    pipe_writer *writer = &group->writers[(size_t)which * (size_t)group->size + (size_t)peer];
    if (!writer->slots) peer_open_writer(group, which, peer, writer);
    return writer;
}

HOT_INLINE pipe_reader *peer_reader(covey_group *group, lane which, int peer) {
    pipe_reader *reader = &group->readers[(size_t)which * (size_t)group->size + (size_t)peer];
    if (!reader->slots) peer_open_reader(group, which, peer, reader);
    return reader;
}

/* For a look at every peer, which should not make a link to each. NULL for one on another host that
 * has never written in that lane. */
HOT_INLINE pipe_reader *peer_reader_if_used(covey_group *group, lane which, int peer) {
    bool is_unused = group->remote && !group_is_local(group, peer) &&
                     !group->family->other_hosts->has_written(group, which, peer);
    return is_unused ? NULL : peer_reader(group, which, peer);
}

typedef enum presence { RANK_PRESENT, RANK_LEFT, RANK_DIED } presence;
presence peer_presence(const covey_group *group, int peer);

const call_log *peer_log(covey_group *group, int peer);

/* For an inspection that finds this rank waiting for the peer. Returns a time since which the peer
 * has been asked for its log and its receipts. */
double peer_refresh(covey_group *group, int peer);

/* For a family about to fail: brings the log of one peer, or of ALL_PEERS, up to date. */
void peer_consult(covey_group *group, int peer);

/* When the peer's long wait began, by its own clock; INFINITY if it is in none. */
double peer_waits_since(const covey_group *group, int peer);

/* A sender of tagged messages that is stuck on a peer knocks. That spares the peer a look into
 * every pipe, which would make all their pages resident. */
void peer_knock(covey_group *group, int peer);

/* Whether a peer has knocked since the last call. */
bool peers_have_knocked(covey_group *group);

/* Whether the peer, or any of ALL_PEERS, has no way to knock, and has ever sent a tagged message.
 */
bool peer_is_unheard(const covey_group *group, int peer);

#endif
