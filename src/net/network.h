/* A family's way to the other hosts: an engine that is always awake, takes packets from the
 * transport and hands each to its group. It also carries the job's failure from host to host. */
#ifndef COVEY_NET_NETWORK_H
#define COVEY_NET_NETWORK_H

#include "core/group.h"
#include "net/traffic.h"
#include "os/doorbell.h"

enum { REMEMBERED_ENDS = 64 };

typedef struct remote remote;

typedef struct network {
    engine engine;
    family_part part;
    traffic traffic;
    bool failure_is_known;
    bool ends_at_once;    /* the released transport finishes in later calls */
    unsigned inspections; /* since anything moved */
    remote *remotes;
    block *early; /* packets for groups that this rank has yet to make, oldest first */
    uint64_t ended_ids[REMEMBERED_ENDS];
    unsigned ended_count;
    doorbell doorbell;
    struct network *next_open;
} network;

/* Gives the family a network, which takes over the transport, also on failure. `host_keys` is by
 * job rank. The network ends as a part of the family, and then waits for the other ranks unless the
 * job has failed. */
covey_status network_create(family *owner, const transport_module *module, transport *opened,
                            const transport_facts *facts, const int *host_keys);

/* For a family that never got its first group. */
void network_discard(network *self);

/* For when MPI is about to end: leaves every group that still uses it, and answers the other ranks
 * until they have too, or for that long. */
void network_release_all(double seconds);

/* Takes packets, and runs no other engine, until `ready` holds or `seconds` have passed. */
void network_wait(network *self, bool (*ready)(void *), void *context, double seconds);

/* Hands over the packets that came before a group was made. */
void network_deliver_early(network *self);

/* A dismissal may outrun a last packet, which is then no early one. */
void network_note_ended(network *self, uint64_t id);

#endif
