/* Memory that some ranks of a host share, such as a group's. One rank reserves it and tells the
 * others its place; each opens and closes it, and exactly one closes it as `last`. */
#ifndef COVEY_NODE_PLACES_H
#define COVEY_NODE_PLACES_H

#include "node/node.h"

covey_status place_reserve(node *self, size_t bytes, uint64_t *place);

/* For processes, this one needs no reserving. */
static inline uint64_t place_of_first_group(const node *self) { return roster_bytes(self->seats); }

covey_status place_open(node *self, uint64_t place, size_t bytes, void **memory);
void place_close(node *self, uint64_t place, size_t bytes, void *memory, bool last);

/* For the last thread to leave. Where a split fails, some ranks never open its memory, so none
 * closes it as the last. */
void places_close_rest(roster *shared);

/* Whether a file size limit makes this memory scarce. */
static inline bool places_are_scarce(const node *self) {
    return self->file != ARENA_PRIVATE && self->place_limit < (uint64_t)1 << 56;
}

#endif
