/* The pipes of one lane between two ranks on different hosts.
 *
 * Each end has a pipe's slots in private memory, and no ring. A fragment is sent as a packet the
 * moment it is posted, and the reader's slot then points into that packet. The writer's pipe gets
 * its receipts from the true reader, so a reader holds no more than a ring's worth.
 *
 * Receipts ride on the fragments that go the other way. Failing that, the reader sends one for each
 * quarter of the ring or half of the slots, which always leaves the writer room. */
#ifndef COVEY_NET_LINK_H
#define COVEY_NET_LINK_H

#include "core/other_hosts.h"
#include "net/wire.h"

enum { LINK_SLOTS = 128 };

typedef struct link_slots {
    pipe_receipt receipt;
    fragment slots[LINK_SLOTS];
} link_slots;

typedef struct host_link {
    struct remote *remote;
    struct host_link *next;
    int peer;
    lane lane;
    pipe_shape shape;
    pipe_writer filler; /* of the incoming slots */
    bool is_relayed;    /* what it carries may go on to further hosts */
    bool has_written;   /* the peer, ever */
    uint32_t reported;
    size_t unreported_bytes;
    size_t bytes_ahead;   /* sent by wire since the peer was last known to have caught up */
    wire wires[2];        /* incoming and outgoing */
    uint64_t peer_pieces; /* that it had sent by its last answer */
    link_slots incoming, outgoing;
} host_link;

extern const wire_class link_wires;

/* `self` is zeroed memory. */
void link_init(host_link *self, struct remote *owner, traffic *user, int peer, int job_rank,
               lane which, int group_size);

/* Lets go of packets and pieces. It may be called again. */
void link_drop(host_link *self);

void link_open_writer(host_link *self, pipe_writer *writer);
void link_open_reader(host_link *self, pipe_reader *reader);

/* Takes a fragment, a wire's announcement or a receipt. False if the sender had no right to it. */
bool link_take(host_link *self, block *packet);

/* Sends a receipt for whatever has been read and not reported. */
void link_report(host_link *self);

#endif
