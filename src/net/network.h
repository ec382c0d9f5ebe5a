/* A family's way to the other hosts: an engine that is always awake, takes packets from the
 * transport and hands each to its group. It also carries the job's failure from host to host. */
#ifndef COVEY_NET_NETWORK_H
#define COVEY_NET_NETWORK_H

#include "core/group.h"
#include "core/transport.h"

typedef struct network network;
typedef struct remote remote;

typedef enum packet_kind {
    PACKET_FRAGMENT, /* then the fragment's bytes */
    PACKET_RECEIPT,  /* `total` fragments of the lane have been read */
    PACKET_QUESTION, /* asks for an answer */
    PACKET_ANSWER, /* then the records of the sender's last calls, of which `total` are finished */
    PACKET_FAREWELL, /* likewise; the sender's last packet in this group */
    /* These belong to no group. */
    PACKET_FAILURE,       /* then a `failure` */
    PACKET_WAIT_QUESTION, /* then a `wait_question` */
    PACKET_WAIT_ANSWER    /* then a `wait_answer` */
} packet_kind;

typedef struct packet_header {
    uint8_t kind, lane;
    int from; /* the sender's rank in the group */
    uint64_t group;
    uint64_t stamp, total;
    uint64_t calls; /* that the sender has begun, and the latest of them */
    call_record latest;
} packet_header;

/* Whether the packet can end a wait. Questions and answers cannot, and must not put a deadline off.
 */
static inline bool is_news(const packet_header *header) {
    return header->kind == PACKET_FRAGMENT || header->kind == PACKET_RECEIPT ||
           header->kind == PACKET_FAREWELL;
}

static inline const packet_header *header_of(const packet *self) {
    return (const packet_header *)self->data;
}
static inline const char *body_of(const packet *self) { return self->data + sizeof(packet_header); }
static inline size_t body_bytes(const packet *self) {
    return (size_t)self->bytes - sizeof(packet_header);
}

struct network {
    engine engine;
    family_part part;
    family *family;
    const transport_module *module;
    transport *transport; /* NULL once released */
    int job_rank, size;
    int32_t *balance; /* by job rank: news sent to it, less news from it. NULL on one host */
    bool failure_is_known;
    unsigned inspections; /* since a fragment or a receipt came */
    remote *remotes;
    packet *early; /* for groups that this rank has yet to make, oldest first */
    covey_traffic sent;
    network *next_open;
};

/* Gives the family a network, which takes over the transport, also on failure. `host_keys` is by
 * job rank. The network ends as a part of the family, and then waits for the other ranks unless the
 * job has failed. */
covey_status network_create(family *owner, const transport_module *module, transport *opened,
                            const transport_facts *facts, const int *host_keys);

/* For a family that never got its first group. */
void network_discard(network *self);

/* For when MPI is about to end: leaves every group that still uses it. */
void network_release_all(void);

/* Copies the header and the body. On failure the family fails. */
void network_send(network *self, int job_rank, const packet_header *header, const void *body,
                  size_t bytes, packet_urgency urgency);

/* Takes packets, and runs no other engine, until `ready` holds or `seconds` have passed. */
void network_wait(network *self, bool (*ready)(void *), void *context, double seconds);

/* Hands over the packets that came before a group was made. */
void network_deliver_early(network *self);

/* If the job's failure began at this rank, tells the other hosts, once. */
void network_announce_failure(network *self);

#endif
