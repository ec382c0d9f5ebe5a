/* The patterns that collectives are planned from. They hide which ranks share a host. */
#ifndef COVEY_COMM_ROUTE_H
#define COVEY_COMM_ROUTE_H

#include "comm/collective.h"

/* Bytes from one rank to another. Each returns its flow, or NULL if that has finished. */
const flow *route_send(flow_set *set, int peer, span data, flow_lending lending);
void route_receive(flow_set *set, int peer, span data, const flow *gate);
void route_copy(flow_set *set, const char *from, span to);

/* Bytes from rank `source` to all: once over each link of a tree of hosts, and once into each
 * host's shared memory. Every rank calls it; `from` is the source's alone, and may equal
 * `to.start`. */
void route_spread(flow_set *set, int source, const char *from, span to);

/* Reduces `part` of every rank's input at rank `owner`, into `out`. With `to_all`, the result is
 * spread to every rank's `out`. Between hosts, each host sends one partial result. */
void route_fold(collective *call, int owner, span part, char *out, bool to_all);

/* Whether route_fold passes through one rank of each host. */
bool route_folds_by_host(const collective *call);

/* Begins a fold of the inputs of ranks [0, ranks), read from `which` lane. */
flow *route_begin_flat_fold(collective *call, lane which, int ranks, span part);

#endif
