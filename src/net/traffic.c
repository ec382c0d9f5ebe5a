#include "net/traffic.h"

#include "core/tuning.h"
#include <covey/system.h>
#include <string.h>

#define PAUSE_SECONDS (PARTING_SECONDS / 5)
#define CATCHING_UP_SECONDS 0.01

enum {
    PACKET_BYTES = sizeof(packet_header) + PACKET_BODY_BYTES,
    POSTED_PACKETS = 8, /* more wait in the transport, which costs them a copy */
    SPARE_BYTES = 8 << 20
};

bool traffic_check(traffic *self, covey_status status) {
    if (status != COVEY_OK)
        family_fail(self->family, status, "rank %d: %s", self->facts.rank, covey_error());
    return status == COVEY_OK;
}

static bool has_transport(traffic *self) {
    return self->transport ||
           traffic_check(self, covey_set_error(COVEY_ERR_SYSTEM, "MPI has been finalized"));
}

block *traffic_block(traffic *self, size_t bytes) {
    size_t capacity = pool_capacity(&self->spares, bytes);
    block *made = pool_take(&self->spares, capacity);
    if (made)
        *made = (block){{.memory = made->data, .bytes = bytes}, .capacity = capacity};
    else
        traffic_check(self, error_no_memory());
    return made;
}

void traffic_recycle(traffic *self, block *done) { pool_give(&self->spares, done, done->capacity); }

/* Returns whether the transfer is now the transport's. */
static bool post(traffic *self, block *begun) {
    bool ended = true;
    if (has_transport(self))
        traffic_check(self, self->module->post(self->transport, &begun->transfer, &ended));
    return !ended;
}

static void listen_for_packets(traffic *self) {
    for (; self->listening < POSTED_PACKETS; self->listening++) {
        block *room = traffic_block(self, PACKET_BYTES);
        if (!room) return;
        room->transfer.peer = TRANSFER_ANY_PEER;
        if (post(self, room)) continue;
        traffic_recycle(self, room);
        return;
    }
}

bool traffic_init(traffic *self, family *owner, const transport_module *module, transport *opened,
                  const transport_facts *facts, bool spans_hosts) {
    *self = (traffic){owner,
                      module,
                      opened,
                      *facts,
                      .last_poll = covey_seconds(),
                      .gauges = {{.window = SMALLEST_WINDOW}, {.window = SMALLEST_WINDOW}}};
    pool_init(&self->spares, SPARE_BYTES, sizeof(block));
    if (!spans_hosts) return true;
    self->pairs = calloc((size_t)facts->size, sizeof *self->pairs);
    self->staging = aligned_alloc(64, PACKET_BODY_BYTES);
    return self->pairs && self->staging;
}

void traffic_release(traffic *self) {
    if (self->transport) self->module->release(self->transport, self->pairs != NULL);
    self->transport = NULL;
    self->unsent = NULL;
}

void traffic_destroy(traffic *self) {
    traffic_release(self);
    block_list_free(self->arrived);
    pool_destroy(&self->spares);
    free(self->pairs);
    free(self->staging);
}

void traffic_send(traffic *self, int job_rank, const packet_header *header, const void *body,
                  size_t bytes, packet_urgency urgency) {
    assert(bytes <= PACKET_BODY_BYTES);
    block *packet = traffic_block(self, sizeof *header + bytes);
    if (!packet) return;
    packet_header *copy = memcpy(packet->data, header, sizeof *header);
    if (bytes) memcpy(copy + 1, body, bytes);
    copy->sequence = self->pairs[job_rank].sent++;
    self->pairs[job_rank].balance += is_news(header);
    bool is_data = header->kind == PACKET_FRAGMENT;
    *(is_data ? &self->sent.messages : &self->sent.control_messages) += 1;
    *(is_data ? &self->sent.bytes : &self->sent.control_bytes) += packet->transfer.bytes;

    packet->transfer.peer = job_rank;
    packet->transfer.kind = urgency == PACKET_CONFIRMED ? TRANSFER_CONFIRMED_SEND : TRANSFER_SEND;
    packet->role = urgency == PACKET_CASUAL ? BLOCK_LEAVING : BLOCK_LEAVING_AWAITED;
    if (!post(self, packet)) {
        traffic_recycle(self, packet);
    } else if (urgency != PACKET_CASUAL) {
        packet->next = self->unsent;
        if (packet->next) packet->next->place = &packet->next;
        *(packet->place = &self->unsent) = packet;
    }
}

static piece_gauge *gauge_of(traffic *self, const block *piece) {
    return &self->gauges[piece->transfer.kind != TRANSFER_RECEIVE];
}

void traffic_post_piece(traffic *self, block *piece) {
    bool sends = piece->transfer.kind != TRANSFER_RECEIVE;
    self->sent.messages += sends;
    self->sent.bytes += sends ? piece->transfer.bytes : 0;
    piece->posted = covey_seconds();
    piece->delivered = gauge_of(self, piece)->delivered;
    piece->role = post(self, piece) ? BLOCK_PIECE : BLOCK_PIECE_ENDED;
    self->lent_pieces += piece->role == BLOCK_PIECE && piece->transfer.memory != piece->data;
}

/* The window is twice the links' bandwidth times their delay, taken as the best rate and the
 * shortest time that any piece has seen. While the window is what limits the rate, that doubles it.
 */
static void measure(piece_gauge *gauge, const block *piece) {
    gauge->delivered += piece->transfer.bytes;
    double seconds = covey_seconds() - piece->posted;
    if (piece->transfer.bytes < SMALLEST_PIECE || piece->transfer.is_void || seconds <= 0) return;
    double rate = (double)(gauge->delivered - piece->delivered) / seconds;
    if (gauge->quickest == 0 || seconds < gauge->quickest) gauge->quickest = seconds;
    if (rate > gauge->best_rate) gauge->best_rate = rate;
    double window = 2 * gauge->best_rate * gauge->quickest;
    gauge->window = window < SMALLEST_WINDOW  ? SMALLEST_WINDOW
                    : window > LARGEST_WINDOW ? LARGEST_WINDOW
                                              : (size_t)window;
}

/* Returns whether a caller may be waiting for that. */
static bool conclude(traffic *self, block *ended) {
    block_role role = ended->role;
    self->listening -= role == BLOCK_ARRIVING;
    if (role == BLOCK_ARRIVING && !ended->transfer.is_void) {
        block_list_append(&self->arrived, ended);
        return false;
    }
    if (role == BLOCK_LEAVING_AWAITED) {
        *ended->place = ended->next;
        if (ended->next) ended->next->place = ended->place;
    }
    self->lent_pieces -= ended->transfer.memory != ended->data;
    if (role == BLOCK_PIECE) {
        measure(gauge_of(self, ended), ended);
        ended->role = BLOCK_PIECE_ENDED;
    } else {
        traffic_recycle(self, ended);
    }
    return role != BLOCK_LEAVING;
}

/* Receives are posted again only now, so that doing so does not delay the packet that used one. */
bool traffic_poll(traffic *self) {
    if (!has_transport(self)) return false;
    if (self->pairs) listen_for_packets(self);
    double now = covey_seconds();
    if (now > self->last_poll + PAUSE_SECONDS) self->caught_up = now + CATCHING_UP_SECONDS;
    self->last_poll = now;
    transfer *ended = NULL;
    traffic_check(self, self->module->poll(self->transport, &ended));
    bool moved = false;
    for (transfer *next; ended; ended = next) {
        next = ended->next;
        moved |= conclude(self, (block *)ended);
    }
    return moved;
}

bool traffic_is_up_to_date(const traffic *self) {
    return self->last_poll >= self->caught_up && covey_seconds() <= self->last_poll + PAUSE_SECONDS;
}

/* A slow sender holds up only its own packets. */
block *traffic_take(traffic *self) {
    for (block **link = &self->arrived; *link; link = &(*link)->next) {
        block *packet = *link;
        pair_count *pair = &self->pairs[packet->transfer.peer];
        if (header_of(packet)->sequence != pair->taken) continue;
        pair->taken++;
        pair->balance -= is_news(header_of(packet));
        *link = packet->next;
        return packet;
    }
    return NULL;
}

block *traffic_shrink(traffic *self, block *packet) {
    size_t bytes = packet->transfer.bytes;
    block *copy = bytes <= packet->capacity / 8 ? traffic_block(self, bytes) : NULL;
    if (!copy) return packet;
    copy->transfer.peer = packet->transfer.peer;
    memcpy(copy->data, packet->data, bytes);
    traffic_recycle(self, packet);
    return copy;
}
