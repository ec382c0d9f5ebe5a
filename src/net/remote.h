/* A group's ranks on other hosts: the pipes to them, and what is known of their calls.
 *
 * On one host a rank reads its peers' call logs. Here it keeps copies, which a peer fills when
 * asked and when it leaves. The packets of a pair keep their order, so a copy is never ahead of the
 * pipes. Ranks ask only once a wait has grown long, so a healthy job sends no questions. */
#ifndef COVEY_NET_REMOTE_H
#define COVEY_NET_REMOTE_H

#include "net/network.h"

/* The functions of core/other_hosts.h. A rank compares calls with each peer when the later of the
 * two leaves, so what that needs outlasts remote_disown. */
covey_status remote_create(covey_group *group);
void remote_leave(covey_group *group);
void remote_disown(covey_group *group);
void remote_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer);
void remote_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader);
bool remote_has_written(const covey_group *group, lane which, int peer);
bool remote_has_left(const covey_group *group, int peer);
const call_log *remote_log(covey_group *group, int peer);
double remote_refresh(covey_group *group, int peer);
void remote_consult(covey_group *group, int peer);

/* For links. Fills in the rest of the header. */
void remote_send(remote *self, int peer, packet_header *header, const void *body, size_t bytes,
                 packet_urgency urgency);

/* For the network. remote_deliver takes the packet, unless its group is unknown. */
bool remote_deliver(network *owner, packet *arrived);
bool remotes_are_deserted(const network *owner);
void remotes_destroy(network *owner);

#endif
