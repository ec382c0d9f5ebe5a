#include "net/link.h"

#include "net/remote.h"
#include <stdlib.h>
#include <string.h>

static char *memory_of(link_end *self) { return (char *)(self + 1); }
static _Atomic uint32_t *receipt_of(link_end *self) {
    return &((pipe_receipt *)memory_of(self))->taken;
}

static void send_latest_fragment(pipe_writer *writer) {
    link_end *self = writer->carrier;
    const fragment *slot = &writer->slots[(writer->posted - 1) & writer->slot_mask];
    /* A carried pipe lends nothing but its spill. */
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

static void consider_receipt(pipe_reader *reader) {
    link_end *self = reader->carrier;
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

void link_init(link_end *self, remote *owner, node *home, int peer, lane which, pipe_shape shape) {
    *self = (link_end){owner, peer, which, .shape = shape};
    pipe_open_writer(&self->filler, home, memory_of(self), shape, NULL, -1);
}

void link_destroy(link_end *self) { free(self->lent); }

void link_open_writer(link_end *self, pipe_writer *writer) {
    *writer = self->filler;
    pipe_carry_writer(writer, self, send_latest_fragment);
}

void link_open_reader(link_end *self, pipe_reader *reader) {
    pipe_open_reader(reader, self->filler.node, memory_of(self), self->shape, 0, 0);
    pipe_carry_reader(reader, self, consider_receipt);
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
