/* A message of one fragment needs no flow if its pipe is ready. Setting up a flow takes about as
 * long as the transfer, so each route tries these first. They return false having done nothing, and
 * leave all that is unusual, mismatches included, to the flow. */
#ifndef COVEY_COLL_SHORTCUT_H
#define COVEY_COLL_SHORTCUT_H

#include "coll/blocks.h"
#include "core/stall.h"
#include "node/staging.h"

/* Room for the whole message, or NULL. Follow with shortcut_post. */
HOT_INLINE char *shortcut_room(flow_set *set, pipe_writer *writer, size_t bytes) {
    if (bytes > SMALLEST_FRAGMENT || bytes > pipe_capacity(writer) ||
        writer->turns.drawn != writer->turns.served)
        return NULL;
    char *room = pipe_reserve(writer, bytes);
    if (!room && set->may_wait && !set->unfinished && set->group->family->node->crowded) {
        stall_for_room(set->group, writer);
        room = pipe_reserve(writer, bytes);
    }
    return room;
}

HOT_INLINE void shortcut_post(flow_set *set, pipe_writer *writer, size_t bytes) {
    pipe_post(writer, bytes, set->stamp, bytes);
    if (!set->both_ways && bytes < CHOSEN_COPY_BYTES) pipe_claim_next(writer, bytes);
}

HOT_INLINE bool shortcut_send(flow_set *set, lane which, int peer, const char *data, size_t bytes) {
    pipe_writer *writer = group_writer(set->group, which, peer);
    char *room = shortcut_room(set, writer, bytes);
    if (!room) return false;
    stage_bytes(room, data, bytes);
    shortcut_post(set, writer, bytes);
    return true;
}

HOT_INLINE bool shortcut_spread(flow_set *set, const char *data, size_t bytes) {
    const covey_group *group = set->group;
    return group->topology.hosts == 1 && group->size > 1 &&
           shortcut_send(set, LANE_SPREAD, group->rank, data, bytes);
}

/* With no flow unfinished, every pipe's turn has come and nothing starves while this waits. */
HOT_INLINE bool shortcut_applies(const flow_set *set, size_t bytes) {
    return bytes <= SMALLEST_FRAGMENT && set->unfinished == 0;
}

/* The whole message, or NULL. Follow with pipe_skip. */
HOT_INLINE const char *shortcut_arrival(flow_set *set, int peer, const pipe_reader *reader,
                                        size_t bytes) {
    const fragment *slot = pipe_peek(reader);
    if (!slot && set->may_wait) slot = stall_briefly(set->group, peer, reader);
    if (!slot || slot->stamp != set->stamp || slot->total != bytes || slot->bytes != bytes ||
        fragment_is_lent(slot))
        return NULL;
    return pipe_data(reader, slot);
}

HOT_INLINE bool shortcut_receive(flow_set *set, lane which, int peer, char *out, size_t bytes) {
    pipe_reader *reader = group_reader(set->group, which, peer);
    const char *data =
        shortcut_applies(set, bytes) ? shortcut_arrival(set, peer, reader, bytes) : NULL;
    if (!data) return false;
    deliver_bytes(out, data, bytes, false);
    pipe_skip(reader);
    return true;
}

HOT_INLINE bool shortcut_fold(flow_set *set, const reducer *with, lane which, int inputs, span part,
                              char *out) {
    if (!shortcut_applies(set, part.bytes)) return false;
    covey_group *group = set->group;
    const char **in = group->fold_inputs;
    int own = group->rank;
    for (int rank = 0; rank < inputs; rank++) {
        in[rank] = rank == own
                       ? part.start
                       : shortcut_arrival(set, rank, group_reader(group, which, rank), part.bytes);
        if (rank != own && !in[rank]) return false;
    }
    if (part.count) {
        fold how = {with, inputs, false, false};
        if (fold_is_simple(&how, inputs))
            with->combine(out, in[0], in[1], part.count);
        else if (!flows_fold(set, &how, inputs, out, part.count))
            return false;
    }
    for (int rank = 0; rank < inputs; rank++)
        if (rank != own) pipe_skip(group_reader(group, which, rank));
    return true;
}

#endif
