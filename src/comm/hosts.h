/* First groups over MPI: shared memory within each host, and the fabric between them. */
#ifndef COVEY_COMM_HOSTS_H
#define COVEY_COMM_HOSTS_H

#include "comm/launcher.h"

/* Collective over the processes that an MPI launcher started. */
covey_status hosts_open_world(const launcher *found, covey_group **group);

#endif
