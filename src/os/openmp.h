/* Under OMP_PROC_BIND and its like, an OpenMP runtime binds the thread that loads it to one place,
 * and every thread and process that starts from there inherits that. The runtime's list of places
 * still tells which cores the process was given. */
#ifndef COVEY_OS_OPENMP_H
#define COVEY_OS_OPENMP_H

#include "os/cores.h"
#include <stdbool.h>

/* Whether the environment asks an OpenMP runtime to bind. */
bool openmp_may_bind(void);

/* If a runtime has bound the calling thread, gives the cores of all places and returns true. */
bool openmp_find_cores(core_set *cores);

/* Gives the calling thread those cores. */
void openmp_unbind(void);

/* The same for a process among other ranks, each of whose runtimes picks the same first place,
 * unless its launcher has given it cores of its own. */
void openmp_unbind_rank(void);

#endif
