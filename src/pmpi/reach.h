/* Where a communicator's ranks are, and so which of its calls covey serves. */
#ifndef COVEY_PMPI_REACH_H
#define COVEY_PMPI_REACH_H

#include "pmpi/call.h"

typedef enum reach {
    REACH_UNKNOWN,
    REACH_NONE, /* covey serves no call */
    REACH_ONE_HOST,
    REACH_LONE_RANKS,  /* each on a host of its own */
    REACH_SHARED_HOSTS /* several hosts, of which some have several ranks */
} reach;

/* The values of COVEY_SERVE_HOSTS. */
typedef enum serve_hosts {
    SERVE_HOSTS_NEVER,
    SERVE_HOSTS_IF_FASTER,
    SERVE_HOSTS_ALWAYS
} serve_hosts;

/* The same on every rank of MPI_COMM_WORLD. */
extern serve_hosts reach_policy;

static inline bool reach_spans_hosts(reach found) { return found >= REACH_LONE_RANKS; }

/* Collective over an intra-communicator, whose ranks all find the same. */
reach reach_find(MPI_Comm comm);

/* Fills in, for each rank of a communicator on one host, its rank in host.comm. */
void reach_list_neighbours(MPI_Comm comm, int size, int *members);

/* The sizes of one kind of call that covey serves. A call's size is the bytes of its whole vector,
 * or 0 in the v and w calls where no rank knows all the blocks. */
typedef struct size_range {
    size_t least, most;
} size_range;

static inline bool size_range_has(size_range sizes, size_t bytes) {
    return bytes >= sizes.least && bytes <= sizes.most;
}

void reach_served_sizes(reach found, size_range served[CALL_KINDS]);

#endif
