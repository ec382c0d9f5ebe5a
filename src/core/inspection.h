/* Finds out why a wait does not end: a lost rank, a mismatch, or only a slow rank.
 *
 * A peer may post and then leave, so each check reads the peer's state first and the pipe after. */
#ifndef COVEY_CORE_INSPECTION_H
#define COVEY_CORE_INSPECTION_H

#include "core/group.h"
#include "core/rank_list.h"

struct inspection {
    const char *activity; /* set by each engine: what this rank is doing, for messages */
    bool collective;      /* likewise: the peers owe their part of the group's latest call */
    bool overdue;         /* a deadline has passed, so `late` will be reported */
    rank_list late;
};

/* Asks every engine. With `overdue`, that group's deadline has passed and the family fails. */
void family_inspect(family *self, const covey_group *overdue);

/* For engines. Each fails the family if the peer will never write, or read, and else counts it as
 * late. `peer` is the rank itself for its pipe to the whole host. */
void inspect_reader(inspection *found, covey_group *group, int peer, const pipe_reader *reader);
void inspect_writer(inspection *found, covey_group *group, int peer, pipe_writer *writer);

/* Compares calls with every rank of this host, and counts those behind as late. Once overdue, it
 * asks the other hosts too. */
void inspect_calls(inspection *found, covey_group *group);

typedef enum presence { RANK_PRESENT, RANK_LEFT, RANK_DIED } presence;
presence group_presence(covey_group *group, int peer);

#endif
