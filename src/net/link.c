#include "net/link.h"

#include "net/remote.h"
#include <stdlib.h>
#include <string.h>

static const int only_seat = 0;

static char *memory_of(link_end *self) { return (char *)(self + 1); }
static _Atomic uint32_t *receipt_of(link_end *self) {
    return &((pipe_receipt *)memory_of(self))->taken;
}

static void send_latest_fragment(node *stand_in) {
    link_end *self = (link_end *)stand_in;
    const pipe_writer *writer = self->writer;
    const fragment *slot = &writer->slots[(writer->posted - 1) & writer->slot_mask];
    /* A stand-in can reach no memory but its spill, so nothing else is lent. */
    const char *bytes = fragment_is_lent(slot) ? writer->spill
                        : slot->kind == FRAGMENT_INLINE
                            ? slot->payload
                            : writer->ring + (slot->position & (writer->ring_bytes - 1));
    packet_header header = {PACKET_FRAGMENT, self->lane, .stamp = slot->stamp,
                            .total = slot->total};
    remote_send(self->remote, self->peer, &header, bytes, slot->bytes, PACKET_AWAITED);
}

void link_report(link_end *self, packet_urgency urgency) {
    uint32_t taken = atomic_load(receipt_of(self));
    if (taken == self->reported) return;
    self->reported = taken;
    remote_send(self->remote, self->peer,
                &(packet_header){PACKET_RECEIPT, self->lane, .total = taken}, NULL, 0, urgency);
}

static void consider_receipt(node *stand_in) {
    link_end *self = (link_end *)stand_in;
    uint32_t taken = atomic_load(receipt_of(self)), quarter = self->shape.ring_bytes / 4;
    const fragment *slot = &self->filler.slots[(taken - 1) & self->filler.slot_mask];
    if (fragment_is_lent(slot)) {
        free(self->lent);
        self->lent = NULL;
        link_report(self, PACKET_AWAITED); /* the writer's call cannot end without it */
        return;
    }
    uint32_t staged = slot->kind == FRAGMENT_STAGED ? (uint32_t)slot->bytes : 0;
    uint32_t end = slot->position + ((staged + PIPE_LINE - 1) & -(uint32_t)PIPE_LINE);
    if (end / quarter == self->reported_position / quarter &&
        taken - self->reported < self->shape.slots / 2)
        return;
    self->reported_position = end;
    link_report(self, PACKET_CASUAL);
}

static void init(link_end *self, remote *owner, int peer, lane which, pipe_shape shape) {
    self->remote = owner;
    self->peer = peer;
    self->lane = which;
    self->shape = shape;
}

void link_init_outgoing(link_end *self, remote *owner, int peer, lane which, pipe_shape shape) {
    init(self, owner, peer, which, shape);
    node_init_stand_in(&self->stand_in, send_latest_fragment);
}

void link_init_incoming(link_end *self, remote *owner, int peer, lane which, pipe_shape shape) {
    init(self, owner, peer, which, shape);
    node_init_stand_in(&self->stand_in, consider_receipt);
    pipe_open_writer(&self->filler, &self->stand_in, memory_of(self), shape, NULL, -1);
}

void link_destroy_incoming(link_end *self) { free(self->lent); }

void link_open_writer(link_end *self, pipe_writer *writer) {
    pipe_open_writer(writer, &self->stand_in, memory_of(self), self->shape, &only_seat, -1);
    self->writer = writer;
}

void link_open_reader(link_end *self, pipe_reader *reader) {
    pipe_open_reader(reader, &self->stand_in, memory_of(self), self->shape, 0, only_seat);
}

bool link_take_fragment(link_end *self, packet *arrived) {
    const packet_header *header = header_of(arrived);
    size_t bytes = body_bytes(arrived);
    bool fits = bytes <= pipe_capacity(&self->filler);
    char *room = pipe_reserve(&self->filler, fits ? bytes : 0);
    if (room && !fits && !self->lent) {
        self->lent = arrived;
        pipe_lend(&self->filler, FRAGMENT_ADDRESS, (uintptr_t)body_of(arrived), bytes,
                  header->stamp, header->total);
        return true;
    }
    if (room && fits) {
        memcpy(room, body_of(arrived), bytes);
        pipe_post(&self->filler, bytes, header->stamp, header->total);
    }
    free(arrived);
    return room && fits;
}

void link_take_receipt(link_end *self, uint32_t taken) { atomic_store(receipt_of(self), taken); }
