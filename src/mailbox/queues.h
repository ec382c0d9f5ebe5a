/* Carries a mailbox's messages. It runs no handlers, so it can be an engine.
 *
 * A message goes straight into its pipe. What does not fit waits in a backlog, where small messages
 * gather into batches, so the further a receiver falls behind, the less each message costs it.
 * Of large mail on one host, only a notice of an entry in the store goes that way.
 *
 * Handlers cannot wait for room, since the rank at the other end may be doing the same. Instead, a
 * rank whose handlers overfill its backlog tells every rank to pause the sends that can wait. Those
 * are the only source of new work, so the backlog stops growing. */
#ifndef COVEY_MAILBOX_QUEUES_H
#define COVEY_MAILBOX_QUEUES_H

#include "core/group.h"
#include "mailbox/buffer.h"
#include "mailbox/store.h"
#include <covey/mailbox.h>

enum { MAIL_LANES = 2 };

typedef struct mail_lane {
    buffer_queue *backlogs; /* by rank */
    int *behind;            /* the ranks with a backlog */
    int behind_count;
    size_t backlog_bytes;
    mail_buffer **arriving; /* by rank: a buffer of which some fragments have come */
    int next_source;
    buffer_queue inbox;
    size_t inbox_bytes;
} mail_lane;

typedef struct mail_queues {
    engine engine;
    mail_lane lanes[MAIL_LANES];
    pool spares;
    mail_store store;
    store_map **maps; /* by rank */
    size_t limit;
    size_t outgoing, incoming; /* messages in backlogs, and in inboxes */
    uint64_t sent, finished;   /* ever; pauses and resumptions count too */
    bool congested;            /* this rank has paused the others */
    int pauses;                /* ranks that have paused this one */
    int listening;             /* during a wait, the lanes that it serves; else 0 */
    bool needs_peers;          /* that wait ends only if another rank sends */
} mail_queues;

/* A message taken out of an inbox, and the buffer to release when done with it. */
typedef struct taken_mail {
    covey_mail mail;
    mail_buffer *buffer;
} taken_mail;

/* False when out of memory; it must be destroyed all the same. The class's other members are
 * queues_advance and the two after it. */
bool queues_init(mail_queues *self, const engine_class *class, covey_group *group, size_t limit);
void queues_destroy(mail_queues *self);

bool queues_advance(engine *base);
void queues_inspect(engine *base, inspection *found);
void queues_abandon(engine *base, covey_status why);

/* When out of memory, these fail the family. */
void queues_send(mail_queues *self, int to, covey_lane which, int command, const void *data,
                 size_t bytes);
void queues_broadcast(mail_queues *self, covey_lane which, int command, const void *data,
                      size_t bytes);

/* For after a handler's send. */
void queues_pause_if_congested(mail_queues *self, covey_lane which);

/* Moves a few arrivals from each rank to the inbox, up to the limit. Returns whether any moved. */
bool queues_collect(mail_queues *self, covey_lane which);

/* The inbox must not be empty. */
taken_mail queues_take(mail_queues *self, covey_lane which);

/* For a buffer that has arrived. */
void queues_release(mail_queues *self, mail_buffer *arrived);

/* The same without the pool, on any thread. */
void queues_discard(mail_buffer *arrived);

/* A buffer with only the message's payload, for queues_discard: the message's own, which
 * it then lacks, or a copy out of a batch. NULL when out of memory. */
mail_buffer *queues_hand_over(mail_queues *self, taken_mail *taken);

static inline const char *queues_payload(const mail_buffer *single) {
    return single->origin ? single->origin : single->data;
}

/* The message of a buffer that holds only one. */
taken_mail queues_open(mail_buffer *single, covey_lane which);

#endif
