/* A nap that ends when data reaches any of the process's internet sockets, whoever owns them. It
 * reads nothing from them. It is only a hint: a network that uses no sockets never rings. */
#ifndef COVEY_OS_DOORBELL_H
#define COVEY_OS_DOORBELL_H

#include <stdbool.h>

/* Starts as all zero. */
typedef struct doorbell {
    int epoll;
    bool is_open;
    double next_search; /* for sockets that have been opened since */
} doorbell;

/* Returns whether it rang, which it also does for what has come since the last nap. */
bool doorbell_nap(doorbell *self, double seconds);
void doorbell_close(doorbell *self);

#endif
