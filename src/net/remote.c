#include "net/remote.h"

#include "core/mismatch.h"
#include "core/tuning.h"
#include "net/link.h"
#include <covey/system.h>
#include <string.h>

#define FIRST_QUESTION_SECONDS (INSPECTION_SECONDS / 3)
#define QUESTION_SECONDS (0.9 * INSPECTION_SECONDS)
#define ANSWER_SECONDS 0.4
enum { TOLD_CALLS = 96 }; /* few enough for every MPI to send at once */
enum { PARENT, FIRST_CHILD };

typedef struct answer {
    double waits_since;
    uint64_t finished;             /* calls */
    uint64_t pieces[LANES];        /* sent to the asker */
    call_record calls[TOLD_CALLS]; /* the last; only as many travel as there are */
} answer;

/* Starts as all zero. */
typedef struct remote_peer {
    host_link *links[LANES];
    call_log *log;
    uint64_t calls; /* as of its last packet, like `latest` */
    call_record latest;
    double next_question;   /* 0 if something has come since this rank last waited long */
    double asked, answered; /* when the latest question was put, and the latest that is answered */
    double waits_since;
    bool owes_answer, left;
} remote_peer;

/* All of it lies in one mapping with room for whatever might be needed: untouched pages cost
 * nothing.
 */
struct remote {
    network *network;
    remote *next;
    uint64_t id;
    int rank, size, hosts;
    int deserted_children;
    bool left, dismissed, disowned;
    unsigned written_lanes;
    const call_log *own_log;
    int *job_ranks;
    remote_peer *peers;
    host_link *links;
    size_t memory_bytes, used;
};

static size_t rounded(size_t bytes) { return (bytes + 127) / 128 * 128; }

static void *take_memory(remote *self, size_t bytes) {
    self->used += rounded(bytes);
    return (char *)self + self->used - rounded(bytes);
}

covey_status remote_create(covey_group *group) {
    size_t ranks = (size_t)group->size;
    size_t bytes = rounded(sizeof(remote)) + rounded(ranks * sizeof(int)) +
                   rounded(ranks * sizeof(remote_peer)) +
                   ranks * (rounded(sizeof(call_log)) + LANES * sizeof(host_link));
    void *memory = NULL;
    COVEY_TRY(arena_map(ARENA_PRIVATE, 0, bytes, &memory));
    remote *self = memory;
    network *owner = group->family->network;
    *self = (remote){owner,
                     owner->remotes,
                     group->id,
                     group->rank,
                     group->size,
                     group_hosts(group)->domains,
                     .own_log = group->log,
                     .memory_bytes = bytes,
                     .used = rounded(sizeof *self)};
    self->job_ranks =
        memcpy(take_memory(self, ranks * sizeof(int)), group->job_ranks, ranks * sizeof(int));
    self->peers = take_memory(self, ranks * sizeof(remote_peer));
    owner->remotes = group->remote = self;
    network_deliver_early(owner);
    return COVEY_OK;
}

static void drop_links(remote *self) {
    for (host_link *each = self->links; each; each = each->next) link_drop(each);
}

static void destroy(remote *self) {
    remote **link = &self->network->remotes;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    drop_links(self);
    network_note_ended(self->network, self->id);
    arena_unmap(self, self->memory_bytes);
}

void remotes_drop_links(network *owner) {
    for (remote *each = owner->remotes; each; each = each->next) drop_links(each);
}

void remotes_destroy(network *owner) {
    for (remote *each = owner->remotes, *next; each; each = next) {
        next = each->next;
        destroy(each);
    }
}

bool remotes_are_dismissed(const network *owner) {
    const remote *each = owner->remotes;
    while (each && each->dismissed) each = each->next;
    return !each;
}

static host_link *link_with(remote *self, lane which, int peer) {
    host_link **known = &self->peers[peer].links[which];
    if (*known) return *known;
    host_link *made = *known = take_memory(self, sizeof *made);
    link_init(made, self, &self->network->traffic, peer, self->job_ranks[peer], which, self->size);
    made->is_relayed = which == LANE_SPREAD && self->hosts > 2;
    made->next = self->links;
    return self->links = made;
}

static bool is_tag_taken(const network *owner, int job_rank, int tag) {
    for (const remote *each = owner->remotes; each; each = each->next)
        for (const host_link *link = each->links; link; link = link->next)
            if (link->wires[true].peer == job_rank && link->wires[true].terms.tag == tag)
                return true;
    return false;
}

int remote_new_tag(remote *self, int job_rank) {
    traffic *user = &self->network->traffic;
    uint32_t *given = &user->pairs[job_rank].tags, tags = (uint32_t)user->facts.largest_tag;
    for (uint32_t tries = 0; tries < tags; tries++) {
        int tag = (int)(*given % tags) + 1;
        *given = *given < tags ? *given + 1 : tags + *given % tags + 1;
        if (*given <= tags || !is_tag_taken(self->network, job_rank, tag)) return tag;
    }
    family_fail(user->family, COVEY_ERR_SYSTEM,
                "rank %d shares too many groups with rank %d for MPI's %u tags", user->facts.rank,
                job_rank, tags);
    return 0;
}

void remote_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader) {
    link_open_reader(link_with(group->remote, which, peer), reader);
}

void remote_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer) {
    link_open_writer(link_with(group->remote, which, peer), writer);
}

bool remote_has_written(const covey_group *group, lane which, int peer) {
    if (peer == ALL_PEERS) return group->remote->written_lanes >> which & 1;
    const host_link *link = group->remote->peers[peer].links[which];
    return link && link->has_written;
}

bool remote_has_left(const covey_group *group, int peer) { return group->remote->peers[peer].left; }

static call_log *log_of(remote *self, int peer) {
    call_log **log = &self->peers[peer].log;
    return *log ? *log : (*log = take_memory(self, sizeof **log));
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
    /* A rank that has left may be outside MPI for long, and will not read a pipe. */
    if (header->kind <= PACKET_RECEIPT && self->peers[peer].left) return;
    header->from = self->rank;
    header->group = self->id;
    header->calls = call_log_count(self->own_log);
    call_log_read(self->own_log, header->calls, &header->latest);
    traffic_send(&self->network->traffic, self->job_ranks[peer], header, body, bytes, urgency);
}

static void send_word(remote *self, int peer, packet_kind kind) {
    remote_send(self, peer, &(packet_header){.kind = kind}, NULL, 0, PACKET_CASUAL);
}

/* Receipts go first: a peer that sees this rank past a call must find its pipes read. */
static void tell_calls(remote *self, int peer) {
    const covey_group *first = self->network->traffic.family->first;
    answer told = {group_neighbour(first, first->rank)->wait.began,
                   .finished = call_log_finished(self->own_log)};
    for (lane which = 0; which < LANES; which++) {
        host_link *link = self->peers[peer].links[which];
        if (link) link_report(link);
        told.pieces[which] = link ? link->wires[true].pieces : 0;
    }
    uint64_t calls = call_log_count(self->own_log), count = calls < TOLD_CALLS ? calls : TOLD_CALLS;
    for (uint64_t i = 0; i < count; i++)
        call_log_read(self->own_log, calls - count + 1 + i, &told.calls[i]);
    remote_send(self, peer, &(packet_header){.kind = self->left ? PACKET_FAREWELL : PACKET_ANSWER},
                &told, offsetof(answer, calls) + count * sizeof(call_record), PACKET_CASUAL);
}

static void take_calls(remote *self, int peer, const block *packet) {
    const answer *told = (const answer *)body_of(packet);
    remote_peer *other = &self->peers[peer];
    fill_log(log_of(self, peer), header_of(packet)->calls, told->calls,
             (body_bytes(packet) - offsetof(answer, calls)) / sizeof(call_record));
    call_log_finish(other->log, told->finished);
    for (lane which = 0; which < LANES; which++)
        if (other->links[which]) other->links[which]->peer_pieces = told->pieces[which];
    other->waits_since = told->waits_since;
    other->owes_answer = false;
    other->answered = other->asked;
}

static void ask(remote *self, int peer) {
    remote_peer *other = &self->peers[peer];
    if (other->owes_answer || other->left) return;
    other->owes_answer = true;
    other->asked = covey_seconds();
    send_word(self, peer, PACKET_QUESTION);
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
    return other->left ? now : other->answered;
}

double remote_waits_since(const covey_group *group, int peer) {
    const remote_peer *other = &group->remote->peers[peer];
    bool is_silent = other->owes_answer && covey_seconds() > other->asked + ANSWER_SECONDS;
    return is_silent ? 0 : other->waits_since;
}

typedef struct consultation {
    remote *remote;
    int first, end; /* the peers that may still owe an answer */
} consultation;

static bool is_answered(void *context) {
    consultation *self = context;
    while (self->first < self->end && !self->remote->peers[self->first].owes_answer) self->first++;
    return self->first == self->end || family_has_failed(self->remote->network->traffic.family);
}

void remote_consult(covey_group *group, int peer) {
    remote *self = group->remote;
    int first = peer == ALL_PEERS ? 0 : peer, end = peer == ALL_PEERS ? self->size : peer + 1;
    for (int each = first; each < end; each++)
        if (!group_is_local(group, each)) ask(self, each);
    network_wait(self->network, is_answered, &(consultation){self, first, end}, ANSWER_SECONDS);
    /* Of a peer that is busy elsewhere, the call in its last packet is all there is to go by. */
    for (int each = first; each < end; each++) {
        const remote_peer *other = &self->peers[each];
        if (other->calls && other->calls > call_log_count(log_of(self, each)))
            fill_log(other->log, other->calls, &other->latest, 1);
    }
}

static int relative_of(const remote *self, int which) {
    if (which == PARENT) return self->rank ? (self->rank - 1) / 2 : -1;
    int64_t child = 2 * (int64_t)self->rank + which;
    return child < self->size ? (int)child : -1;
}

int remote_relative(const covey_group *group, int which) {
    return relative_of(group->remote, which);
}

static void compare_last_calls(remote *self, int peer) {
    mismatch_between_leavers(self->network->traffic.family,
                             (caller){self->job_ranks[self->rank], self->own_log},
                             (caller){self->job_ranks[peer], log_of(self, peer)}, true);
}

/* After a failure there is no word of leaving: it could outrun the news, and be taken for the
 * cause.
 */
static bool may_speak(const remote *self) {
    return !family_has_failed(self->network->traffic.family);
}

static void dismiss(remote *self) {
    for (int which = FIRST_CHILD; which < RELATIVES; which++)
        if (relative_of(self, which) >= 0)
            send_word(self, relative_of(self, which), PACKET_DISMISSAL);
    self->dismissed = true;
    if (self->disowned) destroy(self);
}

static void report_if_deserted(remote *self) {
    int children = 0;
    for (int which = FIRST_CHILD; which < RELATIVES; which++)
        children += relative_of(self, which) >= 0;
    if (!self->left || self->deserted_children < children || !may_speak(self)) return;
    if (self->rank == 0)
        dismiss(self);
    else
        send_word(self, relative_of(self, PARENT), PACKET_DESERTED);
}

void remote_leave(covey_group *group) {
    remote *self = group->remote;
    self->left = true;
    self->own_log = memcpy(log_of(self, self->rank), self->own_log, sizeof(call_log));
    for (int which = 0; which < RELATIVES; which++) {
        int relative = relative_of(self, which);
        if (relative >= 0 && self->peers[relative].left) compare_last_calls(self, relative);
    }
    for (int which = 0; which < RELATIVES && may_speak(self); which++)
        if (relative_of(self, which) >= 0) tell_calls(self, relative_of(self, which));
    report_if_deserted(self);
}

void remote_disown(covey_group *group) {
    remote *self = group->remote;
    self->disowned = true;
    if (self->dismissed)
        destroy(self);
    else
        drop_links(self);
}

static void take_word(remote *self, int peer, const block *packet) {
    switch (header_of(packet)->kind) {
    case PACKET_QUESTION:
        if (!self->left || may_speak(self)) tell_calls(self, peer);
        break;
    case PACKET_ANSWER: take_calls(self, peer, packet); break;
    case PACKET_FAREWELL:
        take_calls(self, peer, packet);
        self->peers[peer].left = true;
        if (self->left) compare_last_calls(self, peer);
        break;
    case PACKET_DESERTED:
        self->deserted_children++;
        report_if_deserted(self);
        break;
    case PACKET_DISMISSAL: dismiss(self); break;
    default: break; /* for a pipe of a rank that has left */
    }
}

static void take_packet(remote *self, block *packet) {
    const packet_header *header = header_of(packet);
    traffic *user = &self->network->traffic;
    int peer = header->from;
    remote_peer *other = &self->peers[peer];
    other->calls = header->calls;
    other->latest = header->latest;
    if (is_news(header)) other->next_question = 0;
    if (header->kind > PACKET_RECEIPT || self->left) {
        take_word(self, peer, packet);
        traffic_recycle(user, packet);
        return;
    }
    self->written_lanes |= 1u << header->lane;
    if (!link_take(link_with(self, header->lane, peer), packet))
        family_fail(user->family, COVEY_ERR_SYSTEM, "rank %d sent more than its pipe holds",
                    self->job_ranks[peer]);
}

bool remote_deliver(network *owner, block *packet) {
    remote **link = &owner->remotes;
    while (*link && (*link)->id != header_of(packet)->group) link = &(*link)->next;
    remote *found = *link;
    if (!found) return false;
    *link = found->next; /* to the front, where the next packet is likely to look */
    found->next = owner->remotes;
    owner->remotes = found;
    take_packet(found, packet);
    return true;
}
