#include "net/network.h"

#include "core/deadlock.h"
#include "core/inspection.h"
#include "core/tuning.h"
#include "net/remote.h"
#include "node/seats.h"
#include <covey/system.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI cannot wake a sleeper, so naps bound how late a packet is seen. They lengthen once a wait has
 * lasted from one inspection to the next. */
#define SHORT_NAP_SECONDS 1e-4
#define LONG_NAP_SECONDS 2e-3
/* After a failure a rank may never answer again, so nobody waits longer than this for it. */
#define PARTING_SECONDS 0.25
enum { PACKETS_PER_ADVANCE = 64 };

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static network *open_networks;

static bool has_failed(const network *self) { return family_has_failed(self->family); }

static bool check(network *self, covey_status status) {
    if (status != COVEY_OK)
        family_fail(self->family, status, "rank %d: %s", self->job_rank, covey_error());
    return status == COVEY_OK;
}

static covey_status need_transport(const network *self) {
    return self->transport ? COVEY_OK : covey_set_error(COVEY_ERR_SYSTEM, "MPI has been finalized");
}

static covey_status send_packet(network *self, int job_rank, const packet_header *header,
                                const void *body, size_t bytes, packet_urgency urgency) {
    COVEY_TRY(need_transport(self));
    size_t whole = sizeof *header + bytes;
    if (whole > INT_MAX)
        return covey_set_error(COVEY_ERR_ARGUMENT, "one element of %zu bytes cannot cross hosts",
                               bytes);
    packet *outgoing = malloc(sizeof *outgoing + whole);
    if (!outgoing) return error_no_memory();
    *outgoing = (packet){.peer = job_rank, .bytes = (int)whole, .urgency = urgency};
    memcpy(outgoing->data, header, sizeof *header);
    if (bytes) memcpy(outgoing->data + sizeof *header, body, bytes);
    bool is_data = header->kind == PACKET_FRAGMENT;
    *(is_data ? &self->sent.messages : &self->sent.control_messages) += 1;
    *(is_data ? &self->sent.bytes : &self->sent.control_bytes) += whole;
    self->balance[job_rank] += is_news(header);
    return self->module->send(self->transport, outgoing);
}

void network_send(network *self, int job_rank, const packet_header *header, const void *body,
                  size_t bytes, packet_urgency urgency) {
    check(self, send_packet(self, job_rank, header, body, bytes, urgency));
}

static void ask_about_wait(family *owner, int rank, const wait_question *question) {
    network_send(owner->network, rank, &(packet_header){.kind = PACKET_WAIT_QUESTION}, question,
                 sizeof *question, PACKET_CASUAL);
}

static void answer_about_wait(network *self, int asker, const wait_question *question) {
    if (!self->family->first) return;
    wait_answer answer = deadlock_answer(self->family, question);
    for (int rank = 0; answer.report.serial != WAIT_NONE && rank < self->size; rank++)
        if (self->balance[rank] && deadlock_set_has(self->family, &question->members, rank))
            answer.balance += self->balance[rank];
    network_send(self, asker, &(packet_header){.kind = PACKET_WAIT_ANSWER}, &answer, sizeof answer,
                 PACKET_CASUAL);
}

static void take_own_packet(network *self, const packet *arrived) {
    const void *body = body_of(arrived);
    switch (header_of(arrived)->kind) {
    case PACKET_WAIT_QUESTION: answer_about_wait(self, arrived->peer, body); break;
    case PACKET_WAIT_ANSWER: deadlock_hear(self->family, arrived->peer, body); break;
    default:
        self->failure_is_known = true;
        epoch_fail(self->family->epoch, body);
        break;
    }
}

static void deliver(network *self, packet *arrived) {
    if (header_of(arrived)->kind >= PACKET_FAILURE) {
        take_own_packet(self, arrived);
        free(arrived);
    } else if (!remote_deliver(self, arrived)) {
        packet **last = &self->early;
        while (*last) last = &(*last)->next;
        arrived->next = NULL;
        *last = arrived;
    }
}

void network_deliver_early(network *self) {
    packet *waiting = self->early;
    self->early = NULL;
    for (packet *next; waiting; waiting = next) {
        next = waiting->next;
        deliver(self, waiting);
    }
}

static bool advance(engine *base) {
    network *self = (network *)base;
    bool stirred = check(self, need_transport(self)), progressed = false;
    for (int i = 0; stirred && i < PACKETS_PER_ADVANCE; i++) {
        packet *arrived = NULL;
        stirred = false;
        check(self, self->module->poll(self->transport, &arrived, &stirred));
        if (!arrived) continue;
        if (is_news(header_of(arrived))) {
            progressed = true;
            self->balance[arrived->peer]--;
            deadlock_forget(self->family); /* before the next question is answered */
        }
        deliver(self, arrived);
    }
    if (progressed && self->inspections > 0) {
        self->inspections = 0;
        family_set_poll(self->family, SHORT_NAP_SECONDS);
    }
    return progressed;
}

void network_wait(network *self, bool (*ready)(void *), void *context, double seconds) {
    double now = covey_seconds(), end = now + seconds, last_move = now;
    for (; self->transport && !ready(context) && now < end; now = covey_seconds()) {
        if (advance(&self->engine))
            last_move = now;
        else if (now - last_move < YIELD_SECONDS)
            sched_yield();
        else
            usleep((useconds_t)(1e6 * (now - last_move < INSPECTION_SECONDS ? SHORT_NAP_SECONDS
                                                                            : LONG_NAP_SECONDS)));
    }
}

static int unsent_to(const network *self) {
    return self->transport ? self->module->unsent_to(self->transport) : -1;
}

/* This waits for the receiver to be in some call, not for it to read its pipe, so two ranks that
 * flood each other cannot block each other here. */
static bool has_unsent(const family *owner) { return unsent_to(owner->network) >= 0; }
static bool all_is_sent(void *self) { return unsent_to(self) < 0; }

void network_announce_failure(network *self) {
    epoch ended = self->family->epoch;
    if (self->failure_is_known || !self->balance || !epoch_failed_here(ended)) return;
    self->failure_is_known = true;
    for (int job_rank = 0; job_rank < self->size; job_rank++)
        if (!self->family->first || !group_is_local(self->family->first, job_rank))
            network_send(self, job_rank, &(packet_header){.kind = PACKET_FAILURE},
                         epoch_failure(ended), sizeof(failure), PACKET_CONFIRMED);
    /* MPI may need this rank's calls to open its connections. */
    network_wait(self, all_is_sent, self, PARTING_SECONDS);
}

static void inspect(engine *base, inspection *found) {
    network *self = (network *)base;
    if (self->inspections++ == 1) family_set_poll(self->family, LONG_NAP_SECONDS);
    int job_rank = unsent_to(self);
    if (job_rank < 0) return;
    rank_list_add(&found->late, job_rank);
    found->moved = true;
}

static void abandon(engine *base, covey_status why) {
    (void)why;
    network_announce_failure((network *)base);
}

/* On one host covey needs no MPI, but the program's own messages may need calls to move. */
static covey_status keep_mpi_moving(void *context) {
    network *self = context;
    if (self->transport) advance(&self->engine);
    return COVEY_OK;
}

static bool spans_hosts(const int *host_keys, int size) {
    for (int rank = 1; rank < size; rank++)
        if (host_keys[rank] != host_keys[0]) return true;
    return false;
}

static void end_network(family_part *part, family *owner);

covey_status network_create(family *owner, const transport_module *module, transport *opened,
                            const transport_facts *facts, const int *host_keys) {
    static const engine_class class = {advance, inspect, abandon, NULL};
    static const other_hosts table = {.add_group = remote_create,
                                      .leave_group = remote_leave,
                                      .drop_group = remote_disown,
                                      .open_writer = remote_open_writer,
                                      .open_reader = remote_open_reader,
                                      .has_written = remote_has_written,
                                      .has_left = remote_has_left,
                                      .log = remote_log,
                                      .refresh = remote_refresh,
                                      .consult = remote_consult,
                                      .has_unsent = has_unsent,
                                      .ask_about_wait = ask_about_wait};
    bool spans = spans_hosts(host_keys, facts->size);
    network *self = malloc(sizeof *self);
    int32_t *balance = spans ? calloc((size_t)facts->size, sizeof *balance) : NULL;
    if (!self || (spans && !balance)) {
        free(self);
        free(balance);
        module->release(opened, false);
        return error_no_memory();
    }
    *self = (network){{.class = &class}, {.end = end_network}, owner, module, opened, facts->rank,
                      facts->size,       .balance = balance};
    owner->network = self;
    family_add_part(owner, &self->part);
    if (spans) {
        self->engine.awake = true;
        owner->engines = &self->engine;
        owner->other_hosts = &table;
        family_set_poll(owner, SHORT_NAP_SECONDS);
    } else if (facts->shares_mpi) {
        family_set_idle(owner, keep_mpi_moving, self, LONG_NAP_SECONDS);
    }
    pthread_mutex_lock(&open_lock);
    self->next_open = open_networks;
    open_networks = self;
    pthread_mutex_unlock(&open_lock);
    return COVEY_OK;
}

static bool all_have_left(void *context) {
    network *self = context;
    return has_failed(self) || remotes_are_deserted(self);
}

static bool has_finished(void *context) {
    network *self = context;
    bool done = false;
    return !check(self, self->module->finish(self->transport, &done)) || done;
}

static bool has_finished_or_failed(void *self) { return has_finished(self) || has_failed(self); }

/* Every farewell has been judged before a rank finishes, so a mismatch found in one is announced
 * in time, and all ranks end with a failure or none does. */
static void meet_the_others(network *self) {
    network_wait(self, all_have_left, self, INFINITY);
    network_announce_failure(self);
    network_wait(self, has_finished_or_failed, self, INFINITY);
    network_wait(self, has_finished, self, PARTING_SECONDS);
}

static void release(network *self) {
    pthread_mutex_lock(&open_lock);
    network **link = &open_networks;
    while (*link != self) link = &(*link)->next_open;
    *link = self->next_open;
    pthread_mutex_unlock(&open_lock);
    self->module->release(self->transport, self->balance != NULL);
    self->transport = NULL;
}

static void end_network(family_part *part, family *owner) {
    (void)part;
    network *self = owner->network;
    if (self->balance) meet_the_others(self);
    if (self->transport) release(self);
    remotes_destroy(self);
    for (packet *next; self->early; self->early = next) {
        next = self->early->next;
        free(self->early);
    }
    engine **link = &owner->engines;
    while (*link && *link != &self->engine) link = &(*link)->next;
    if (*link) *link = self->engine.next;
    if (owner->idle == keep_mpi_moving) family_set_idle(owner, NULL, NULL, 0);
    owner->other_hosts = NULL;
    owner->network = NULL;
    free(self->balance);
    free(self);
}

void network_discard(network *self) {
    self->family->parts = NULL;
    end_network(&self->part, self->family);
}

/* The handles stay valid, since the program may still free them. */
void network_release_all(void) {
    while (open_networks) {
        network *self = open_networks;
        for (covey_group *each = self->family->groups; each; each = each->next_in_family)
            group_leave(each);
        seat_vacate(self->family->node);
        network_announce_failure(self);
        release(self);
    }
}

covey_traffic covey_traffic_sent(const covey_group *group) {
    return group && group->family->network ? group->family->network->sent : (covey_traffic){0};
}
