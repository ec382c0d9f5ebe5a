/* Giving a communicator a group. These are collective, and give every rank a group or none. Any
 * rank may be unwilling. */
#ifndef COVEY_PMPI_FORMING_H
#define COVEY_PMPI_FORMING_H

#include "pmpi/beneath.h"
#include <covey/covey.h>

covey_group *form_on_one_host(MPI_Comm comm, bool willing);

/* The group has a transport and a family to itself, so threads may use several such at once. If a
 * rank is willing but unable, the first such says why on standard error. */
covey_group *form_across_hosts(MPI_Comm comm, bool willing);

#endif
