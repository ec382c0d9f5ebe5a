/* Where a mailbox keeps messages whose handlers cannot run yet.
 *
 * If each of many queued messages has a handler that waits, each wait starts the next handler, and
 * the stack would overflow. So from some depth on, messages of a command that is already running
 * are put on a shelf, unless they are what is awaited. */
#ifndef COVEY_COMM_SHELVES_H
#define COVEY_COMM_SHELVES_H

#include "comm/courier.h"

/* Starts as all zero. */
typedef struct shelves {
    struct shelf *first;
    size_t messages, ever_shelved;
} shelves;

/* Keeps a copy. False when out of memory. */
bool shelves_put(shelves *self, parcel_pool *pool, const covey_mail *mail);

/* Takes the lane's earliest message of a command that `may_run`, if there is one. */
bool shelves_take(shelves *self, covey_lane which,
                  bool (*may_run)(const void *context, int command), const void *context,
                  letter *taken);

void shelves_destroy(shelves *self);

#endif
