/* Pipes between hosts.
 *
 * The writer and the reader each have an ordinary pipe of one shape in private memory. A fragment
 * is sent the moment it is posted, and posted again into the reader's pipe when it arrives. The
 * writer's pipe gets its receipts from the true reader, so whatever it accepts has room at the
 * other end: memory is bounded, and no packet ever waits for a reader.
 *
 * Receipts cost a message, so the reader sends one for each quarter of the ring or half of the
 * slots. The fragments not yet reported then lie within one quarter, which leaves room for the
 * largest fragment wherever that quarter is. */
#ifndef COVEY_NET_LINK_H
#define COVEY_NET_LINK_H

#include "net/network.h"

/* One direction of one lane, with one peer. The pipe's memory follows it. */
typedef struct link_end {
    APART remote *remote;
    int peer;
    lane lane;
    pipe_shape shape;
    pipe_writer filler; /* from here on, of an incoming one */
    packet *lent;       /* a fragment too large for the ring */
    uint32_t reported, reported_position;
} link_end;

static inline size_t link_bytes(pipe_shape shape) { return sizeof(link_end) + pipe_bytes(shape); }

/* `self` is link_bytes of zeroed memory. */
void link_init(link_end *self, remote *owner, node *home, int peer, lane which, pipe_shape shape);
void link_destroy(link_end *self);

void link_open_writer(link_end *self, pipe_writer *writer);
void link_open_reader(link_end *self, pipe_reader *reader);

/* Takes the packet. False if the sender had no right to it. */
bool link_take_fragment(link_end *self, packet *arrived);
void link_take_receipt(link_end *self, uint32_t taken);

/* Sends a receipt for whatever has been read and not reported. */
void link_report(link_end *self, packet_urgency urgency);

#endif
