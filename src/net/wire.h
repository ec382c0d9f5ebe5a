/* One large message's way between two hosts: pieces of one size, of which both ends keep a window's
 * worth posted. A link's messages follow each other under one tag, which no other link between the
 * two ranks has. core/other_hosts.h says what the functions do. */
#ifndef COVEY_NET_WIRE_H
#define COVEY_NET_WIRE_H

#include "net/traffic.h"

/* What the sender chooses, and tells the receiver. */
typedef struct wire_terms {
    uint64_t piece_bytes;
    int64_t tag;
} wire_terms;

/* Starts as all zero, and serves one message after another. */
typedef struct wire {
    traffic *traffic;
    int peer;
    bool sends, is_open;
    bool may_lend, awaits_receiver; /* a sender's, set before it begins */
    wire_terms terms;
    char *memory; /* the caller's, or NULL */
    size_t bytes;
    size_t reached, posted, retired; /* of those bytes */
    block *first, *last;             /* the pieces from `retired` to `posted` */
    block *filling;                  /* the piece after those, of a sender without `memory` */
    uint64_t pieces;                 /* ever sent, or ever received */
} wire;

size_t wire_piece_bytes(size_t bytes, size_t element_size, bool is_relayed, bool crosses);
void wire_begin(wire *self, wire_terms terms, size_t bytes, const char *memory);

char *wire_next(wire *self, size_t *bytes);
void wire_reach(wire *self, size_t position);
size_t wire_flush(wire *self);

/* Lets go of its pieces, which the transport may still be using. */
void wire_drop(wire *self);

#endif
