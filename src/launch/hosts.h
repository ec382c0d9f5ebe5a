/* First groups over MPI: shared memory within each host, and the transport between them. */
#ifndef COVEY_LAUNCH_HOSTS_H
#define COVEY_LAUNCH_HOSTS_H

#include "launch/launcher.h"

/* Collective over the processes that an MPI launcher started. */
covey_status hosts_open_world(const launcher *found, covey_group **group);

#endif
