#include "net/link.h"

#include "core/tuning.h"
#include "net/remote.h"

/* A ring takes memory only while its reader is behind. */
enum { RING_BUDGET = 64 << 20, LARGEST_RING = 2 << 20, SMALLEST_RING = 256 << 10 };
_Static_assert(SMALLEST_RING >= 4 * PACKET_BODY_BYTES, "an unreported quarter leaves room");

static traffic *traffic_of(const host_link *self) { return self->wires->traffic; }

static void send_with_receipt(host_link *self, packet_header header, const void *body,
                              size_t bytes) {
    header.lane = self->lane;
    header.taken = self->reported = self->incoming.receipt.taken;
    self->unreported_bytes = 0;
    remote_send(self->remote, self->peer, &header, body, bytes,
                header.kind == PACKET_RECEIPT ? PACKET_CASUAL : PACKET_AWAITED);
}

static void send_latest_fragment(pipe_writer *writer) {
    host_link *self = writer->carrier;
    const fragment *slot = &writer->slots[(writer->posted - 1) % LINK_SLOTS];
    packet_header header = {PACKET_FRAGMENT, .stamp = slot->stamp, .total = slot->total};
    if (slot->size.kind == FRAGMENT_WIRED) {
        header.kind = PACKET_WIRE;
        send_with_receipt(self, header, &self->wires[true].terms, sizeof(wire_terms));
    } else {
        send_with_receipt(self, header,
                          slot->size.kind == FRAGMENT_INLINE ? slot->payload : writer->ring,
                          slot->size.bytes);
    }
}

void link_report(host_link *self) {
    if (self->incoming.receipt.taken != self->reported)
        send_with_receipt(self, (packet_header){.kind = PACKET_RECEIPT}, NULL, 0);
}

static void release_packet(host_link *self, fragment *slot) {
    if (slot->size.kind != FRAGMENT_CARRIED) return;
    char *body = (char *)(uintptr_t)slot->loan;
    traffic_recycle(traffic_of(self),
                    (block *)(body - sizeof(packet_header) - offsetof(block, data)));
    slot->size.kind = FRAGMENT_INLINE;
}

static void after_reading(pipe_reader *reader) {
    host_link *self = reader->carrier;
    fragment *slot = &self->incoming.slots[(reader->taken - 1) % LINK_SLOTS];
    self->unreported_bytes += slot->size.bytes + PIPE_LINE;
    release_packet(self, slot);
    if (self->unreported_bytes >= self->shape.ring_bytes / 4 ||
        reader->taken - self->reported >= LINK_SLOTS / 2)
        link_report(self);
}

void link_init(host_link *self, struct remote *owner, traffic *user, int peer, int job_rank,
               lane which, int group_size) {
    uint32_t ring = LARGEST_RING;
    while (ring > SMALLEST_RING && (size_t)ring * (size_t)group_size > RING_BUDGET) ring /= 2;
    self->remote = owner;
    self->peer = peer;
    self->lane = which;
    self->shape = (pipe_shape){1, LINK_SLOTS, ring};
    for (int sends = 0; sends < 2; sends++)
        self->wires[sends] = (wire){.traffic = user, .peer = job_rank, .sends = sends};
    pipe_open_writer(&self->filler, user->family->node, (char *)&self->incoming, self->shape, NULL,
                     -1);
}

void link_drop(host_link *self) {
    for (uint32_t at = self->incoming.receipt.taken; at != self->filler.posted; at++)
        release_packet(self, &self->incoming.slots[at % LINK_SLOTS]);
    for (int sends = 0; sends < 2; sends++) wire_drop(&self->wires[sends]);
}

void link_open_writer(host_link *self, pipe_writer *writer) {
    pipe_open_writer(writer, self->filler.node, (char *)&self->outgoing, self->shape, NULL, -1);
    pipe_carry_writer(writer, self, send_latest_fragment, traffic_of(self)->staging,
                      PACKET_BODY_BYTES);
}

void link_open_reader(host_link *self, pipe_reader *reader) {
    pipe_open_reader(reader, self->filler.node, (char *)&self->incoming, self->shape, 0, 0);
    pipe_carry_reader(reader, self, after_reading);
}

bool link_take(host_link *self, block *packet) {
    packet_header header = *header_of(packet);
    size_t bytes = body_bytes(packet);
    self->outgoing.receipt.taken = header.taken;
    char *payload = header.kind == PACKET_RECEIPT ? NULL : pipe_reserve(&self->filler, 0);
    self->has_written |= payload != NULL;
    if (payload && bytes > PIPE_INLINE_BYTES) {
        packet = traffic_shrink(traffic_of(self), packet);
        pipe_lend(&self->filler, FRAGMENT_CARRIED, (uintptr_t)body_of(packet), bytes, header.stamp,
                  header.total);
        return true;
    }
    if (payload) {
        memcpy(payload, body_of(packet), bytes);
        pipe_publish(&self->filler, header.kind == PACKET_WIRE ? FRAGMENT_WIRED : FRAGMENT_INLINE,
                     0, bytes, header.stamp, header.total);
    }
    traffic_recycle(traffic_of(self), packet);
    return payload || header.kind == PACKET_RECEIPT;
}

/* Small pieces go whether or not they are expected, and then wait in the receiver's transport. So
 * after a ring's worth of which nothing has been heard, a wire ends only once it is received. */
static bool is_far_ahead(host_link *self, const pipe_writer *writer, size_t bytes) {
    if (writer->posted - self->outgoing.receipt.taken <= 1) self->bytes_ahead = 0;
    bool is_far = self->bytes_ahead >= self->shape.ring_bytes;
    self->bytes_ahead = (is_far ? 0 : self->bytes_ahead) + bytes;
    return is_far;
}

static void begin_sending(pipe_writer *writer, uint64_t stamp, size_t bytes, size_t element_size,
                          const char *memory, bool may_lend, bool crosses) {
    host_link *self = writer->carrier;
    wire *out = &self->wires[true];
    crosses &= may_lend && traffic_is_up_to_date(traffic_of(self)); /* or the pieces are copies */
    wire_terms terms = {wire_piece_bytes(bytes, element_size, self->is_relayed, crosses),
                        out->terms.tag ? out->terms.tag : remote_new_tag(self->remote, out->peer)};
    out->may_lend = may_lend;
    out->awaits_receiver = is_far_ahead(self, writer, bytes);
    wire_begin(out, terms, bytes, memory);
    pipe_publish(writer, FRAGMENT_WIRED, writer->head, 0, stamp, bytes);
}

static void begin_receiving(pipe_reader *reader, char *memory) {
    const fragment *slot = pipe_current(reader);
    wire_terms terms;
    memcpy(&terms, slot->payload, sizeof terms);
    wire_begin(&((host_link *)reader->carrier)->wires[false], terms, slot->total, memory);
    pipe_skip(reader);
}

static wire *wire_of(void *carrier, bool sends) { return &((host_link *)carrier)->wires[sends]; }

static char *next(void *carrier, bool sends, size_t *bytes) {
    return wire_next(wire_of(carrier, sends), bytes);
}

static void reach(void *carrier, bool sends, size_t position) {
    wire_reach(wire_of(carrier, sends), position);
}

static size_t flush(void *carrier) { return wire_flush(wire_of(carrier, true)); }

static bool is_arriving(const void *carrier) {
    const host_link *self = carrier;
    return self->wires[false].pieces < self->peer_pieces;
}

const wire_class link_wires = {begin_sending, begin_receiving, next, reach, flush, is_arriving};
