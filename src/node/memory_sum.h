/* The memory that a host's processes need between them. The sum lies in the roster, so it is as
 * private as the arena and ends with it. A process is in one sum at most. */
#ifndef COVEY_NODE_MEMORY_SUM_H
#define COVEY_NODE_MEMORY_SUM_H

#include "node/roster.h"

/* Moves this process's need to that roster's sum. */
void memory_sum_join(roster *shared);

/* Takes it out again, if it is there. */
void memory_sum_leave(const roster *shared);

#endif
