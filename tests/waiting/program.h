/* Seeded random programs of collectives, messages and mail. Each is one list of actions that all
 * ranks go through in order, so it is correct unless an error is planted. */
#ifndef COVEY_TESTS_WAITING_PROGRAM_H
#define COVEY_TESTS_WAITING_PROGRAM_H

#include <covey/covey.h>

typedef struct program {
    uint64_t seed;
    bool has_error; /* in one rank: a wrong group, order or tag, or a missing call */
} program;

/* What one rank saw. */
typedef struct outcome {
    covey_status status;
    double waited;      /* in the call that failed */
    bool chain_is_true; /* as far as this rank can tell */
    char message[1024];
} outcome;

void program_run(const program *self, covey_group *world, outcome *seen);

#endif
