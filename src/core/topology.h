/* Which ranks of a group share a host. */
#ifndef COVEY_CORE_TOPOLOGY_H
#define COVEY_CORE_TOPOLOGY_H

#include <covey/status.h>
#include <stdbool.h>

typedef struct topology {
    int hosts;        /* numbered in order of their lowest rank */
    int *host_of;     /* by rank */
    int *local_index; /* by rank: its place among the ranks of its host */
    int *by_host;     /* the ranks, host after host, ascending within each */
    int *host_start;  /* hosts + 1 places in by_host */
    bool consecutive; /* each host's ranks have no gaps */
} topology;

/* Ranks with equal keys share a host. NULL keys put all on one. */
covey_status topology_init(topology *self, const int *host_keys, int size);
void topology_destroy(topology *self);

static inline const int *topology_ranks(const topology *self, int host) {
    return self->by_host + self->host_start[host];
}

static inline int topology_host_size(const topology *self, int host) {
    return self->host_start[host + 1] - self->host_start[host];
}

#endif
