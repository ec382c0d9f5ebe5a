/* A group's ranks on other hosts: the pipes to them, and what is known of their calls.
 *
 * On one host a rank reads its peers' call logs. Here it keeps copies, which a peer fills when
 * asked and when it leaves. The packets of a pair keep their order, so a copy is never ahead of the
 * pipes. Ranks ask only once a wait has grown long, so a healthy job sends no questions. */
#ifndef COVEY_NET_REMOTE_H
#define COVEY_NET_REMOTE_H

#include "net/network.h"

/* Sets group->remote. All members pass the same `id`, which no other group of the job has. */
covey_status remote_create(covey_group *group, uint64_t id);

/* Says farewell, and compares calls with each peer now or when that one leaves. */
void remote_leave(remote *self);

/* The group is being freed. What is needed for those comparisons stays until they are made. */
void remote_disown(remote *self);

/* The id for the groups that the current call splits off. */
uint64_t remote_child_id(const remote *self);

void remote_open_writer(remote *self, lane which, int peer, pipe_writer *writer);
void remote_open_reader(remote *self, lane which, int peer, pipe_reader *reader);

/* False if opening the reader would only cost memory, because nothing has ever come. */
bool remote_has_link_from(const remote *self, lane which, int peer);

bool remote_has_left(const remote *self, int peer);
const call_log *remote_log(remote *self, int peer);

/* The calls that the peer is known to have begun; may be ahead of its log. */
uint64_t remote_calls(const remote *self, int peer);

/* For each inspection that finds this rank waiting for the peer. Asks now and then; never waits. */
void remote_suspect(remote *self, int peer);

/* Sets the peer's `knocked`, unless it has yet to answer an earlier question. */
void remote_knock(remote *self, int peer);

/* For a family about to fail: asks one peer, or all, and waits a moment for the answers. */
enum { REMOTE_ALL = -1 };
void remote_consult(remote *self, int peer);

/* For links. Fills in the rest of the header. */
void remote_send(remote *self, int peer, packet_header *header, const void *body, size_t bytes,
                 packet_urgency urgency);

/* For the network. remote_deliver takes the packet, unless its group is unknown. */
bool remote_deliver(network *owner, packet *arrived);
bool remotes_are_deserted(const network *owner);
void remotes_destroy(network *owner);

#endif
