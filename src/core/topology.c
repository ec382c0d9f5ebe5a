#include "core/topology.h"

#include "os/error.h"
#include <stdlib.h>

/* `keys` is by rank, and may be the level's own `domain_of`. */
static covey_status fill_level(level *self, const int *keys, int size) {
    int largest = 0;
    for (int rank = 0; keys && rank < size; rank++)
        if (keys[rank] > largest) largest = keys[rank];
    int *domain_of_key = calloc((size_t)largest + 1, sizeof *domain_of_key); /* plus one */
    if (!domain_of_key) return error_no_memory();
    for (int rank = 0; rank < size; rank++) {
        int *known = &domain_of_key[keys ? keys[rank] : 0];
        if (!*known) *known = ++self->domains;
        self->consecutive &= *known == self->domains;
        self->domain_of[rank] = *known - 1;
        self->index_of[rank] = self->start[*known]++;
    }
    free(domain_of_key);
    for (int domain = 0; domain < self->domains; domain++)
        self->start[domain + 1] += self->start[domain];
    for (int rank = 0; rank < size; rank++)
        self->ranks[self->start[self->domain_of[rank]] + self->index_of[rank]] = rank;
    return COVEY_OK;
}

static level *add_level(topology *self) {
    size_t ranks = (size_t)self->size;
    int *memory = calloc(4 * ranks + 1, sizeof *memory);
    if (!memory) return NULL;
    level *added = &self->levels[self->level_count++];
    *added = (level){0, memory, memory + ranks, memory + 2 * ranks, memory + 3 * ranks, true};
    return added;
}

/* Runs of a power of two are subtrees of the fold. */
static covey_status divide_hosts(topology *self, int run) {
    const level *hosts = topology_hosts(self);
    level *added = add_level(self);
    if (!added) return error_no_memory();
    for (int rank = 0; rank < self->size; rank++)
        added->domain_of[rank] =
            hosts->start[hosts->domain_of[rank]] + hosts->index_of[rank] / run * run;
    return fill_level(added, added->domain_of, self->size);
}

covey_status topology_init(topology *self, const int *host_keys, int size, int fan_in) {
    *self = (topology){.size = size};
    level *hosts = add_level(self);
    if (!hosts) return error_no_memory();
    COVEY_TRY(fill_level(hosts, host_keys, size));
    int run = 1, room = MOST_LEVELS - 1;
    for (int host = 0; host < hosts->domains; host++)
        for (; room > 0 && run * fan_in < level_size(hosts, host); room--) run *= fan_in;
    for (; run > 1; run /= fan_in) COVEY_TRY(divide_hosts(self, run));
    return COVEY_OK;
}

void topology_destroy(topology *self) {
    for (int i = 0; i < self->level_count; i++) free(self->levels[i].domain_of);
}
