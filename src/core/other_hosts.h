/* All that the core asks about ranks on other hosts. The network layer fills in this table. */
#ifndef COVEY_CORE_OTHER_HOSTS_H
#define COVEY_CORE_OTHER_HOSTS_H

#include "core/family.h"
#include "node/mesh.h"

enum { ALL_PEERS = -1 };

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

typedef struct other_hosts {
    /* For a group that spans hosts: sets its `remote`, says farewell, and lets go of it. */
    covey_status (*add_group)(covey_group *group);
    void (*leave_group)(covey_group *group);
    void (*drop_group)(covey_group *group);

    void (*open_writer)(covey_group *group, lane which, int peer, pipe_writer *writer);
    void (*open_reader)(covey_group *group, lane which, int peer, pipe_reader *reader);
    bool (*has_written)(const covey_group *group, lane which, int peer); /* ever */
    bool (*has_left)(const covey_group *group, int peer);

    /* A copy of the peer's log, which is never ahead of its pipes. */
    const call_log *(*log)(covey_group *group, int peer);

    /* For each inspection that finds this rank waiting for the peer: asks for its log now and then,
     * and never waits. Returns when the copy was asked for. */
    double (*refresh)(covey_group *group, int peer);

    /* For a family about to fail: asks one peer or ALL_PEERS, and waits a moment for the answers.
     */
    void (*consult)(covey_group *group, int peer);

    /* Whether posted fragments still need this rank's calls in order to travel. */
    bool (*has_unsent)(const family *owner);

    /* Asks any rank of the first group about its wait. The answer comes to deadlock_hear. */
    void (*ask_about_wait)(family *owner, int rank, const wait_question *question);
} other_hosts;

static inline bool family_has_unsent(const family *self) {
    return self->other_hosts && self->other_hosts->has_unsent(self);
}

#endif
