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

/* Polls if no calls are left, and allows more. With `stop_each_call` it allows none, and the clock
 * alone decides. */
void polling_count_call(polling *self, bool stop_each_call);

#endif
