#include "pmpi/polling.h"

#include "pmpi/host.h"

/* A poll that finds nothing to do takes under a hundredth of this. One that moves data takes a good
 * part of it, so polls then come closer together. */
#define POLL_SECONDS 2e-4
enum { MOST_CALLS_BETWEEN = 2048 };

void polling_count_call(polling *self, bool stop_each_call) {
    if (self->calls_left > 0) {
        self->calls_left--;
        return;
    }
    double now = covey_seconds(), elapsed = now - self->last_began;
    if (stop_each_call && elapsed < POLL_SECONDS) return;
    self->last_began = now;
    host_keep_mpi_moving(NULL);
    if (stop_each_call) return;
    int calls = elapsed < POLL_SECONDS ? 2 * self->calls_between
                                       : (int)(self->calls_between * POLL_SECONDS / elapsed);
    self->calls_between = calls < 1 ? 1 : calls < MOST_CALLS_BETWEEN ? calls : MOST_CALLS_BETWEEN;
    self->calls_left = self->calls_between - 1;
}
