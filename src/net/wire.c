#include "net/wire.h"

#include "core/tuning.h"
#include "os/sizes.h"
#include <string.h>

enum { FEWEST_POSTED = 2, RELAYED_PIECES = 64, PIECES = 4 };

/* A piece of a packet's size needs no round trip before it goes, but may have to wait in the
 * receiver's transport. Every larger one costs that trip, so they are few unless relays wait for
 * them, and fewer still where the trip would queue behind the pieces that come the other way. */
size_t wire_piece_bytes(size_t bytes, size_t element_size, bool is_relayed, bool crosses) {
    size_t piece = is_relayed ? SMALLEST_PIECE : LARGEST_PIECE / 2;
    while (piece < LARGEST_PIECE && piece * (is_relayed ? RELAYED_PIECES : PIECES) < bytes)
        piece *= 2;
    if (crosses && !is_relayed) piece = CROSSING_PIECE;
    if (bytes <= (is_relayed ? RELAYED_PIECES * PACKET_BODY_BYTES : EAGER_WIRE_BYTES))
        piece = PACKET_BODY_BYTES;
    return element_size < piece ? piece - piece % element_size : element_size;
}

static piece_gauge *gauge_of(const wire *self) { return &self->traffic->gauges[self->sends]; }

static size_t next_piece_bytes(const wire *self) {
    return smaller(self->terms.piece_bytes, self->bytes - self->posted);
}

static transfer_kind next_piece_kind(const wire *self) {
    if (!self->sends) return TRANSFER_RECEIVE;
    return self->awaits_receiver && self->posted == 0 ? TRANSFER_CONFIRMED_SEND : TRANSFER_SEND;
}

static bool may_post(const wire *self) {
    size_t under_way = self->posted - self->retired;
    return self->posted < self->bytes && !family_has_failed(self->traffic->family) &&
           (under_way < FEWEST_POSTED * self->terms.piece_bytes ||
            under_way < gauge_of(self)->window / (size_t)gauge_of(self)->wires);
}

/* NULL on failure. */
static block *make_piece(wire *self) {
    bool lends =
        self->memory && (!self->sends || (self->may_lend && traffic_is_up_to_date(self->traffic)));
    block *piece = traffic_block(self->traffic, lends ? 0 : next_piece_bytes(self));
    if (!piece) return NULL;
    if (self->memory && !lends)
        memcpy(piece->data, self->memory + self->posted, next_piece_bytes(self));
    piece->transfer = (transfer){.memory = lends ? self->memory + self->posted : piece->data,
                                 .bytes = next_piece_bytes(self),
                                 .peer = self->peer,
                                 .tag = (int)self->terms.tag,
                                 .kind = next_piece_kind(self)};
    return piece;
}

static void post_piece(wire *self, block *piece) {
    self->posted += piece->transfer.bytes;
    self->pieces += self->sends;
    *(self->first ? &self->last->next : &self->first) = piece;
    self->last = piece;
    traffic_post_piece(self->traffic, piece);
}

/* Those that need nothing more of the flow. */
static void post_ready_pieces(wire *self) {
    while (may_post(self) &&
           (!self->sends ||
            (self->memory && self->posted + next_piece_bytes(self) <= self->reached))) {
        block *piece = make_piece(self);
        if (!piece) return;
        post_piece(self, piece);
    }
}

static void close_wire(wire *self) {
    gauge_of(self)->wires -= self->is_open;
    self->is_open = false;
}

static void retire_first(wire *self) {
    block *piece = self->first;
    self->first = piece->next;
    self->retired += smaller(self->terms.piece_bytes, self->bytes - self->retired);
    self->pieces += !self->sends;
    traffic_recycle(self->traffic, piece);
    if (self->retired == self->bytes) close_wire(self);
}

static bool first_has_ended(const wire *self) {
    return self->first && self->first->role == BLOCK_PIECE_ENDED;
}

void wire_begin(wire *self, wire_terms terms, size_t bytes, const char *memory) {
    assert(!self->is_open && !self->first);
    self->terms = terms;
    self->memory = (char *)memory;
    self->bytes = bytes;
    self->reached = self->posted = self->retired = 0;
    self->is_open = true;
    gauge_of(self)->wires++;
    post_ready_pieces(self);
}

char *wire_next(wire *self, size_t *bytes) {
    if (self->sends && !self->filling && may_post(self)) self->filling = make_piece(self);
    block *piece = self->sends ? self->filling : first_has_ended(self) ? self->first : NULL;
    if (!piece || family_has_failed(self->traffic->family)) return NULL;
    size_t offset = self->reached - (self->sends ? self->posted : self->retired);
    *bytes = smaller(*bytes, piece->transfer.bytes - offset);
    return piece->transfer.memory + offset;
}

void wire_reach(wire *self, size_t position) {
    self->reached = position;
    if (self->filling && position == self->posted + self->filling->transfer.bytes) {
        post_piece(self, self->filling);
        self->filling = NULL;
    }
    if (self->sends) return;
    if (first_has_ended(self) && position == self->retired + self->first->transfer.bytes)
        retire_first(self);
    post_ready_pieces(self);
}

size_t wire_flush(wire *self) {
    while (first_has_ended(self)) retire_first(self);
    post_ready_pieces(self);
    return self->retired;
}

void wire_drop(wire *self) {
    for (block *next; self->first; self->first = next) {
        next = self->first->next;
        if (self->first->role == BLOCK_PIECE)
            self->first->role = BLOCK_PIECE_DROPPED;
        else
            traffic_recycle(self->traffic, self->first);
    }
    if (self->filling) traffic_recycle(self->traffic, self->filling);
    self->filling = NULL;
    close_wire(self);
}
