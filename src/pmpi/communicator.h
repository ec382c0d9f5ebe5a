/* The drop-in's record of a communicator.
 *
 * A record is an attribute of its communicator, so MPI says when it ends, however it is freed. A
 * cache by handle stands in front of the attribute. Records are reused but never given back to
 * malloc, so a thread may read the handle of any record that it finds in the cache. The rest
 * belongs to whoever is in a collective on that communicator, which MPI limits to one thread. */
#ifndef COVEY_PMPI_COMMUNICATOR_H
#define COVEY_PMPI_COMMUNICATOR_H

#include "os/hot.h"
#include "pmpi/call.h"
#include "pmpi/polling.h"
#include "pmpi/reach.h"
#include <covey/covey.h>

typedef struct communicator {
    _Atomic(MPI_Comm) handle;
    covey_group *group; /* NULL until the communicator has been used enough */
    int rank, size;
    size_t *scratch; /* SCRATCH_ARRAYS arrays by rank; NULL if covey will never serve it */
    polling polling; /* no calls are left unless there is scratch */
    size_range served[CALL_KINDS];
    reach reach;
    int64_t calls_to_pass;
    struct local_reducer *reducer;
    covey_usage profiled;
    struct communicator *next_made, *next_unused;
} communicator;

enum { SCRATCH_ARRAYS = 4, COMMUNICATOR_CACHE_BITS = 10 };

extern _Atomic(communicator *) communicator_cache[1 << COMMUNICATOR_CACHE_BITS];

/* Collective over MPI_COMM_WORLD. Other communicators leave their first `serve_after` calls to MPI.
 */
void communicators_open(int serve_after);

/* False if it finds a mismatch that no call could see. */
bool communicators_close(void);

HOT_INLINE communicator *communicator_cached(MPI_Comm comm) {
    communicator *cached = atomic_load_explicit(
        &communicator_cache[handle_slot(HANDLE_BITS(comm), COMMUNICATOR_CACHE_BITS)],
        memory_order_acquire);
    return cached && atomic_load_explicit(&cached->handle, memory_order_relaxed) == comm ? cached
                                                                                         : NULL;
}

/* NULL if covey does not serve this communicator and never will. Not collective. */
communicator *communicator_find(MPI_Comm comm);

/* The same, and counts a call towards the next poll. Also NULL if that or a look-up is due. */
HOT_INLINE communicator *communicator_find_quickly(MPI_Comm comm) {
    communicator *cached = communicator_cached(comm);
    if (!cached || cached->polling.calls_left == 0) return NULL;
    cached->polling.calls_left--;
    return cached;
}

/* `bytes` is the call's size as reach.h defines it, which is the same on every rank. */
HOT_INLINE bool communicator_serves(const communicator *self, call_kind kind, size_t bytes) {
    return self->group && size_range_has(self->served[kind], bytes);
}

bool communicator_warm_up(communicator *self, call_kind kind, size_t bytes);

/* Collective, for a call whose arguments are good: whether covey is to serve it. */
HOT_INLINE bool communicator_is_ready(communicator *self, call_kind kind, size_t bytes) {
    return self->group ? communicator_serves(self, kind, bytes)
                       : communicator_warm_up(self, kind, bytes);
}

/* Prints the thread's covey error, calls the communicator's error handler, and returns the code. */
__attribute__((cold)) int communicator_raise(communicator *self);

/* For an error that only this rank can see: fails the other ranks too, and raises it. */
__attribute__((cold)) int communicator_abort(communicator *self, const char *reason);

HOT_INLINE int communicator_result(communicator *self, covey_status status) {
    if (status == COVEY_OK) return MPI_SUCCESS;
    int code = communicator_raise(self);
    if (code == PASS_ON) __builtin_unreachable(); /* so the caller need not keep its arguments */
    return code;
}

MPI_Comm_copy_attr_function communicator_copy_nothing;

#endif
