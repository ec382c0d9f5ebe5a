#include "net/remote.h"

#include "core/mismatch.h"
#include "core/tuning.h"
#include "net/link.h"
#include <covey/system.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_QUESTION_SECONDS (INSPECTION_SECONDS / 3)
#define QUESTION_SECONDS (0.9 * INSPECTION_SECONDS)
#define ANSWER_SECONDS 0.4
enum { TOLD_CALLS = 96 }; /* few enough for every MPI to send at once */

typedef struct remote_peer {
    link_end *outgoing[LANES], *incoming[LANES];
    call_log *log;
    uint64_t calls; /* as of its last packet, like `latest` */
    call_record latest;
    double next_question; /* 0 if something has come since this rank last waited long */
    double asked,
        answered; /* when the latest question was put, and the latest that has its answer */
    int job_rank;
    bool is_elsewhere, is_first_of_host, owes_answer, left;
} remote_peer;

struct remote {
    network *network;
    remote *next;
    uint64_t id;
    int rank, size, hosts;
    int staying; /* peers elsewhere that have not left */
    bool left, disowned;
    const call_log *own_log;
    char *memory; /* room for all that might be needed; untouched pages cost nothing */
    size_t memory_bytes, used;
    remote_peer peers[];
};

#define LOG_BYTES ((sizeof(call_log) + 127) / 128 * 128)

/* The pipes that carry reductions and spreads are few, so they can be wider than the rest. */
static pipe_shape shape_of(const remote *self, lane which, int peer) {
    bool wide = which == LANE_SPREAD ||
                (self->peers[peer].is_first_of_host && self->peers[self->rank].is_first_of_host);
    return mesh_pair_shape(wide ? self->hosts : self->size);
}

static void *take_memory(remote *self, size_t bytes) {
    self->used += bytes;
    return self->memory + self->used - bytes;
}

covey_status remote_create(covey_group *group) {
    remote *self = calloc(1, sizeof *self + (size_t)group->size * sizeof(remote_peer));
    if (!self) return error_no_memory();
    *self = (remote){group->family->network,
                     .id = group->id,
                     .rank = group->rank,
                     .size = group->size,
                     .hosts = group_hosts(group)->domains,
                     .own_log = group->log,
                     .memory_bytes = LOG_BYTES};
    for (int peer = 0; peer < self->size; peer++)
        self->peers[peer] = (remote_peer){.job_rank = group_job_rank(group, peer),
                                          .is_elsewhere = !group_is_local(group, peer),
                                          .is_first_of_host = !group_hosts(group)->index_of[peer]};
    for (int peer = 0; peer < self->size; peer++) {
        if (!self->peers[peer].is_elsewhere) continue;
        self->staying++;
        self->memory_bytes += LOG_BYTES;
        for (lane which = 0; which < LANES; which++)
            self->memory_bytes += 2 * link_bytes(shape_of(self, which, peer));
    }
    void *memory = NULL;
    covey_status status = arena_map(ARENA_PRIVATE, 0, self->memory_bytes, &memory);
    if (status != COVEY_OK) {
        free(self);
        return status;
    }
    self->memory = memory;
    self->next = self->network->remotes;
    self->network->remotes = group->remote = self;
    network_deliver_early(self->network);
    return COVEY_OK;
}

static void destroy(remote *self) {
    remote **link = &self->network->remotes;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    for (int peer = 0; peer < self->size; peer++)
        for (lane which = 0; which < LANES; which++)
            if (self->peers[peer].incoming[which]) link_destroy(self->peers[peer].incoming[which]);
    arena_unmap(self->memory, self->memory_bytes);
    free(self);
}

void remotes_destroy(network *owner) {
    for (remote *each = owner->remotes, *next; each; each = next) {
        next = each->next;
        destroy(each);
    }
}

bool remotes_are_deserted(const network *owner) { return !owner->remotes; }

static link_end *make_link(remote *self, lane which, int peer) {
    pipe_shape shape = shape_of(self, which, peer);
    link_end *made = take_memory(self, link_bytes(shape));
    link_init(made, self, self->network->family->node, peer, which, shape);
    return made;
}

static link_end *incoming_link(remote *self, lane which, int peer) {
    link_end **end = &self->peers[peer].incoming[which];
    return *end ? *end : (*end = make_link(self, which, peer));
}

void remote_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader) {
    link_open_reader(incoming_link(group->remote, which, peer), reader);
}

void remote_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer) {
    remote *self = group->remote;
    link_open_writer(self->peers[peer].outgoing[which] = make_link(self, which, peer), writer);
}

bool remote_has_written(const covey_group *group, lane which, int peer) {
    return group->remote->peers[peer].incoming[which];
}

bool remote_has_left(const covey_group *group, int peer) { return group->remote->peers[peer].left; }

static call_log *log_of(remote *self, int peer) {
    call_log **log = &self->peers[peer].log;
    return *log ? *log : (*log = take_memory(self, LOG_BYTES));
}

const call_log *remote_log(covey_group *group, int peer) { return log_of(group->remote, peer); }

/* Fills a copy with the last `count` of `calls` calls. The rest are unknown, which is all zero. */
static void fill_log(call_log *log, uint64_t calls, const call_record *records, size_t count) {
    if (call_log_count(log) > 0) memset(log, 0, sizeof *log);
    atomic_store(&log->calls, calls - count);
    for (size_t i = 0; i < count; i++) call_log_append(log, &records[i]);
}

void remote_send(remote *self, int peer, packet_header *header, const void *body, size_t bytes,
                 packet_urgency urgency) {
    if (self->left) return;
    /* A rank that has left may be outside MPI for long, and will not read this. */
    if (self->peers[peer].left && header->kind != PACKET_FAREWELL) return;
    header->from = self->rank;
    header->group = self->id;
    header->calls = call_log_count(self->own_log);
    call_log_read(self->own_log, header->calls, &header->latest);
    network_send(self->network, self->peers[peer].job_rank, header, body, bytes, urgency);
}

/* Receipts go first: a peer that sees this rank past a call must find its pipes read. */
static void tell_calls(remote *self, int peer, packet_kind kind) {
    for (lane which = 0; which < LANES; which++)
        if (self->peers[peer].incoming[which])
            link_report(self->peers[peer].incoming[which], PACKET_CASUAL);
    call_record records[TOLD_CALLS];
    uint64_t calls = call_log_count(self->own_log), count = calls < TOLD_CALLS ? calls : TOLD_CALLS;
    for (uint64_t i = 0; i < count; i++)
        call_log_read(self->own_log, calls - count + 1 + i, &records[i]);
    remote_send(self, peer,
                &(packet_header){.kind = kind, .total = call_log_finished(self->own_log)}, records,
                count * sizeof *records, PACKET_CASUAL);
}

static void ask(remote *self, int peer) {
    remote_peer *other = &self->peers[peer];
    if (other->owes_answer || other->left || !other->is_elsewhere) return;
    other->owes_answer = true;
    other->asked = covey_seconds();
    remote_send(self, peer, &(packet_header){.kind = PACKET_QUESTION}, NULL, 0, PACKET_CASUAL);
}

double remote_refresh(covey_group *group, int peer) {
    remote_peer *other = &group->remote->peers[peer];
    double now = covey_seconds();
    if (other->next_question == 0) {
        other->next_question = now + FIRST_QUESTION_SECONDS;
    } else if (now >= other->next_question) {
        other->next_question = now + QUESTION_SECONDS;
        ask(group->remote, peer);
    }
    return other->answered;
}

typedef struct consultation {
    remote *remote;
    int first, end; /* the peers that may still owe an answer */
} consultation;

static bool is_answered(void *context) {
    consultation *self = context;
    while (self->first < self->end && !self->remote->peers[self->first].owes_answer) self->first++;
    return self->first == self->end || family_has_failed(self->remote->network->family);
}

void remote_consult(covey_group *group, int peer) {
    remote *self = group->remote;
    int first = peer == ALL_PEERS ? 0 : peer, end = peer == ALL_PEERS ? self->size : peer + 1;
    for (int each = first; each < end; each++) ask(self, each);
    network_wait(self->network, is_answered, &(consultation){self, first, end}, ANSWER_SECONDS);
    /* Of a peer that is busy elsewhere, the call in its last packet is all there is to go by. */
    for (int each = first; each < end; each++) {
        const remote_peer *other = &self->peers[each];
        if (other->calls && other->calls > call_log_count(log_of(self, each)))
            fill_log(other->log, other->calls, &other->latest, 1);
    }
}

static void compare_last_calls(remote *self, int peer) {
    mismatch_between_leavers(self->network->family,
                             (caller){self->peers[self->rank].job_rank, self->own_log},
                             (caller){self->peers[peer].job_rank, log_of(self, peer)}, true);
}

/* After a failure there are no farewells: one could outrun the news, and be taken for the cause. */
void remote_leave(covey_group *group) {
    remote *self = group->remote;
    for (int peer = 0; peer < self->size && !family_has_failed(group->family); peer++)
        if (self->peers[peer].left) compare_last_calls(self, peer);
    for (int peer = 0; peer < self->size && !family_has_failed(group->family); peer++)
        if (self->peers[peer].is_elsewhere) tell_calls(self, peer, PACKET_FAREWELL);
    self->left = true;
    self->own_log = memcpy(take_memory(self, LOG_BYTES), self->own_log, sizeof(call_log));
}

void remote_disown(covey_group *group) {
    remote *self = group->remote;
    self->disowned = true;
    if (self->staying == 0) destroy(self);
}

static void take_calls(remote *self, int peer, const packet *arrived) {
    fill_log(log_of(self, peer), header_of(arrived)->calls, (const call_record *)body_of(arrived),
             body_bytes(arrived) / sizeof(call_record));
    call_log_finish(log_of(self, peer), header_of(arrived)->total);
    self->peers[peer].owes_answer = false;
    self->peers[peer].answered = self->peers[peer].asked;
}

static void take_farewell(remote *self, int peer, const packet *arrived) {
    take_calls(self, peer, arrived);
    self->peers[peer].left = true;
    if (self->left) compare_last_calls(self, peer);
    if (--self->staying == 0 && self->disowned) destroy(self);
}

static void take_packet(remote *self, packet *arrived) {
    const packet_header *header = header_of(arrived);
    int peer = header->from;
    remote_peer *other = &self->peers[peer];
    other->calls = header->calls;
    other->latest = header->latest;
    if (is_news(header)) other->next_question = 0;
    switch (header->kind) {
    case PACKET_FRAGMENT:
        if (self->left) break;
        if (!link_take_fragment(incoming_link(self, header->lane, peer), arrived))
            family_fail(self->network->family, COVEY_ERR_SYSTEM,
                        "rank %d sent more than its pipe holds", other->job_rank);
        return;
    case PACKET_RECEIPT:
        link_take_receipt(other->outgoing[header->lane], (uint32_t)header->total);
        break;
    case PACKET_QUESTION: tell_calls(self, peer, PACKET_ANSWER); break;
    case PACKET_ANSWER: take_calls(self, peer, arrived); break;
    default: take_farewell(self, peer, arrived); break;
    }
    free(arrived);
}

bool remote_deliver(network *owner, packet *arrived) {
    remote **link = &owner->remotes;
    while (*link && (*link)->id != header_of(arrived)->group) link = &(*link)->next;
    remote *found = *link;
    if (!found) return false;
    *link = found->next; /* to the front, where the next packet is likely to look */
    found->next = owner->remotes;
    owner->remotes = found;
    take_packet(found, arrived);
    return true;
}
