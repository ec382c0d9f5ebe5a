/* Finds out why a wait does not end: a lost rank, a mismatch, or else which ranks it waits for.
 *
 * A peer may post and then leave, so each check reads the peer's state first and the pipe after. */
#ifndef COVEY_CORE_INSPECTION_H
#define COVEY_CORE_INSPECTION_H

#include "core/peers.h"
#include "core/rank_list.h"

struct inspection {
    const covey_group *waiting_in; /* NULL in a rank that is busy or only polls */
    bool overdue;                  /* its deadline has passed, so `late` will be reported */
    rank_list late;

    bool moved; /* something moved in the inspection, or will by itself */
    bool awaits_this_host, awaits_other_hosts;
    double refreshed; /* all that it saw of other ranks is from this time or later */
    wait_note note;
    int note_weight; /* how well the note's text explains the wait; 0 while there is none */

    /* The piece of work that an engine is showing. */
    covey_group *group;
    uint64_t call; /* its number, if it is a collective */
    int weight;
    bool is_aside; /* it can neither end the wait nor help another rank, so it blocks nothing */
    char activity[176];
};

/* Asks every engine. With `overdue`, the family fails. */
void family_inspect(family *self, inspection *found);

/* The rest is for engines. This begins each piece of work; the text goes on from "waits in". */
void inspect_work(inspection *found, covey_group *group, uint64_t call, bool awaited,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Returns whether the work must wait for the peer to write. Fails the family if it never will. A
 * `reader` of NULL is an empty one. */
bool inspect_reader(inspection *found, int peer, const pipe_reader *reader);

/* Keeps what is known of a rank on another host current, such as whether it has left. With
 * `matters`, no deadlock is declared on what is stale. */
void inspect_refresh(inspection *found, int peer, bool matters);

/* For a peer that has yet to take what a wire has ready: notes it, and fails the family if it has
 * left. */
void inspect_wire_taker(inspection *found, int peer);

/* Notes that the work cannot go on until the peer acts or, with `among_others`, that it may be any
 * of several. */
void inspect_blocker(inspection *found, int peer, bool among_others);

/* Fails the family if a reader that lags will never read, and else notes it if the work is
 * `blocked` on the pipe. `peer` is the rank itself for its pipe to the whole host. */
void inspect_writer(inspection *found, int peer, pipe_writer *writer, bool blocked);

/* For a collective: compares calls with every rank of this host, looks for any that was lost before
 * it had done its part, and counts those behind as late. Once overdue, it asks the other hosts too.
 */
void inspect_calls(inspection *found);

#endif
