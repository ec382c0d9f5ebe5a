/* One rank's mapping of the memory that holds a sender's entries. It needs nothing of the node,
 * which a kept payload may outlive, and the last rank to release it frees the pages. */
#ifndef COVEY_MAILBOX_STORE_MAP_H
#define COVEY_MAILBOX_STORE_MAP_H

#include "node/node.h"

enum { STORE_BYTES = 32 << 20, STORE_ENTRIES = 16 };

/* At the memory's start. */
typedef struct store_head {
    _Atomic int users; /* the ranks that map it */
    _Atomic int readers[STORE_ENTRIES];
} store_head;

typedef struct store_map {
    store_head *head;
    bool in_arena; /* or else all threads use one mapping */
    _Atomic int references;
    /* By entry, what this rank is reading. A forked child gets a copy of its own. */
    struct {
        _Atomic uint32_t start, bytes;
    } held[STORE_ENTRIES];
    char *copy;
    struct store_map *next;
} store_map;

/* For threads a place is an address, and 0 makes new memory. NULL when out of memory. */
store_map *store_map_open(const node *owner, uint64_t place);

/* On any thread. NULL is allowed. */
void store_map_release(store_map *self);

#endif
