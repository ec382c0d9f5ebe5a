#include "node/places.h"

#include <assert.h>
#include <stdlib.h>

typedef struct private_range {
    struct private_range *next;
    void *memory;
    size_t bytes;
} private_range;

static covey_status map_private(roster *shared, size_t bytes, uint64_t *place) {
    private_range *range = malloc(sizeof *range);
    covey_status status =
        range ? arena_map(ARENA_PRIVATE, 0, bytes, &range->memory) : error_no_memory();
    if (!range || status != COVEY_OK) {
        free(range);
        return status;
    }
    range->bytes = bytes;
    *place = (uintptr_t)range->memory;
    pthread_mutex_lock(&shared->private_lock);
    range->next = shared->private_ranges;
    shared->private_ranges = range;
    pthread_mutex_unlock(&shared->private_lock);
    return COVEY_OK;
}

static void unmap_private(roster *shared, const void *memory) {
    pthread_mutex_lock(&shared->private_lock);
    private_range **link = &shared->private_ranges;
    while ((*link)->memory != memory) link = &(*link)->next;
    private_range *range = *link;
    *link = range->next;
    pthread_mutex_unlock(&shared->private_lock);
    arena_unmap(range->memory, range->bytes);
    free(range);
}

void places_close_rest(roster *shared) {
    while (shared->private_ranges) unmap_private(shared, shared->private_ranges->memory);
}

covey_status place_reserve(node *self, size_t bytes, uint64_t *place) {
    assert(bytes % ARENA_ALIGNMENT == 0);
    if (self->file == ARENA_PRIVATE) return map_private(self->roster, bytes, place);
    /* From the top down, clear of the first place. Places are never used twice. */
    uint64_t taken = atomic_fetch_add(&self->roster->reserved, bytes) + bytes;
    if (taken > self->place_limit / 2)
        return covey_set_error(COVEY_ERR_SYSTEM, "the file size limit (ulimit -f) is too low");
    *place = self->place_limit - taken;
    return COVEY_OK;
}

covey_status place_open(node *self, uint64_t place, size_t bytes, void **memory) {
    if (self->file == ARENA_PRIVATE) {
        *memory = (void *)(uintptr_t)place;
        return COVEY_OK;
    }
    if (place == place_of_first_group(self) && place + bytes > self->place_limit / 2)
        return covey_set_error(COVEY_ERR_SYSTEM, "the file size limit (ulimit -f) is too low");
    return arena_map(self->file, place, bytes, memory);
}

void place_close(node *self, uint64_t place, size_t bytes, void *memory, bool last) {
    if (self->file != ARENA_PRIVATE)
        arena_unmap(memory, bytes);
    else if (last)
        unmap_private(self->roster, memory);
    if (last) arena_discard(self->file, place, bytes);
}
