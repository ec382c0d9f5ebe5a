/* The engine that carries a group's tagged messages and matches them with receives.
 *
 * A small message goes whole through LANE_MESSAGE. A large one sends only an offer; the receiver
 * accepts it once a receive matches, and the bytes then go as a flow through LANE_BULK, in the
 * order of acceptance. A pipe is read only while something here waits for it, so a sender that runs
 * ahead is held back instead of filling the receiver's memory. */
#ifndef COVEY_MESSAGE_MATCHER_H
#define COVEY_MESSAGE_MATCHER_H

#include "core/group.h"
#include "core/request.h"
#include <covey/message.h>

typedef struct matcher matcher;

/* A send, a receive or a probe, as `request.kind` says; or, with OPERATION_NONE, a message that
 * came before its receive. */
typedef struct transit {
    covey_request request;
    struct transit *next;
    covey_envelope about; /* the peer; wildcards and the capacity until a match */
    covey_envelope *report;
    char *data;
    size_t left, filled;    /* bytes yet to post in LANE_MESSAGE, and taken from it */
    uint64_t stamp;         /* of the fragments that it posts, or came as */
    uint64_t order;         /* among those that await a match */
    struct transit *heir;   /* of an early message: the receive that waits for its last byte */
    struct transit *holder; /* of an early offer that was accepted all the same: has its bytes */
    struct bulk *bulk;
} transit;

/* The group's matcher, made on first use. NULL, with the family failed, when out of memory. */
matcher *matcher_of(covey_group *group);

/* Each takes a transit with `request`, `about`, `report` and `data` set and the rest zero. It must
 * stay where it is until its request is done. */
void matcher_send(matcher *self, transit *send, bool blocking);
void matcher_receive(matcher *self, transit *receive);

/* For blocking calls on a family with nothing pending, where a message of one fragment needs no
 * transit. They return false having done nothing; `about` is as in a transit. */
bool matcher_send_quickly(matcher *self, const void *data, covey_envelope about);
bool matcher_receive_quickly(matcher *self, void *data, covey_envelope *about);

/* Takes back a receive or a probe, unless a message has matched it. */
bool matcher_withdraw(matcher *self, transit *receive);

/* For a rank whose wait drags on: takes in, up to a budget, what senders are stuck with. Programs
 * that count on buffering, such as two ranks that both send before they receive, then go on. It is
 * every family's `relieve`. */
bool matcher_relieve(covey_group *group);

#endif
