#include "comm/matcher.h"

#include "comm/inspection.h"
#include "comm/piece.h"
#include "comm/remote.h"
#include <stdlib.h>
#include <string.h>

enum {
    EAGER_BYTES = 64 << 10,
    RELIEF_BYTES = 32 << 20, /* of early messages that no receive forced this rank to take */
    RELIEF_LOOKS = 4096      /* in vain, after which a relief ends */
};

/* A label is a tag, a kind and an offer's number. */
typedef enum label_kind { WHOLE, OFFER, BLOCKING_OFFER, ACCEPTANCE } label_kind;

static uint64_t label_of(label_kind kind, int tag, uint32_t number) {
    return (uint32_t)tag | (uint64_t)kind << 32 | (uint64_t)number << 34;
}
static label_kind kind_of(uint64_t label) { return label >> 32 & 3; }
static uint32_t number_of(uint64_t label) { return (uint32_t)(label >> 34); }

typedef struct transit_list {
    transit *first, *last;
} transit_list;

typedef struct bulk {
    flow_set set;
    flow flow;
    flow_end ends[2];
} bulk;

typedef struct channel {
    transit_list outbox;  /* wait for room in the pipe */
    transit_list offered; /* sends that wait for an acceptance */
    transit_list posted;  /* receives that name this peer */
    transit_list early;
    transit *arriving; /* has had some of its fragments */
    uint32_t offers;
    bool listed; /* in `busy` */
} channel;

struct matcher {
    engine engine;
    transit_list wild;    /* receives from any source */
    transit_list flowing; /* in LANE_BULK */
    uint64_t next_order;
    size_t early_count, early_bytes;
    int relief_looks, next_source;
    int *busy, busy_count; /* the peers that something waits for */
    channel channels[];
};

static void append(transit_list *list, transit *added) {
    added->next = NULL;
    *(list->first ? &list->last->next : &list->first) = added;
    list->last = added;
}

/* An item of a list and the one before it. `item` is NULL past the end. */
typedef struct place {
    transit_list *list;
    transit *before, *item;
} place;

static place front_of(transit_list *list) { return (place){list, NULL, list->first}; }
static place after(place at) { return (place){at.list, at.item, at.item->next}; }

static transit *take_out(place at) {
    *(at.before ? &at.before->next : &at.list->first) = at.item->next;
    if (at.list->last == at.item) at.list->last = at.before;
    return at.item;
}

static place find_tag(transit_list *list, int tag) {
    place at = front_of(list);
    while (at.item && tag != COVEY_ANY_TAG && at.item->about.tag != COVEY_ANY_TAG &&
           at.item->about.tag != tag)
        at = after(at);
    return at;
}

static place earlier(place a, place b) {
    return !b.item || (a.item && a.item->order < b.item->order) ? a : b;
}

static void attend(matcher *self, int peer) {
    if (!self->channels[peer].listed) self->busy[self->busy_count++] = peer;
    self->channels[peer].listed = true;
    engine_wake(&self->engine);
}

static void *allocate(covey_group *group, size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory)
        family_fail(group->family, COVEY_ERR_MEMORY, "rank %d is out of memory",
                    group_label(group, group->rank));
    return memory;
}

static bool is_early(const transit *self) { return self->request.kind == OPERATION_NONE; }

static void free_early(matcher *self, transit *early) {
    self->early_bytes -= sizeof *early + (early->data ? early->about.bytes : 0);
    free(early);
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
                            .detached = kind_of(moving->label) == OFFER,
                            .flows = &state->flow,
                            .ends = state->ends};
    flow *made = flow_begin(&state->set, moving->about.bytes, 1);
    if (moving->request.kind == OPERATION_SEND) {
        flow_from_memory(made, moving->data);
        flow_to_pipe(made, group_writer(group, LANE_BULK, peer), peer);
        made->lending = LEND_ANY;
    } else {
        flow_from_pipe(made, group_reader(group, LANE_BULK, peer), peer);
        made->out = moving->data;
        state->set.output_bytes = moving->about.bytes;
    }
    flow_submit(&state->set, made);
    append(&self->flowing, moving);
    engine_wake(&self->engine);
}

static bool advance_flows(matcher *self) {
    bool moved = false;
    for (place at = front_of(&self->flowing); at.item;) {
        transit *moving = at.item;
        moved |= flows_advance(&moving->bulk->set);
        if (moving->bulk->set.unfinished) {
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
    return piece_push(group_writer(self->engine.group, LANE_MESSAGE, peer), head->label, total,
                      rest, &head->left);
}

static void after_posting(matcher *self, transit *posted) {
    if (kind_of(posted->label) == WHOLE) {
        finish(self, posted);
    } else if (kind_of(posted->label) == ACCEPTANCE) {
        begin_flow(self, posted);
    } else {
        append(&self->channels[posted->about.source].offered, posted);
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
    const pipe_writer *writer = group_writer(self->engine.group, LANE_MESSAGE, peer);
    uint32_t posted = writer->posted;
    while (outbox->first && post(self, outbox->first))
        after_posting(self, take_out(front_of(outbox)));
    return writer->posted != posted;
}

void matcher_send(matcher *self, transit *send, bool blocking) {
    int peer = send->about.source;
    /* Nobody else could receive what a rank sends itself while it blocks. */
    if (send->about.bytes <= EAGER_BYTES || (blocking && peer == self->engine.group->rank)) {
        send->label = label_of(WHOLE, send->about.tag, 0);
        send->left = send->about.bytes;
    } else if ((send->bulk = allocate(self->engine.group, sizeof(bulk)))) {
        send->label = label_of(blocking ? BLOCKING_OFFER : OFFER, send->about.tag,
                               self->channels[peer].offers++);
    } else {
        request_complete(&send->request, COVEY_ERR_MEMORY);
        return;
    }
    post_in_turn(self, send);
}

/* Gives a receive its message's envelope. On failure the family has failed and nothing changed. */
static bool match(matcher *self, transit *receive, covey_envelope about, bool needs_flow) {
    covey_group *group = self->engine.group;
    if (about.bytes > receive->about.bytes) {
        family_fail(group->family, COVEY_ERR_MISMATCH,
                    "rank %d sends %zu bytes with tag %d, but rank %d's receive has room for %zu",
                    group_label(group, about.source), about.bytes, about.tag,
                    group_label(group, group->rank), receive->about.bytes);
        return false;
    }
    if (needs_flow && !(receive->bulk = allocate(group, sizeof(bulk)))) return false;
    receive->about = about;
    receive->request.forsaken = false;
    return true;
}

static void accept_offer(matcher *self, transit *receive, uint64_t offer) {
    receive->label = label_of(ACCEPTANCE, 0, number_of(offer));
    post_in_turn(self, receive);
}

/* With `holds_bytes`, it has room for them. */
static transit *create_early(matcher *self, covey_envelope about, uint64_t label,
                             bool holds_bytes) {
    size_t bytes = sizeof(transit) + (holds_bytes ? about.bytes : 0);
    transit *made = allocate(self->engine.group, bytes);
    if (!made) return NULL;
    *made = (transit){.about = about,
                      .data = holds_bytes ? (char *)(made + 1) : NULL,
                      .label = label,
                      .order = self->next_order++};
    self->early_bytes += bytes;
    return made;
}

static void take_acceptance(matcher *self, channel *way, uint64_t label) {
    place at = front_of(&way->offered);
    while (at.item && number_of(at.item->label) != number_of(label)) at = after(at);
    if (at.item) begin_flow(self, take_out(at));
}

/* Finds the transit for a new message. NULL leaves the message in its pipe. */
static transit *place_message(matcher *self, covey_envelope about, uint64_t label) {
    channel *way = &self->channels[about.source];
    bool whole = kind_of(label) == WHOLE;
    place at = earlier(find_tag(&way->posted, about.tag), find_tag(&self->wild, about.tag));
    if (!at.item) {
        transit *early = create_early(self, about, label, whole);
        if (early) append(&way->early, early);
        self->early_count += early != NULL;
        return early;
    }
    if (at.item->request.kind == OPERATION_PROBE) {
        at.item->about = about;
        conclude(take_out(at));
        return NULL;
    }
    if (!match(self, at.item, about, !whole)) return NULL;
    take_out(at);
    if (!whole) accept_offer(self, at.item, label);
    return at.item;
}

static bool read_fragment(matcher *self, int peer, pipe_reader *reader, const fragment *slot) {
    channel *way = &self->channels[peer];
    uint64_t label = slot->label;
    transit *target = way->arriving;
    if (kind_of(label) == ACCEPTANCE) {
        take_acceptance(self, way, label);
    } else if (!target) {
        target =
            place_message(self, (covey_envelope){peer, (int)(uint32_t)label, slot->total}, label);
        if (!target) return false;
    }
    if (kind_of(label) != WHOLE) {
        pipe_consume(reader, slot, 0);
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

/* A peer whose pipe is full may be stuck for the same reason, so it is relieved at once. */
static bool should_read(const matcher *self, const channel *way, int peer) {
    if (self->wild.first || is_awaited(way)) return true;
    if (way->outbox.first && peer == self->engine.group->rank) return true;
    return (way->outbox.first || self->relief_looks) && self->early_bytes < RELIEF_BYTES;
}

static bool read_from(matcher *self, int peer) {
    const channel *way = &self->channels[peer];
    if (!should_read(self, way, peer)) return false;
    pipe_reader *reader = group_reader(self->engine.group, LANE_MESSAGE, peer);
    bool moved = false;
    for (const fragment *slot; (slot = pipe_peek(reader));) {
        if (!read_fragment(self, peer, reader, slot))
            return !node_failed(self->engine.group->family->node);
        moved = true;
        if (!should_read(self, way, peer)) break;
    }
    if (way->arriving) attend(self, peer);
    return moved;
}

/* Starts after the last peer that had something, so that none is starved. */
static bool read_from_all(matcher *self) {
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

static bool advance(engine *base) {
    matcher *self = (matcher *)base;
    bool moved = read_from_all(self);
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

static place find_early(matcher *self, covey_envelope wanted) {
    if (wanted.source != COVEY_ANY_SOURCE)
        return find_tag(&self->channels[wanted.source].early, wanted.tag);
    place best = {0};
    for (int peer = 0; self->early_count && peer < self->engine.group->size; peer++)
        best = earlier(best, find_tag(&self->channels[peer].early, wanted.tag));
    return best;
}

static void receive_early(matcher *self, transit *receive, place at) {
    transit *early = at.item, *holder = early->data ? early : early->holder;
    if (!match(self, receive, early->about, !holder)) {
        request_complete(&receive->request, COVEY_ERR_MISMATCH);
        return;
    }
    take_out(at);
    self->early_count--;
    if (!holder) accept_offer(self, receive, early->label);
    if (holder != early) free_early(self, early);
    if (!holder) return;
    holder->heir = receive;
    if (holder->request.done) finish(self, holder);
}

void matcher_receive(matcher *self, transit *receive) {
    place at = find_early(self, receive->about);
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

bool matcher_withdraw(matcher *self, transit *receive) {
    int source = receive->about.source;
    place at = front_of(source == COVEY_ANY_SOURCE ? &self->wild : &self->channels[source].posted);
    while (at.item && at.item != receive) at = after(at);
    if (!at.item) return false;
    request_complete(&take_out(at)->request, COVEY_OK);
    return true;
}

static void accept_early(matcher *self, transit *early) {
    transit *holder = create_early(self, early->about, early->label, true);
    if (!holder) return;
    early->holder = holder;
    holder->bulk = allocate(self->engine.group, sizeof(bulk));
    if (holder->bulk) accept_offer(self, holder, early->label);
}

/* Two ranks that block on offers to each other never go on by themselves, so no budget applies. */
static void accept_early_offers(matcher *self, int peer, bool within_budget) {
    const channel *way = &self->channels[peer];
    bool blocks = way->offered.first && kind_of(way->offered.last->label) == BLOCKING_OFFER;
    for (transit *early = way->early.first; (blocks || within_budget) && early; early = early->next)
        if (!early->data && !early->holder &&
            ((blocks && kind_of(early->label) == BLOCKING_OFFER) ||
             (within_budget && self->early_bytes + early->about.bytes <= RELIEF_BYTES)))
            accept_early(self, early);
}

static _Atomic bool *door_of(const covey_group *group, int peer) {
    return &group->mesh.header->members[group->topology.local_index[peer]].knocked;
}

/* Spares a receiver a look into every pipe, which would make all their pages resident. */
static void knock(covey_group *group, int peer) {
    if (group_is_local(group, peer))
        atomic_store(door_of(group, peer), true);
    else
        remote_knock(group->remote, peer);
}

/* A rank on another host cannot knock, so whatever it has sent in vain stands for that. */
static bool has_knock(covey_group *group) {
    const matcher *self = (const matcher *)group->messages;
    for (int peer = 0; group->remote && peer < group->size; peer++)
        if (remote_has_link_from(group->remote, LANE_MESSAGE, peer) &&
            ((self && self->channels[peer].early.first) ||
             pipe_peek(group_reader(group, LANE_MESSAGE, peer))))
            return true;
    return atomic_exchange(door_of(group, group->rank), false);
}

/* Whether a peer has left and all that it sent has been read. Fails the family if it died. */
static bool has_said_all(matcher *self, inspection *found, int peer) {
    covey_group *group = self->engine.group;
    const pipe_reader *reader = group_reader(group, LANE_MESSAGE, peer);
    presence state = peer == group->rank ? RANK_LEFT : group_presence(group, peer);
    if (state == RANK_DIED) inspect_reader(found, group, peer, reader);
    if (state == RANK_PRESENT) rank_list_add(&found->late, group_label(group, peer));
    return state == RANK_LEFT && !pipe_peek(reader) && !self->channels[peer].outbox.first;
}

/* A receive that nothing can match is no failure yet, since it may be cancelled. */
static void forsake(transit_list *receives, int label, bool own) {
    for (transit *each = receives->first; each; each = each->next) {
        each->request.forsaken = true;
        each->request.awaits_itself = own;
        each->request.awaited = label;
    }
}

static void inspect(engine *base, inspection *found) {
    matcher *self = (matcher *)base;
    covey_group *group = base->group;
    found->collective = false;
    for (int at = 0; at < self->busy_count; at++) {
        int peer = self->busy[at];
        channel *way = &self->channels[peer];
        found->activity = "a send";
        if (way->outbox.first || way->offered.first) knock(group, peer);
        if (way->outbox.first)
            inspect_writer(found, group, peer, group_writer(group, LANE_MESSAGE, peer));
        if (!way->offered.first) found->activity = "a receive";
        if (way->offered.first || way->arriving)
            inspect_reader(found, group, peer, group_reader(group, LANE_MESSAGE, peer));
        if (way->posted.first && has_said_all(self, found, peer))
            forsake(&way->posted, group_label(group, peer), peer == group->rank);
        accept_early_offers(self, peer, false);
    }
    found->activity = "a receive";
    bool all_said = true;
    for (int peer = 0; self->wild.first && peer < group->size; peer++)
        all_said &= has_said_all(self, found, peer);
    if (all_said) forsake(&self->wild, COVEY_ANY_SOURCE, group->size == 1);
    found->activity = "a large message";
    for (transit *each = self->flowing.first; each; each = each->next)
        flows_inspect(&each->bulk->set, found);
}

static void fail_transit(matcher *self, transit *failed, covey_status why) {
    free(failed->bulk);
    failed->bulk = NULL;
    request_complete(&failed->request, why);
    if (!failed->heir) return;
    request_complete(&failed->heir->request, why);
    free_early(self, failed);
}

static void fail_all(matcher *self, transit_list *list, covey_status why) {
    while (list->first) fail_transit(self, take_out(front_of(list)), why);
}

static void abandon(engine *base, covey_status why) {
    matcher *self = (matcher *)base;
    fail_all(self, &self->wild, why);
    fail_all(self, &self->flowing, why);
    while (self->busy_count > 0) {
        channel *way = &self->channels[self->busy[--self->busy_count]];
        fail_all(self, &way->outbox, why);
        fail_all(self, &way->offered, why);
        fail_all(self, &way->posted, why);
        if (way->arriving) fail_transit(self, way->arriving, why);
        way->arriving = NULL;
        way->listed = false;
    }
    engine_rest(base);
}

static bool is_callers(const transit *self) { return !is_early(self) || self->heir; }

static bool has_callers(const transit_list *list) {
    const transit *each = list->first;
    while (each && !is_callers(each)) each = each->next;
    return each;
}

static void close_matcher(engine *base) {
    matcher *self = (matcher *)base;
    covey_group *group = base->group;
    bool pending = self->wild.first || has_callers(&self->flowing);
    for (const channel *way = self->channels; way != self->channels + group->size; way++)
        pending |= way->posted.first || way->offered.first || has_callers(&way->outbox) ||
                   (way->arriving && is_callers(way->arriving));
    if (pending)
        group_refuse(group, COVEY_ERR_ARGUMENT, "it left with a send or a receive still pending");
    abandon(base, COVEY_ERR_ARGUMENT);
    for (channel *way = self->channels; way != self->channels + group->size; way++)
        while (way->early.first) {
            transit *early = take_out(front_of(&way->early));
            free(early->holder);
            free(early);
        }
    group->messages = NULL;
    free(self);
}

static const engine_class matcher_class = {advance, inspect, abandon, close_matcher};

matcher *matcher_of(covey_group *group) {
    if (group->messages) return (matcher *)group->messages;
    size_t ranks = (size_t)group->size;
    matcher *made = allocate(group, sizeof *made + ranks * (sizeof(channel) + sizeof(int)));
    if (!made) return NULL;
    *made = (matcher){.engine = {.class = &matcher_class, .group = group},
                      .busy = (int *)(made->channels + ranks)};
    memset(made->channels, 0, ranks * sizeof(channel));
    group_attach(&made->engine);
    group->messages = &made->engine;
    return made;
}

void matcher_relieve(covey_group *group) {
    if (group->messages && group->messages->class != &matcher_class) return; /* a mailbox's */
    matcher *self = has_knock(group) ? matcher_of(group) : NULL;
    if (!self) return;
    self->relief_looks = RELIEF_LOOKS;
    engine_wake(&self->engine);
    read_from_all(self);
    for (int peer = 0; peer < group->size; peer++) accept_early_offers(self, peer, true);
}
