#include "core/topology.h"

#include "os/error.h"
#include <stdlib.h>

covey_status topology_init(topology *self, const int *host_keys, int size) {
    size_t ranks = (size_t)size;
    int *memory = calloc(4 * ranks + 1, sizeof *memory);
    if (!memory) return error_no_memory();
    *self = (topology){0, memory, memory + ranks, memory + 2 * ranks, memory + 3 * ranks, true};

    int *key_of_host = self->by_host; /* free until the last loop */
    for (int rank = 0; rank < size; rank++) {
        int key = host_keys ? host_keys[rank] : 0, host = self->hosts - 1;
        while (host >= 0 && key_of_host[host] != key) host--;
        if (host < 0) key_of_host[host = self->hosts++] = key;
        self->consecutive &= host == self->hosts - 1;
        self->host_of[rank] = host;
        self->local_index[rank] = self->host_start[host + 1]++;
    }
    for (int host = 0; host < self->hosts; host++)
        self->host_start[host + 1] += self->host_start[host];
    for (int rank = 0; rank < size; rank++)
        self->by_host[self->host_start[self->host_of[rank]] + self->local_index[rank]] = rank;
    return COVEY_OK;
}

void topology_destroy(topology *self) { free(self->host_of); }
