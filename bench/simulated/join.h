/* Stands in for the launcher and the module loader. All ranks live in one process, so a host's
 * ranks share memory as threads do. */
#ifndef COVEY_SIMULATED_JOIN_H
#define COVEY_SIMULATED_JOIN_H

#include <covey/group.h>

/* Each run of `host_ranks` ranks is a host. It waits for no other rank. */
covey_status join_simulated(int ranks, int host_ranks, covey_group **group);

#endif
