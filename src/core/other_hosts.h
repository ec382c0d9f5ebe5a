/* All that the core asks about ranks on other hosts. The network layer fills in this table. */
#ifndef COVEY_CORE_OTHER_HOSTS_H
#define COVEY_CORE_OTHER_HOSTS_H

#include "core/family.h"
#include "node/mesh.h"

enum { ALL_PEERS = -1, RELATIVES = 3 };

typedef struct wait_question {
    uint64_t search;
    double asked;
    rank_set members;
} wait_question;

typedef struct wait_answer {
    uint64_t search;
    int64_t balance;    /* packets with news that it sent to the members, less those from them */
    wait_report report; /* `since` is on the asker's clock, and errs toward the past */
} wait_answer;

/* A large message goes to another host by wire: only its stamp and size cross the pipe, and its
 * bytes go in pieces, from and into the caller's memory where they can. A pipe's end has one wire
 * at a time, and these take its carrier. On failure they fail the family. */
typedef struct wire_class {
    /* After pipe_reserve of 0 bytes. The wire sends from `memory`, or else has room of its own.
     * Unless it `may_lend` that memory to the transport, it copies each piece. `crosses`: as much
     * comes the other way, and neither end works on the bytes. */
    void (*begin_sending)(pipe_writer *writer, uint64_t stamp, size_t bytes, size_t element_size,
                          const char *memory, bool may_lend, bool crosses);
    /* Takes a FRAGMENT_WIRED. The wire receives into `memory`, or else into room of its own. */
    void (*begin_receiving)(pipe_reader *reader, char *memory);

    /* Where the next bytes have come, or where to write them; NULL if not yet. Lowers *bytes to how
     * many that is. Not for sending from memory. */
    char *(*next)(void *carrier, bool sends, size_t *bytes);

    /* The message has been read, or is ready to be sent, up to there. */
    void (*reach)(void *carrier, bool sends, size_t position);

    /* Sends what it can. Returns up to where the transport is done with the message. */
    size_t (*flush)(void *carrier);

    /* Whether a piece that this rank awaits had been sent when the peer last answered. */
    bool (*is_arriving)(const void *carrier);
} wire_class;

typedef struct other_hosts {
    const wire_class *wire;

    /* For a group that spans hosts: sets its `remote`, says farewell, and lets go of it. */
    covey_status (*add_group)(covey_group *group);
    void (*leave_group)(covey_group *group);
    void (*drop_group)(covey_group *group);

    /* The rank that says farewell to this one unasked: one of three, for `which` from 0; or -1. */
    int (*relative)(const covey_group *group, int which);

    void (*open_writer)(covey_group *group, lane which, int peer, pipe_writer *writer);
    void (*open_reader)(covey_group *group, lane which, int peer, pipe_reader *reader);
    bool (*has_written)(const covey_group *group, lane which, int peer); /* ever; or ALL_PEERS */
    bool (*has_left)(const covey_group *group, int peer);

    /* A copy of the peer's log, which is never ahead of its pipes. */
    const call_log *(*log)(covey_group *group, int peer);

    /* For each inspection that finds this rank waiting for the peer: asks for its log now and then,
     * and never waits. Returns when the copy was asked for. */
    double (*refresh)(covey_group *group, int peer);

    /* When the peer's long wait began, by its own clock, if it has lately said so; else 0. */
    double (*waits_since)(const covey_group *group, int peer);

    /* For a family about to fail: asks one peer or ALL_PEERS, and waits a moment for the answers.
     */
    void (*consult)(covey_group *group, int peer);

    /* Whether posted fragments still need this rank's calls in order to travel. */
    bool (*has_unsent)(const family *owner);

    /* For a family that has failed: tells the other hosts, and waits until the transport has let go
     * of the caller's memory. */
    void (*give_up)(family *owner);

    /* Sleeps in such a way that packets may end it, but not the ranks of this host. Returns whether
     * one may have. */
    bool (*nap)(family *owner, double seconds);

    /* Asks any rank of the first group about its wait. The answer comes to deadlock_hear. */
    void (*ask_about_wait)(family *owner, int rank, const wait_question *question);
} other_hosts;

static inline bool family_has_unsent(const family *self) {
    return self->other_hosts && self->other_hosts->has_unsent(self);
}

#endif
