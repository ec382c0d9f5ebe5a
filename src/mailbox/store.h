/* Large mail that its receivers read where the sender put it, which saves each of them a copy.
 *
 * A sender has one store of shared memory. It fills an entry there and sends only a notice;
 * the entry is free again once every receiver has given its hold back. Nobody ever waits for one:
 * mail that finds none goes through the pipes. */
#ifndef COVEY_MAILBOX_STORE_H
#define COVEY_MAILBOX_STORE_H

#include "mailbox/store_map.h"
#include "node/epoch.h"

typedef struct store_notice {
    uint64_t place; /* of the store */
    uint32_t entry, start, bytes, command;
} store_notice;

/* It stays good after the mailbox and its group have ended. */
typedef struct store_hold {
    store_map *map;
    uint32_t entry;
} store_hold;

/* Starts as all zero. */
typedef struct mail_store {
    store_map *own;
    uint64_t place;
    size_t passed; /* bytes of large mail before there was a store */
    size_t populated;
    struct {
        uint32_t start, end;
    } spans[STORE_ENTRIES];
} mail_store;

/* Copies the bytes into an entry for `readers` notices, unless the pipes are the better way.
 * Receivers may fall behind by a few times `limit`. */
bool store_put(mail_store *self, node *owner, size_t limit, const void *data, size_t bytes,
               int readers, store_notice *issued);
bool store_is_in_use(const mail_store *self);
void store_destroy(mail_store *self, epoch current);

/* The notice's bytes, or NULL if they cannot be mapped or the job has failed. `*known` is the
 * sender's store, NULL at first, for store_map_release. */
const char *store_hold_begin(store_hold *self, epoch current, store_map **known,
                             const store_notice *shown);

/* On any thread. */
void store_hold_end(const store_hold *self);

#endif
