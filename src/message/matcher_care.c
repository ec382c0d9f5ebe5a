/* A matcher's beginning and end, and what it does when a wait drags on or the family fails. */
#include "message/matcher_state.h"

#include "core/inspection.h"
#include <stdio.h>
#include <string.h>

static void accept_early(matcher *self, transit *early) {
    transit *holder = matcher_create_early(self, early->about, early->stamp, true);
    if (!holder) return;
    early->holder = holder;
    holder->bulk = allocate(self->engine.group, sizeof(bulk));
    if (holder->bulk) matcher_accept(self, holder, early->stamp);
}

/* Two ranks that block on offers to each other never go on by themselves, so no budget applies.
 * Returns whether it accepted any. */
static bool accept_early_offers(matcher *self, int peer, bool within_budget) {
    const channel *way = &self->channels[peer];
    bool blocks = way->offered.first && kind_of(way->offered.last->stamp) == BLOCKING_OFFER;
    size_t before = self->early_bytes;
    for (transit *early = way->early.first; (blocks || within_budget) && early; early = early->next)
        if (!early->data && !early->holder &&
            ((blocks && kind_of(early->stamp) == BLOCKING_OFFER) ||
             (within_budget && self->early_bytes + early->about.bytes <= RELIEF_BYTES)))
            accept_early(self, early);
    return self->early_bytes != before;
}

/* Of a rank that cannot knock, whatever it has sent in vain stands for that. */
static bool has_knock(covey_group *group) {
    const matcher *self = (const matcher *)group->messages;
    bool any_is_unheard = peer_is_unheard(group, ALL_PEERS);
    for (int peer = 0; any_is_unheard && peer < group->size; peer++)
        if (peer_is_unheard(group, peer) && ((self && self->channels[peer].early.first) ||
                                             pipe_peek(peer_reader(group, LANE_MESSAGE, peer))))
            return true;
    return peers_have_knocked(group);
}

/* Whether a peer has left and all that it sent has been read. Fails the family if it died. */
static bool has_said_all(matcher *self, inspection *found, int peer, bool among_others) {
    covey_group *group = self->engine.group;
    presence state = peer == group->rank ? RANK_LEFT : peer_presence(group, peer);
    if (state == RANK_PRESENT) {
        rank_list_add(&found->late, group_job_rank(group, peer));
        inspect_blocker(found, peer, among_others);
        return false;
    }
    const pipe_reader *reader = peer_reader(group, LANE_MESSAGE, peer);
    if (state == RANK_DIED) inspect_reader(found, peer, reader);
    return state == RANK_LEFT && !pipe_peek(reader) && !self->channels[peer].outbox.first;
}

/* A receive that nothing can match is no failure yet, since it may be cancelled. */
static void forsake(transit_list *receives, int absentee, bool own) {
    for (transit *each = receives->first; each; each = each->next) {
        each->request.forsaken = true;
        each->request.awaits_itself = own;
        each->request.absentee = absentee;
    }
}

static bool is_awaited(const transit *self) {
    return (self->heir ? self->heir : self)->request.is_awaited;
}

/* The one that the caller waits for, or else the first. */
static const transit *foremost(const transit *first) {
    const transit *each = first;
    while (each && !is_awaited(each)) each = each->next;
    return each ? each : first;
}

/* `unwanted` is a message that has come and matches no receive, which hints at a wrong tag. */
static void show(const matcher *self, inspection *found, const transit *shown,
                 const transit *unwanted) {
    operation kind = shown->request.kind ? shown->request.kind : OPERATION_RECEIVE;
    char tag[32] = "", hint[64] = "";
    if (shown->about.tag != COVEY_ANY_TAG)
        snprintf(tag, sizeof tag, " with tag %d", shown->about.tag);
    if (unwanted)
        snprintf(hint, sizeof hint, " (a message with tag %d has come)", unwanted->about.tag);
    inspect_work(found, self->engine.group, 0, is_awaited(shown), "a %s%s%s", operation_name(kind),
                 tag, hint);
    found->is_aside = !is_awaited(shown);
}

static void inspect_channel(matcher *self, inspection *found, int peer) {
    covey_group *group = found->group = self->engine.group;
    channel *way = &self->channels[peer];
    inspect_refresh(found, peer, false);
    if (way->outbox.first || way->offered.first) peer_knock(group, peer);
    if (way->outbox.first) {
        show(self, found, foremost(way->outbox.first), NULL);
        inspect_writer(found, peer, peer_writer(group, LANE_MESSAGE, peer), true);
    }
    if (way->offered.first || way->arriving) {
        show(self, found, way->offered.first ? foremost(way->offered.first) : way->arriving, NULL);
        if (way->arriving) found->is_aside = false;
        if (inspect_reader(found, peer, peer_reader(group, LANE_MESSAGE, peer)))
            inspect_blocker(found, peer, false);
    }
    if (way->posted.first) {
        show(self, found, foremost(way->posted.first), way->early.first);
        if (has_said_all(self, found, peer, false))
            forsake(&way->posted, group_job_rank(group, peer), peer == group->rank);
    }
    found->moved |= accept_early_offers(self, peer, false);
}

static void inspect(engine *base, inspection *found) {
    matcher *self = (matcher *)base;
    for (int at = 0; at < self->busy_count; at++) inspect_channel(self, found, self->busy[at]);
    if (self->wild.first) {
        show(self, found, foremost(self->wild.first), NULL);
        bool all_said = true;
        for (int peer = 0; peer < base->group->size; peer++) {
            if (has_said_all(self, found, peer, true)) continue;
            if (all_said) inspect_refresh(found, peer, false); /* one that stays is enough */
            all_said = false;
        }
        if (all_said) forsake(&self->wild, COVEY_ANY_SOURCE, base->group->size == 1);
    }
    for (transit *each = self->flowing.first; each; each = each->next) {
        show(self, found, each, NULL);
        found->is_aside = false; /* its end may free memory to relieve another sender with */
        flows_inspect(&each->bulk->set, false, found);
    }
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

static const engine_class matcher_class = {matcher_advance, inspect, abandon, close_matcher};

matcher *matcher_of(covey_group *group) {
    if (group->messages) return (matcher *)group->messages;
    size_t ranks = (size_t)group->size;
    matcher *made = calloc(1, sizeof *made + ranks * (sizeof(channel) + sizeof(int)));
    if (!made) return out_of_memory(group);
    *made = (matcher){.engine = {.class = &matcher_class, .group = group},
                      .busy = (int *)(made->channels + ranks)};
    group_attach(&made->engine);
    group->messages = &made->engine;
    return made;
}

bool matcher_relieve(covey_group *group) {
    if (group->messages && group->messages->class != &matcher_class) return false; /* a mailbox's */
    matcher *self = has_knock(group) ? matcher_of(group) : NULL;
    if (!self) return false;
    self->relief_looks = RELIEF_LOOKS;
    engine_wake(&self->engine);
    bool moved = matcher_read_from_all(self);
    for (int peer = 0; peer < group->size; peer++) moved |= accept_early_offers(self, peer, true);
    return moved;
}
