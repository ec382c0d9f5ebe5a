/* The libraries that the benchmark times, apart from covey's C API on processes. */
#ifndef COVEY_BENCH_SUBJECTS_H
#define COVEY_BENCH_SUBJECTS_H

#include <covey/covey.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "cli/cycle.h"

/* MPI's own collectives, or those of the drop-in, which is linked ahead of it. */
cycle_subject subject_on_mpi(bool drop_in, int ranks);

/* Gloo over loopback TCP. The polled form is its older interface with busy-polling sockets, which
 * is its fastest for a small allreduce. `folder` is an empty one that all ranks can write to. */
cycle_subject subject_on_gloo(const char *folder, int rank, int ranks, bool polled, bool crowded);
bool gloo_can_run(const cycle *what, bool polled);

/* covey on threads of rank 0, each on the cores of the process whose place it takes. The other
 * processes sleep meanwhile. All these are collective over the processes. */
typedef struct team team;
team *team_create(int rank, int ranks, size_t largest_bytes);
void team_destroy(team *self);

/* Calibrates *rounds to `*seconds` if it is 0, and otherwise times them. Rank 0 gets the answer. */
covey_status team_measure(team *self, const cycle *what, int *rounds, double *seconds);

/* Lets the calling thread, and those that it starts, use the cores of all processes or its own. */
void team_spread(const team *self, bool over_all);

/* Before a batch, or a library that wrote nothing would pass on the result of the one before. */
void spoil_output(const cycle *cell);

/* Ends the job if memory is short. */
void *allocate(size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
