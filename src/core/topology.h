/* How a group's ranks lie: a list of levels, each of which divides them into domains. The first
 * level is the hosts, and each later one divides the domains of the one before. A domain within a
 * host is a subtree of that host's fold, so it may fold by itself and keep the promised bits. */
#ifndef COVEY_CORE_TOPOLOGY_H
#define COVEY_CORE_TOPOLOGY_H

#include <covey/status.h>
#include <stdbool.h>

enum { MOST_LEVELS = 6 };

typedef struct level {
    int domains;      /* numbered in order of their lowest rank */
    int *domain_of;   /* by rank */
    int *index_of;    /* by rank: its place in its domain */
    int *ranks;       /* domain after domain, ascending within each */
    int *start;       /* domains + 1 places in `ranks` */
    bool consecutive; /* each domain's ranks have no gaps */
} level;

typedef struct topology {
    level levels[MOST_LEVELS];
    int level_count, size;
} topology;

/* Ranks with equal keys, which are 0 or more, share a host. NULL keys put all on one. Each host is
 * then divided so that no domain has more than `fan_in` parts; that is a power of two. */
covey_status topology_init(topology *self, const int *host_keys, int size, int fan_in);
void topology_destroy(topology *self);

static inline const level *topology_hosts(const topology *self) { return self->levels; }

static inline const int *level_ranks(const level *self, int domain) {
    return self->ranks + self->start[domain];
}

static inline int level_size(const level *self, int domain) {
    return self->start[domain + 1] - self->start[domain];
}

/* The lowest rank of a domain leads it. */
static inline int level_leader(const level *self, int domain) { return *level_ranks(self, domain); }

#endif
