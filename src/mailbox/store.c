#include "mailbox/store.h"

#include "core/tuning.h"
#include "node/places.h"
#include "node/staging.h"

enum { ENTRY_ALIGNMENT = 4096, FEWEST_IN_USE = 2, LIMITS_IN_USE = 4 };

/* A store's pages cost more than a few messages save. */
static bool has_store(mail_store *self, node *owner, size_t bytes) {
    if (self->own) return true;
    self->passed += bytes;
    if (self->passed < STORE_AFTER_BYTES + STORE_AFTER_MESSAGES * bytes || places_are_scarce(owner))
        return false;
    self->passed = 0;
    if (owner->file == ARENA_PRIVATE || place_reserve(owner, STORE_BYTES, &self->place) == COVEY_OK)
        self->own = store_map_open(owner, self->place);
    if (self->own && !self->own->in_arena) self->place = (uintptr_t)self->own->head;
    return self->own;
}

/* Empties the entries that nobody reads. Returns one of them, or -1 if too many are full. */
static int reclaim(mail_store *self, size_t limit) {
    int vacant = -1, in_use = 0;
    size_t bytes_in_use = 0;
    for (int i = 0; i < STORE_ENTRIES; i++) {
        if (self->own->head->readers[i] == 0) {
            self->spans[i].start = self->spans[i].end = 0;
            vacant = i;
        }
        in_use += self->spans[i].end != 0;
        bytes_in_use += self->spans[i].end - self->spans[i].start;
    }
    return in_use < FEWEST_IN_USE || bytes_in_use / LIMITS_IN_USE < limit ? vacant : -1;
}

/* The lowest, so that few pages are ever touched. It may lie past the store's end. */
static size_t find_gap(const mail_store *self, size_t bytes) {
    size_t start = ENTRY_ALIGNMENT;
    for (int i = 0; i < STORE_ENTRIES; i++)
        if (start < self->spans[i].end && self->spans[i].start < start + bytes) {
            start = self->spans[i].end;
            i = -1;
        }
    return start;
}

bool store_put(mail_store *self, node *owner, size_t limit, const void *data, size_t bytes,
               int readers, store_notice *issued) {
    if (bytes >= STORE_BYTES / FEWEST_IN_USE || !readers || !has_store(self, owner, bytes))
        return false;
    int entry = reclaim(self, limit);
    size_t span = (bytes + ENTRY_ALIGNMENT - 1) / ENTRY_ALIGNMENT * ENTRY_ALIGNMENT;
    size_t start = find_gap(self, span);
    if (entry < 0 || start + span > STORE_BYTES) return false;
    store_head *head = self->own->head;
    if (start + span > self->populated) {
        arena_populate((char *)head + self->populated, start + span - self->populated);
        self->populated = start + span;
    }
    for (size_t done = 0; done < bytes; done += LARGEST_FRAGMENT)
        stage_bytes((char *)head + start + done, (const char *)data + done,
                    bytes - done < LARGEST_FRAGMENT ? bytes - done : LARGEST_FRAGMENT);
    self->spans[entry].start = (uint32_t)start;
    self->spans[entry].end = (uint32_t)(start + span);
    head->readers[entry] = readers;
    *issued = (store_notice){self->place, (uint32_t)entry, (uint32_t)start, (uint32_t)bytes, 0};
    return true;
}

bool store_is_in_use(const mail_store *self) {
    for (int i = 0; self->own && i < STORE_ENTRIES; i++)
        if (self->own->head->readers[i]) return true;
    return false;
}

/* Notices are left over only after a failure. epoch_failure waits for any receiver that is opening
 * the store, and none begins to afterwards. */
void store_destroy(mail_store *self, epoch current) {
    if (self->own && epoch_failed(current)) epoch_failure(current);
    store_map_release(self->own);
}

const char *store_hold_begin(store_hold *self, epoch current, store_map **known,
                             const store_notice *shown) {
    if (!*known) {
        if (!epoch_borrow_begin(current)) return NULL;
        *known = store_map_open(current.node, shown->place);
        if (!epoch_borrow_end(current) || !*known) return NULL;
    }
    (*known)->references++;
    *self = (store_hold){*known, shown->entry};
    self->map->held[self->entry].start = shown->start;
    self->map->held[self->entry].bytes = shown->bytes;
    return (const char *)(*known)->head + shown->start;
}

void store_hold_end(const store_hold *self) {
    self->map->held[self->entry].bytes = 0;
    self->map->head->readers[self->entry]--;
    store_map_release(self->map);
}
