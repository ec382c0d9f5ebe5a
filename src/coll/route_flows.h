/* The flows behind each route of route.h, for when its shortcut does not apply. */
#ifndef COVEY_COLL_ROUTE_FLOWS_H
#define COVEY_COLL_ROUTE_FLOWS_H

#include "coll/collective.h"

const flow *flow_send(flow_set *set, int peer, const char *data, size_t count, size_t element_size,
                      flow_lending lending);
/* A send and a local copy of the same length, as one flow. */
void flow_send_and_copy(flow_set *set, int peer, const char *data, const char *kept, char *out,
                        size_t bytes);
void flow_receive(flow_set *set, int peer, char *out, size_t bytes, const flow *gate);
/* Waits until the peer's next message has begun to arrive, and leaves it in the pipe. */
void flow_await(flow_set *set, lane which, int peer);
void flow_copy(flow_set *set, const char *from, char *out, size_t bytes);

/* The source's side of a spread, with a copy to `out` unless that is NULL; and every other rank's.
 */
const flow *flow_spread(flow_set *set, const char *from, char *out, size_t count,
                        size_t element_size, flow_lending lending);
void flow_receive_spread(flow_set *set, int source, char *out, size_t count, size_t element_size);

/* The rank from which this one gets a spread. */
int flow_spread_giver(const covey_group *group, int source);

/* The call's whole input, to each rank from `first_peer` on. */
const flow *flow_send_upward(collective *call, int first_peer, flow_lending lending);

/* Folds the inputs of ranks [0, inputs), this rank's being `own`. */
void flow_fold(collective *call, lane which, int inputs, const char *own, size_t count, char *out,
               const flow *gate, bool to_all);

/* The two steps of a fold by host. */
void flow_contribute_by_host(collective *call, int owner, const char *own, size_t count);
void flow_fold_hosts(collective *call, size_t count, char *out, bool to_all);

#endif
