#include "net/network.h"

#include "core/deadlock.h"
#include "core/inspection.h"
#include "core/tuning.h"
#include "net/link.h"
#include "net/remote.h"
#include "node/seats.h"
#include <covey/system.h>
#include <math.h>
#include <sched.h>

/* MPI cannot wake a sleeper, so where the doorbell does not, naps bound how late a packet is seen.
 * They lengthen once a wait has lasted from one inspection to the next. */
#define SHORT_NAP_SECONDS 1e-4
#define LONG_NAP_SECONDS 2e-3

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static network *open_networks;

static family *family_of(const network *self) { return self->traffic.family; }

static void ask_about_wait(family *owner, int rank, const wait_question *question) {
    traffic_send(&owner->network->traffic, rank, &(packet_header){.kind = PACKET_WAIT_QUESTION},
                 question, sizeof *question, PACKET_CASUAL);
}

static void answer_about_wait(network *self, int asker, const wait_question *question) {
    if (!family_of(self)->first) return;
    const pair_count *pairs = self->traffic.pairs;
    wait_answer answer = deadlock_answer(family_of(self), question);
    for (int rank = 0; answer.report.serial != WAIT_NONE && rank < self->traffic.facts.size; rank++)
        if (pairs[rank].balance && deadlock_set_has(family_of(self), &question->members, rank))
            answer.balance += pairs[rank].balance;
    traffic_send(&self->traffic, asker, &(packet_header){.kind = PACKET_WAIT_ANSWER}, &answer,
                 sizeof answer, PACKET_CASUAL);
}

static void take_own_packet(network *self, const block *packet) {
    const void *body = body_of(packet);
    switch (header_of(packet)->kind) {
    case PACKET_WAIT_QUESTION: answer_about_wait(self, packet->transfer.peer, body); break;
    case PACKET_WAIT_ANSWER: deadlock_hear(family_of(self), packet->transfer.peer, body); break;
    default:
        self->failure_is_known = true;
        epoch_fail(family_of(self)->epoch, body);
        break;
    }
}

void network_note_ended(network *self, uint64_t id) {
    self->ended_ids[self->ended_count++ % REMEMBERED_ENDS] = id;
}

static bool has_ended(const network *self, uint64_t id) {
    for (unsigned i = 0; i < self->ended_count && i < REMEMBERED_ENDS; i++)
        if (self->ended_ids[i] == id) return true;
    return false;
}

static void deliver(network *self, block *packet) {
    if (header_of(packet)->kind >= PACKET_FAILURE) {
        take_own_packet(self, packet);
    } else if (remote_deliver(self, packet)) {
        return;
    } else if (!has_ended(self, header_of(packet)->group)) {
        block_list_append(&self->early, traffic_shrink(&self->traffic, packet));
        return;
    }
    traffic_recycle(&self->traffic, packet);
}

void network_deliver_early(network *self) {
    block *waiting = self->early;
    self->early = NULL;
    for (block *next; waiting; waiting = next) {
        next = waiting->next;
        deliver(self, waiting);
    }
}

static bool advance(engine *base) {
    network *self = (network *)base;
    bool moved = traffic_poll(&self->traffic);
    for (block *packet; self->traffic.arrived && (packet = traffic_take(&self->traffic));) {
        moved |= is_news(header_of(packet));
        if (moved) deadlock_forget(family_of(self)); /* before any question is answered */
        deliver(self, packet);
    }
    if (moved && self->inspections > 0) {
        self->inspections = 0;
        family_set_poll(family_of(self), SHORT_NAP_SECONDS);
    }
    return moved;
}

static bool nap(family *owner, double seconds) {
    return doorbell_nap(&owner->network->doorbell, seconds);
}

void network_wait(network *self, bool (*ready)(void *), void *context, double seconds) {
    double now = covey_seconds(), end = now + seconds, last_move = now;
    for (; self->traffic.transport && !ready(context) && now < end; now = covey_seconds()) {
        if (advance(&self->engine))
            last_move = now;
        else if (now - last_move < YIELD_SECONDS)
            sched_yield();
        else
            nap(family_of(self),
                now - last_move < INSPECTION_SECONDS ? SHORT_NAP_SECONDS : LONG_NAP_SECONDS);
    }
}

/* This waits for the receiver to be in some call, not for it to read its pipe, so two ranks that
 * flood each other cannot block each other here. */
static bool has_unsent(const family *owner) { return owner->network->traffic.unsent; }
static bool all_is_sent(void *self) { return !((network *)self)->traffic.unsent; }
static bool nothing_is_lent(void *self) { return ((network *)self)->traffic.lent_pieces == 0; }

static void announce_failure(network *self) {
    const family *owner = family_of(self);
    if (self->failure_is_known || !epoch_failed_here(owner->epoch)) return;
    self->failure_is_known = true;
    for (int rank = 0; rank < self->traffic.facts.size; rank++)
        if (!owner->first || !group_is_local(owner->first, rank))
            traffic_send(&self->traffic, rank, &(packet_header){.kind = PACKET_FAILURE},
                         epoch_failure(owner->epoch), sizeof(failure), PACKET_CONFIRMED);
    /* MPI may need this rank's calls to open its connections. */
    network_wait(self, all_is_sent, self, PARTING_SECONDS);
}

/* The peers have heard of the failure too, and refuse this rank's pieces in their next calls. */
static void give_up_within(network *self, double seconds) {
    if (!self->traffic.transport) return;
    self->traffic.module->refuse(self->traffic.transport);
    announce_failure(self);
    network_wait(self, nothing_is_lent, self, seconds);
}

static void give_up(family *owner) { give_up_within(owner->network, INFINITY); }

static void inspect(engine *base, inspection *found) {
    network *self = (network *)base;
    if (self->inspections++ == 1) family_set_poll(family_of(self), LONG_NAP_SECONDS);
    if (!self->traffic.unsent) return;
    rank_list_add(&found->late, self->traffic.unsent->transfer.peer);
    found->moved = true;
}

static void abandon(engine *base, covey_status why) { (void)base, (void)why; }

/* On one host covey needs no MPI, but the program's own messages may need calls to move. */
static covey_status keep_mpi_moving(void *context) {
    traffic *user = context;
    if (user->transport) traffic_poll(user);
    return COVEY_OK;
}

static bool all_have_left(void *self) {
    return family_has_failed(family_of(self)) || remotes_are_dismissed(self);
}

static bool has_finished(void *context) {
    traffic *user = &((network *)context)->traffic;
    bool done = false;
    return !traffic_check(user, user->module->finish(user->transport, &done)) || done;
}

static bool has_finished_or_failed(void *self) {
    return has_finished(self) || family_has_failed(family_of(self));
}

static void release(network *self) {
    pthread_mutex_lock(&open_lock);
    network **link = &open_networks;
    while (*link && *link != self) link = &(*link)->next_open;
    if (*link) *link = self->next_open;
    pthread_mutex_unlock(&open_lock);
    remotes_drop_links(self);
    traffic_release(&self->traffic);
}

/* Every farewell has been judged before a dismissal, so a mismatch found in one is announced in
 * time, and all ranks end with a failure or none does. */
static void end_network(family_part *part, family *owner) {
    (void)part;
    network *self = owner->network;
    bool waits = owner->other_hosts && !self->ends_at_once;
    if (waits) network_wait(self, all_have_left, self, INFINITY);
    if (owner->other_hosts && family_has_failed(owner)) give_up(owner);
    if (waits) {
        network_wait(self, has_finished_or_failed, self, INFINITY);
        network_wait(self, has_finished, self, PARTING_SECONDS);
    }
    release(self);
    remotes_destroy(self);
    block_list_free(self->early);
    engine **link = &owner->engines;
    while (*link && *link != &self->engine) link = &(*link)->next;
    if (*link) *link = self->engine.next;
    if (owner->idle == keep_mpi_moving) family_set_idle(owner, NULL, NULL, 0);
    owner->other_hosts = NULL;
    owner->network = NULL;
    doorbell_close(&self->doorbell);
    traffic_destroy(&self->traffic);
    free(self);
}

void network_discard(network *self) {
    family_of(self)->parts = NULL;
    end_network(&self->part, family_of(self));
}

static bool spans_hosts(const int *host_keys, int size) {
    for (int rank = 1; rank < size; rank++)
        if (host_keys[rank] != host_keys[0]) return true;
    return false;
}

covey_status network_create(family *owner, const transport_module *module, transport *opened,
                            const transport_facts *facts, const int *host_keys) {
    static const engine_class class = {advance, inspect, abandon, NULL};
    static const other_hosts table = {.wire = &link_wires,
                                      .add_group = remote_create,
                                      .leave_group = remote_leave,
                                      .drop_group = remote_disown,
                                      .relative = remote_relative,
                                      .open_writer = remote_open_writer,
                                      .open_reader = remote_open_reader,
                                      .has_written = remote_has_written,
                                      .has_left = remote_has_left,
                                      .log = remote_log,
                                      .refresh = remote_refresh,
                                      .waits_since = remote_waits_since,
                                      .consult = remote_consult,
                                      .has_unsent = has_unsent,
                                      .give_up = give_up,
                                      .nap = nap,
                                      .ask_about_wait = ask_about_wait};
    bool spans = spans_hosts(host_keys, facts->size);
    network *self = malloc(sizeof *self);
    if (!self) {
        module->release(opened, spans);
        return error_no_memory();
    }
    *self = (network){{.class = &class}, .part.end = end_network};
    if (!traffic_init(&self->traffic, owner, module, opened, facts, spans)) {
        traffic_destroy(&self->traffic);
        free(self);
        return error_no_memory();
    }
    owner->network = self;
    family_add_part(owner, &self->part);
    if (spans) {
        self->engine.awake = true;
        owner->engines = &self->engine;
        owner->other_hosts = &table;
        family_set_poll(owner, SHORT_NAP_SECONDS);
    } else if (facts->shares_mpi) {
        family_set_idle(owner, keep_mpi_moving, &self->traffic, LONG_NAP_SECONDS);
    }
    pthread_mutex_lock(&open_lock);
    self->next_open = open_networks;
    open_networks = self;
    pthread_mutex_unlock(&open_lock);
    return COVEY_OK;
}

/* The handles stay valid, since the program may still free them. Other ranks may wait for this one
 * in any of its families, so it answers in each by turns. */
void network_release_all(double seconds) {
    for (network *self = open_networks; self; self = self->next_open) {
        family *owner = family_of(self);
        if (self->traffic.lent_pieces)
            family_fail(owner, COVEY_ERR_ARGUMENT, "rank %d ended with a call still under way",
                        self->traffic.facts.rank);
        for (covey_group *each = owner->groups; each; each = each->next_in_family)
            group_leave(each);
        seat_vacate(owner->node);
    }
    for (double end = covey_seconds() + seconds; open_networks;)
        for (network *self = open_networks, *next; self; self = next) {
            next = self->next_open;
            family *owner = family_of(self);
            network_wait(self, all_have_left, self, INSPECTION_SECONDS / 4);
            if (!all_have_left(self) && covey_seconds() < end) continue;
            if (owner->other_hosts && family_has_failed(owner))
                give_up_within(self, end - covey_seconds());
            release(self);
        }
}

covey_status covey_group_free_at_once(covey_group *group) {
    if (group && group->family->network && group->family->program_groups == 1)
        group->family->network->ends_at_once = true;
    return covey_group_free(group);
}

covey_traffic covey_traffic_sent(const covey_group *group) {
    return group && group->family->network ? group->family->network->traffic.sent
                                           : (covey_traffic){0};
}
