#include "waiting.h"

#include "os/doorbell.h"
#include "os/futex.h"
#include "transport/mpi/transfers.h"
#include <covey/system.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdlib.h>
#include <string.h>

/* MPI_Waitany can only be ended by a message. No other has this size, which run.py makes free. */
enum { BELL_BYTES = 3, BELL_TAG = LARGEST_TAG + 1 };

typedef struct waiter {
    transport *watched;
    bool has_neighbours, has_news, is_blocked;
    MPI_Request bell;
    char rung[BELL_BYTES];
    int ended; /* the request that ended a wait and has yet to be polled, or MPI_UNDEFINED */
    MPI_Status status;
    MPI_Request *requests; /* the transport's, and then the bell */
} waiter;

static waiter *waiters; /* all ranks share the program's statics */

int own_rank(void) { return (int)sg_actor_self_get_pid() - 1; }

void waiting_begin(int ranks, transport *watched, bool has_neighbours) {
    if (!waiters) waiters = xbt_malloc0((size_t)ranks * sizeof *waiters);
    waiters[own_rank()] =
        (waiter){watched, has_neighbours, .bell = MPI_REQUEST_NULL, .ended = MPI_UNDEFINED};
}

static void block(waiter *self) {
    if (self->has_neighbours && self->bell == MPI_REQUEST_NULL)
        MPI_Irecv(self->rung, BELL_BYTES, MPI_BYTE, MPI_ANY_SOURCE, BELL_TAG, MPI_COMM_WORLD,
                  &self->bell);
    if (self->has_news) return; /* others ran meanwhile */
    int count = self->watched->count, index;
    self->requests = xbt_realloc(self->requests, (size_t)(count + 1) * sizeof(MPI_Request));
    if (count) memcpy(self->requests, self->watched->requests, (size_t)count * sizeof(MPI_Request));
    self->requests[count] = self->bell;
    self->is_blocked = true;
    MPI_Waitany(count + 1, self->requests, &index, &self->status);
    self->is_blocked = false;
    xbt_assert(index != MPI_UNDEFINED, "rank %d waits for nothing", own_rank());
    if (index == count)
        self->bell = MPI_REQUEST_NULL;
    else
        self->watched->requests[self->ended = index] = MPI_REQUEST_NULL;
}

void await_news(void) {
    waiter *self = &waiters[own_rank()];
    if (!self->has_news && self->ended == MPI_UNDEFINED) block(self);
    self->has_news = false;
}

void tell_of_news(int rank) {
    waiter *other = &waiters[rank];
    other->has_news = true;
    if (!other->is_blocked) return;
    other->is_blocked = false;
    MPI_Send((char[BELL_BYTES]){0}, BELL_BYTES, MPI_BYTE, rank, BELL_TAG, MPI_COMM_WORLD);
}

/* The linker sends the library's calls here. */
int __wrap_MPI_Testsome(int count, MPI_Request *requests, int *ended, int *indices,
                        MPI_Status *statuses);
int __wrap_sched_yield(void);

/* SimGrid's own enters the simulator once for each request. */
int __wrap_MPI_Testsome(int count, MPI_Request *requests, int *ended, int *indices,
                        MPI_Status *statuses) {
    waiter *self = &waiters[own_rank()];
    *ended = 0;
    for (int flag;; self->ended = MPI_UNDEFINED) {
        if (self->ended == MPI_UNDEFINED)
            MPI_Testany(count, requests, &self->ended, &flag, &self->status);
        if (self->ended == MPI_UNDEFINED) return MPI_SUCCESS;
        statuses[*ended] = self->status;
        indices[(*ended)++] = self->ended;
        self->has_news = true;
    }
}

int __wrap_sched_yield(void) {
    await_news();
    return 0;
}

double covey_seconds(void) { return simgrid_get_clock(); }

/* Every post and every receipt tells of news, so a sleep needs neither a waker nor an end. */
void futex_sleep(_Atomic uint32_t *word, uint32_t expected, double seconds) {
    (void)word, (void)expected, (void)seconds;
    await_news();
}

void futex_wake_all(_Atomic uint32_t *word) { (void)word; }

bool doorbell_nap(doorbell *self, double seconds) {
    (void)self, (void)seconds;
    await_news();
    return true;
}

void doorbell_close(doorbell *self) { (void)self; }
