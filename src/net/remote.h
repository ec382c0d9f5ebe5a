/* A group's ranks on other hosts: the links to them, and what is known of their calls.
 *
 * On one host a rank reads its peers' call logs. Here it keeps copies, which a peer fills when
 * asked. The packets of a pair keep their order, so a copy is never ahead of the pipes. Ranks ask
 * only once a wait has grown long, so a healthy job sends no questions.
 *
 * For leaving, the ranks form a binary tree. Each says farewell to its relatives there, who compare
 * their last calls with its own; any other rank hears of it by asking. Word that a subtree has left
 * goes up, and a dismissal comes down, after which nobody will ask. */
#ifndef COVEY_NET_REMOTE_H
#define COVEY_NET_REMOTE_H

#include "net/network.h"

/* The functions of core/other_hosts.h. What answers need outlasts remote_disown. */
covey_status remote_create(covey_group *group);
void remote_leave(covey_group *group);
void remote_disown(covey_group *group);
int remote_relative(const covey_group *group, int which);
void remote_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer);
void remote_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader);
bool remote_has_written(const covey_group *group, lane which, int peer);
bool remote_has_left(const covey_group *group, int peer);
const call_log *remote_log(covey_group *group, int peer);
double remote_refresh(covey_group *group, int peer);
double remote_waits_since(const covey_group *group, int peer);
void remote_consult(covey_group *group, int peer);

/* For links. Fills in the rest of the header. */
void remote_send(remote *self, int peer, packet_header *header, const void *body, size_t bytes,
                 packet_urgency urgency);

/* A tag that no link to that rank has. If there is none, the family fails. */
int remote_new_tag(remote *self, int job_rank);

/* For the network. remote_deliver takes the packet, unless its group is unknown. */
bool remote_deliver(network *owner, block *packet);
bool remotes_are_dismissed(const network *owner);
void remotes_drop_links(network *owner);
void remotes_destroy(network *owner);

#endif
