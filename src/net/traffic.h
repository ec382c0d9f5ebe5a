/* A family's use of its transport: packets in order for each pair, pieces, and their memory. On
 * failure these fail the family. */
#ifndef COVEY_NET_TRAFFIC_H
#define COVEY_NET_TRAFFIC_H

#include "core/family.h"
#include "net/packet.h"
#include "os/pool.h"
#include <assert.h>

/* After a failure a rank may never answer again, so nobody waits longer than this for it. */
#define PARTING_SECONDS 0.25

typedef enum packet_urgency {
    PACKET_CASUAL,
    PACKET_AWAITED,  /* counts as unsent until the transport needs no more calls from the sender */
    PACKET_CONFIRMED /* counts as unsent until the receiver has it */
} packet_urgency;

typedef struct pair_count {
    uint32_t sent, taken; /* packets */
    int32_t balance;      /* news sent, less news taken */
    uint32_t tags;        /* given to outgoing links; past the largest, they come round again */
} pair_count;

/* Pieces in one direction, and what they have shown of the links. */
typedef struct piece_gauge {
    int wires; /* that share the window */
    size_t window;
    uint64_t delivered;
    double quickest, best_rate;
} piece_gauge;

typedef struct traffic {
    family *family;
    const transport_module *module;
    transport *transport; /* NULL once released */
    transport_facts facts;
    pair_count *pairs; /* by job rank; NULL if the family lies on one host */
    pool spares;
    int listening;               /* receives that are posted for packets */
    block *arrived;              /* packets not yet taken, oldest first */
    block *unsent;               /* the awaited packets that are under way */
    int lent_pieces;             /* under way on the caller's memory */
    double last_poll, caught_up; /* the second is when it will have, after a pause in polling */
    piece_gauge gauges[2];       /* incoming and outgoing */
    covey_traffic sent;
    char *staging; /* where every link's fragments are written */
} traffic;

/* False when out of memory. It must be destroyed all the same. */
bool traffic_init(traffic *self, family *owner, const transport_module *module, transport *opened,
                  const transport_facts *facts, bool spans_hosts);

/* Gives the transport up, with all that is under way. No wire may have a piece. */
void traffic_release(traffic *self);
void traffic_destroy(traffic *self);

/* Returns whether `status` is COVEY_OK. */
bool traffic_check(traffic *self, covey_status status);

/* Copies the header and the body. */
void traffic_send(traffic *self, int job_rank, const packet_header *header, const void *body,
                  size_t bytes, packet_urgency urgency);

/* Polls the transport. Returns whether a piece or an awaited packet has ended. */
bool traffic_poll(traffic *self);

/* Whether this rank would have heard of a failure while the others still take what it sends. If
 * not, memory that it lent them might never come back. */
bool traffic_is_up_to_date(const traffic *self);

/* The next packet that is in order, or NULL. */
block *traffic_take(traffic *self);

/* The same packet in as little memory as is worth a copy, for one that will be kept. */
block *traffic_shrink(traffic *self, block *packet);

/* NULL on failure. */
block *traffic_block(traffic *self, size_t bytes);
void traffic_recycle(traffic *self, block *done);

/* For a block whose transfer is filled in. */
void traffic_post_piece(traffic *self, block *piece);

#endif
