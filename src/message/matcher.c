#include "message/matcher_state.h"

#include "core/piece.h"
#include "core/stall.h"
#include <stdlib.h>
#include <string.h>

static cursor find_tag(transit_list *list, int tag) {
    cursor at = front_of(list);
    while (at.item && tag != COVEY_ANY_TAG && at.item->about.tag != COVEY_ANY_TAG &&
           at.item->about.tag != tag)
        at = after(at);
    return at;
}

static cursor earlier(cursor a, cursor b) {
    return !b.item || (a.item && a.item->order < b.item->order) ? a : b;
}

static void attend(matcher *self, int peer) {
    if (!self->channels[peer].listed) self->busy[self->busy_count++] = peer;
    self->channels[peer].listed = true;
    engine_wake(&self->engine);
}

static void conclude(transit *self) {
    if (self->report) *self->report = self->about;
    if (self->request.kind == OPERATION_RECEIVE)
        self->request.family->ledger.operations[OPERATION_RECEIVE].bytes += self->about.bytes;
    request_complete(&self->request, COVEY_OK);
}

/* For a transit that has moved its last byte and is in no list but `early`. */
static void finish(matcher *self, transit *moved) {
    conclude(moved);
    if (!moved->heir) return;
    if (moved->about.bytes) memcpy(moved->heir->data, moved->data, moved->about.bytes);
    conclude(moved->heir);
    free_early(self, moved);
}

static void begin_flow(matcher *self, transit *moving) {
    covey_group *group = self->engine.group;
    int peer = moving->about.source;
    bulk *state = moving->bulk;
    state->set = (flow_set){.group = group,
                            .detached = kind_of(moving->stamp) == OFFER,
                            .may_be_dropped = is_early(moving),
                            .first = &state->flow,
                            .end = &state->flow};
    flow *made = &state->flow;
    *made = (flow){.count = moving->about.bytes, .in_size = 1, .out_size = 1, .ends = state->ends};
    if (moving->request.kind == OPERATION_SEND) {
        flow_from_memory(made, moving->data);
        flow_to_pipe(made, peer_writer(group, LANE_BULK, peer), peer);
        made->lending = LEND_ANY;
    } else {
        flow_from_pipe(made, peer_reader(group, LANE_BULK, peer), peer);
        made->out = moving->data;
        state->set.output_bytes = moving->about.bytes;
    }
    flow_submit(&state->set);
    append(&self->flowing, moving);
    engine_wake(&self->engine);
}

static bool advance_flows(matcher *self) {
    bool moved = false;
    for (cursor at = front_of(&self->flowing); at.item;) {
        transit *moving = at.item;
        moved |= flows_advance(&moving->bulk->set);
        if (!flows_are_finished(&moving->bulk->set)) {
            at = after(at);
            continue;
        }
        take_out(at);
        at.item = moving->next;
        free(moving->bulk);
        moving->bulk = NULL;
        finish(self, moving);
        moved = true;
    }
    return moved;
}

/* Posts what fits, and returns whether that was all. */
static bool post(matcher *self, transit *head) {
    int peer = head->about.source;
    size_t total = head->about.bytes;
    const char *rest = head->left ? head->data + (total - head->left) : NULL;
    return piece_push(peer_writer(self->engine.group, LANE_MESSAGE, peer), head->stamp, total, rest,
                      &head->left);
}

static void after_posting(matcher *self, transit *posted) {
    channel *way = &self->channels[posted->about.source];
    if (way->blocking == posted) way->blocking = NULL;
    if (kind_of(posted->stamp) == WHOLE) {
        finish(self, posted);
    } else if (kind_of(posted->stamp) == ACCEPTANCE) {
        begin_flow(self, posted);
    } else {
        append(&way->offered, posted);
        attend(self, posted->about.source);
    }
}

static void post_in_turn(matcher *self, transit *added) {
    transit_list *outbox = &self->channels[added->about.source].outbox;
    if (!outbox->first && post(self, added)) {
        after_posting(self, added);
    } else {
        append(outbox, added);
        attend(self, added->about.source);
    }
}

static bool push_outbox(matcher *self, int peer) {
    transit_list *outbox = &self->channels[peer].outbox;
    if (!outbox->first) return false;
    const pipe_writer *writer = peer_writer(self->engine.group, LANE_MESSAGE, peer);
    uint32_t posted = writer->posted;
    while (outbox->first && post(self, outbox->first))
        after_posting(self, take_out(front_of(outbox)));
    return writer->posted != posted;
}

void matcher_send(matcher *self, transit *send, bool blocking) {
    int peer = send->about.source;
    /* Nobody else could receive what a rank sends itself while it blocks. */
    if (send->about.bytes <= EAGER_BYTES || (blocking && peer == self->engine.group->rank)) {
        send->stamp = stamp_of(WHOLE, send->about.tag, 0);
        send->left = send->about.bytes;
    } else if ((send->bulk = allocate(self->engine.group, sizeof(bulk)))) {
        send->stamp = stamp_of(blocking ? BLOCKING_OFFER : OFFER, send->about.tag,
                               self->channels[peer].offers++);
    } else {
        request_complete(&send->request, COVEY_ERR_MEMORY);
        return;
    }
    if (blocking) self->channels[peer].blocking = send;
    post_in_turn(self, send);
}

/* Gives a receive its message's envelope. On failure the family has failed and nothing changed. */
static bool match(matcher *self, transit *receive, covey_envelope about, bool needs_flow) {
    covey_group *group = self->engine.group;
    if (about.bytes > receive->about.bytes) {
        family_fail(group->family, COVEY_ERR_MISMATCH,
                    "rank %d sends %zu bytes with tag %d, but rank %d's receive has room for %zu",
                    group_job_rank(group, about.source), about.bytes, about.tag,
                    group_job_rank(group, group->rank), receive->about.bytes);
        return false;
    }
    if (needs_flow && !(receive->bulk = allocate(group, sizeof(bulk)))) return false;
    receive->about = about;
    receive->request.forsaken = false;
    return true;
}

void matcher_accept(matcher *self, transit *receive, uint64_t offer) {
    receive->stamp = stamp_of(ACCEPTANCE, 0, number_of(offer));
    post_in_turn(self, receive);
}

transit *matcher_create_early(matcher *self, covey_envelope about, uint64_t stamp,
                              bool holds_bytes) {
    size_t bytes = sizeof(transit) + (holds_bytes ? about.bytes : 0);
    transit *made = allocate(self->engine.group, bytes);
    if (!made) return NULL;
    *made = (transit){.about = about,
                      .data = holds_bytes ? (char *)(made + 1) : NULL,
                      .stamp = stamp,
                      .order = self->next_order++};
    self->early_bytes += bytes;
    return made;
}

static void take_acceptance(matcher *self, channel *way, uint64_t stamp) {
    cursor at = front_of(&way->offered);
    while (at.item && number_of(at.item->stamp) != number_of(stamp)) at = after(at);
    if (at.item) begin_flow(self, take_out(at));
}

/* Finds the transit for a new message. NULL leaves the message in its pipe. */
static transit *place_message(matcher *self, covey_envelope about, uint64_t stamp) {
    channel *way = &self->channels[about.source];
    bool whole = kind_of(stamp) == WHOLE;
    cursor at = earlier(find_tag(&way->posted, about.tag), find_tag(&self->wild, about.tag));
    if (at.item && at.item->request.kind == OPERATION_PROBE) {
        at.item->about = about;
        conclude(take_out(at));
        if (at.list != &self->wild) return NULL;
        /* Left in its pipe, it could lose the next any-source receive to another sender's. */
        at.item = NULL;
    }
    if (!at.item) {
        transit *early = matcher_create_early(self, about, stamp, whole);
        if (early) append(&way->early, early);
        self->early_count += early != NULL;
        return early;
    }
    if (!match(self, at.item, about, !whole)) return NULL;
    take_out(at);
    if (!whole) matcher_accept(self, at.item, stamp);
    return at.item;
}

static bool read_fragment(matcher *self, int peer, pipe_reader *reader, const fragment *slot) {
    channel *way = &self->channels[peer];
    uint64_t stamp = slot->stamp;
    transit *target = way->arriving;
    if (kind_of(stamp) == ACCEPTANCE) {
        take_acceptance(self, way, stamp);
    } else if (!target) {
        target = place_message(self, (covey_envelope){peer, tag_of(stamp), slot->total}, stamp);
        if (!target) return false;
    }
    if (kind_of(stamp) != WHOLE) {
        pipe_skip(reader);
        return true;
    }
    bool last = piece_take(reader, slot, target->data, &target->filled);
    way->arriving = last ? NULL : target;
    if (last) finish(self, target);
    return true;
}

static bool is_awaited(const channel *way) {
    return way->posted.first || way->offered.first || way->arriving;
}

/* A peer whose pipe is full may be stuck for the same reason, so it is relieved at once. If both
 * block in those sends, neither goes on by itself, so no budget applies. */
static bool should_read(const matcher *self, const channel *way, int peer) {
    if (self->wild.first || is_awaited(way)) return true;
    if (way->outbox.first && (way->blocking || peer == self->engine.group->rank)) return true;
    return (way->outbox.first || self->relief_looks) && self->early_bytes < RELIEF_BYTES;
}

static bool read_from(matcher *self, int peer) {
    const channel *way = &self->channels[peer];
    if (!should_read(self, way, peer)) return false;
    pipe_reader *reader = peer_reader_if_used(self->engine.group, LANE_MESSAGE, peer);
    if (!reader) return false;
    bool moved = false;
    for (const fragment *slot; (slot = pipe_peek(reader));) {
        if (!read_fragment(self, peer, reader, slot))
            return !family_has_failed(self->engine.group->family);
        moved = true;
        if (!should_read(self, way, peer)) break;
    }
    if (way->arriving) attend(self, peer);
    return moved;
}

/* Starts after the last peer that had something, so that none is starved. */
bool matcher_read_from_all(matcher *self) {
    int ranks = self->engine.group->size, peer = self->next_source;
    bool moved = false;
    for (int turn = 0; turn < ranks && (self->wild.first || self->relief_looks); turn++) {
        bool had_some = read_from(self, peer);
        peer = peer + 1 == ranks ? 0 : peer + 1;
        if (had_some) self->next_source = peer;
        moved |= had_some;
    }
    if (self->relief_looks) self->relief_looks = moved ? RELIEF_LOOKS : self->relief_looks - 1;
    return moved;
}

bool matcher_advance(engine *base) {
    matcher *self = (matcher *)base;
    bool moved = matcher_read_from_all(self);
    for (int at = self->busy_count - 1; at >= 0; at--) {
        int peer = self->busy[at];
        channel *way = &self->channels[peer];
        moved |= push_outbox(self, peer);
        moved |= read_from(self, peer);
        way->listed = way->outbox.first || is_awaited(way);
        if (!way->listed) self->busy[at] = self->busy[--self->busy_count];
    }
    moved |= advance_flows(self);
    if (!self->busy_count && !self->wild.first && !self->flowing.first && !self->relief_looks)
        engine_rest(base);
    return moved;
}

static cursor find_early(matcher *self, covey_envelope wanted) {
    if (wanted.source != COVEY_ANY_SOURCE)
        return find_tag(&self->channels[wanted.source].early, wanted.tag);
    cursor best = {0};
    for (int peer = 0; self->early_count && peer < self->engine.group->size; peer++)
        best = earlier(best, find_tag(&self->channels[peer].early, wanted.tag));
    return best;
}

static void receive_early(matcher *self, transit *receive, cursor at) {
    transit *early = at.item, *holder = early->data ? early : early->holder;
    if (!match(self, receive, early->about, !holder)) {
        request_complete(&receive->request, COVEY_ERR_MISMATCH);
        return;
    }
    take_out(at);
    self->early_count--;
    if (!holder) matcher_accept(self, receive, early->stamp);
    if (holder != early) free_early(self, early);
    if (!holder) return;
    holder->heir = receive;
    if (holder->request.done) finish(self, holder);
}

void matcher_receive(matcher *self, transit *receive) {
    cursor at = find_early(self, receive->about);
    int source = receive->about.source;
    receive->order = self->next_order++;
    if (at.item && receive->request.kind == OPERATION_PROBE) {
        receive->about = at.item->about;
        conclude(receive);
    } else if (at.item) {
        receive_early(self, receive, at);
    } else if (source == COVEY_ANY_SOURCE) {
        append(&self->wild, receive);
        engine_wake(&self->engine);
    } else {
        append(&self->channels[source].posted, receive);
        attend(self, source);
    }
}

bool matcher_send_quickly(matcher *self, const void *data, covey_envelope about) {
    pipe_writer *writer = peer_writer(self->engine.group, LANE_MESSAGE, about.source);
    size_t left = about.bytes;
    return left <= piece_step(writer, left) && left <= EAGER_BYTES &&
           piece_push(writer, stamp_of(WHOLE, about.tag, 0), left, data, &left);
}

bool matcher_receive_quickly(matcher *self, void *data, covey_envelope *about) {
    if (about->source == COVEY_ANY_SOURCE || self->channels[about->source].early.first)
        return false;
    pipe_reader *reader = peer_reader(self->engine.group, LANE_MESSAGE, about->source);
    const fragment *slot = pipe_peek(reader);
    if (!slot) slot = stall_briefly(self->engine.group, about->source, reader);
    if (!slot || kind_of(slot->stamp) != WHOLE || slot->size.bytes != slot->total ||
        slot->total > about->bytes ||
        (about->tag != COVEY_ANY_TAG && about->tag != tag_of(slot->stamp)))
        return false;
    about->tag = tag_of(slot->stamp);
    about->bytes = 0;
    return piece_take(reader, slot, data, &about->bytes);
}

bool matcher_withdraw(matcher *self, transit *receive) {
    int source = receive->about.source;
    cursor at = front_of(source == COVEY_ANY_SOURCE ? &self->wild : &self->channels[source].posted);
    while (at.item && at.item != receive) at = after(at);
    if (!at.item) return false;
    request_complete(&take_out(at)->request, COVEY_OK);
    return true;
}
