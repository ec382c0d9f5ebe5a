/* MPI moves a program's messages only inside its own calls. A collective that covey serves is none,
 * and one that never waits would leave them standing, so every so many calls poll MPI. */
#ifndef COVEY_PMPI_POLLING_H
#define COVEY_PMPI_POLLING_H

#include <stdbool.h>

/* All zero at first. Counting calls is cheaper than reading the clock in each. */
typedef struct polling {
    int calls_left, calls_between;
    double last_began;
} polling;

/* Polls if it is time to, and sets `calls_left`. With `stop_each_call` that stays at 0, and the
 * clock alone decides. */
void polling_resume(polling *self, bool stop_each_call);

#endif
