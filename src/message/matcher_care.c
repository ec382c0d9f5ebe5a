/* A matcher's beginning and end, and what it does when a wait drags on or the family fails. */
#include "message/matcher_state.h"

#include "core/inspection.h"
#include "net/remote.h"
#include <string.h>

static void accept_early(matcher *self, transit *early) {
    transit *holder = matcher_create_early(self, early->about, early->stamp, true);
    if (!holder) return;
    early->holder = holder;
    holder->bulk = allocate(self->engine.group, sizeof(bulk));
    if (holder->bulk) matcher_accept(self, holder, early->stamp);
}

/* Two ranks that block on offers to each other never go on by themselves, so no budget applies. */
static void accept_early_offers(matcher *self, int peer, bool within_budget) {
    const channel *way = &self->channels[peer];
    bool blocks = way->offered.first && kind_of(way->offered.last->stamp) == BLOCKING_OFFER;
    for (transit *early = way->early.first; (blocks || within_budget) && early; early = early->next)
        if (!early->data && !early->holder &&
            ((blocks && kind_of(early->stamp) == BLOCKING_OFFER) ||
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
    if (state == RANK_PRESENT) rank_list_add(&found->late, group_job_rank(group, peer));
    return state == RANK_LEFT && !pipe_peek(reader) && !self->channels[peer].outbox.first;
}

/* A receive that nothing can match is no failure yet, since it may be cancelled. */
static void forsake(transit_list *receives, int job_rank, bool own) {
    for (transit *each = receives->first; each; each = each->next) {
        each->request.forsaken = true;
        each->request.awaits_itself = own;
        each->request.awaited = job_rank;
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
            forsake(&way->posted, group_job_rank(group, peer), peer == group->rank);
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

static const engine_class matcher_class = {matcher_advance, inspect, abandon, close_matcher};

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
    matcher_read_from_all(self);
    for (int peer = 0; peer < group->size; peer++) accept_early_offers(self, peer, true);
}
