/* A message of one fragment needs no flow if its pipe is ready. Setting up a flow takes about as
 * long as the transfer, so each route tries these first. They return false having done nothing, and
 * leave all that is unusual, mismatches included, to the flow. */
#ifndef COVEY_COMM_SHORTCUT_H
#define COVEY_COMM_SHORTCUT_H

#include "comm/stall.h"
#include "node/staging.h"

HOT_INLINE bool shortcut_send(flow_set *set, pipe_writer *writer, const char *data, size_t bytes) {
    if (bytes > SMALLEST_FRAGMENT || bytes > pipe_capacity(writer) ||
        writer->turns.drawn != writer->turns.served)
        return false;
    char *room = pipe_reserve(writer, bytes);
    if (!room) return false;
    stage_bytes(room, data, bytes);
    pipe_post(writer, bytes, set->label, bytes);
    if (!set->both_ways && bytes < CHOSEN_COPY_BYTES) pipe_claim_next(writer, bytes);
    return true;
}

/* With no flow unfinished, every pipe's turn has come and nothing starves while this waits. */
HOT_INLINE bool shortcut_applies(const flow_set *set, size_t bytes) {
    return bytes <= SMALLEST_FRAGMENT && set->unfinished == 0;
}

/* The whole message, or NULL. Follow with pipe_skip. */
HOT_INLINE const char *shortcut_arrival(flow_set *set, const pipe_reader *reader, size_t bytes) {
    const fragment *slot = pipe_peek(reader);
    if (!slot && set->may_wait) slot = stall_briefly(set->group, reader);
    if (!slot || slot->label != set->label || slot->total != bytes || slot->bytes != bytes ||
        fragment_is_lent(slot))
        return NULL;
    return pipe_data(reader, slot);
}

HOT_INLINE bool shortcut_receive(flow_set *set, pipe_reader *reader, char *out, size_t bytes) {
    const char *data = shortcut_applies(set, bytes) ? shortcut_arrival(set, reader, bytes) : NULL;
    if (!data) return false;
    deliver_bytes(out, data, bytes, false);
    pipe_skip(reader);
    return true;
}

#endif
