/* One rank's seat among the ranks of its host.
 *
 * Threads and processes run the same code. They differ in whether there is an arena file, and so in
 * whether a peer's address can be used. Every function on a node may be called from several
 * threads.
 */
#ifndef COVEY_NODE_NODE_H
#define COVEY_NODE_NODE_H

#include "node/heap.h"
#include "node/roster.h"
#include <sys/types.h>

typedef struct node {
    roster *roster;
    int file; /* ARENA_PRIVATE for threads */
    int seat, seats;
    pid_t process;
    bool crowded; /* ranks outnumber cores */
    _Atomic int references;
    pthread_mutex_t failing;
    int spare_failure;    /* the entry that this seat may write; under `failing` */
    uint64_t place_limit; /* arena bytes that places may take; heaps follow */
    heap heap;
} node;

/* Fills nodes[0..seats) for threads. */
covey_status node_create_threads(int seats, node **nodes);

/* Takes a seat in an arena file and owns `file` from then on, also on failure. */
covey_status node_attach(int file, int index, int seats, bool traced, node **attached);

/* For processes, once all have attached: counts the cores and tries kernel copies. */
void node_settle(node *self);

node *node_retain(node *self);
void node_release(node *self);

/* Whether the caller is a forked child of the rank, and so must leave the seat as it is. */
bool node_is_inherited(const node *self);

#endif
