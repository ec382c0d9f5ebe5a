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

/* A reduction of `part` of every rank's input at rank `owner`. Every rank contributes and the owner
 * collects; between hosts, each host sends one partial result. With `to_all`, the owner spreads the
 * result, and every other rank must receive it. */
void route_contribute(collective *call, int owner, span part);
void route_collect(collective *call, span part, char *out, bool to_all);
void route_receive_result(collective *call, int owner, span part, char *out);

/* Whether contributions pass through one rank of each host. */
bool route_folds_by_host(const collective *call);

/* Each rank folds for itself: it shares its input with the ranks from `first_reader` on, in
 * LANE_SPREAD with all, and folds those of ranks [0, inputs) into its output. */
void route_fold_everywhere(collective *call, lane which, int first_reader, int inputs);

#endif
