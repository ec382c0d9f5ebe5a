/* Where a mailbox keeps messages whose handlers cannot run yet.
 *
 * If each of many queued messages has a handler that waits, each wait starts the next handler, and
 * the stack would overflow. So from some depth on, messages of a command that is already running
 * are deferred, unless they are what is awaited. */
#ifndef COVEY_MAILBOX_DEFERRED_H
#define COVEY_MAILBOX_DEFERRED_H

#include "mailbox/queues.h"

/* Starts as all zero. */
typedef struct deferred_mail {
    struct deferred_command *first;
    size_t messages, ever_deferred;
} deferred_mail;

/* Keeps a copy. False when out of memory. */
bool deferred_put(deferred_mail *self, pool *spares, const covey_mail *mail);

/* Takes the lane's earliest message of a command that `may_run`, if there is one. */
bool deferred_take(deferred_mail *self, covey_lane which,
                   bool (*may_run)(const void *context, int command), const void *context,
                   taken_mail *taken);

void deferred_destroy(deferred_mail *self);

#endif
