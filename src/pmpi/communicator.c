#include "pmpi/communicator.h"

#include "pmpi/forming.h"
#include "pmpi/host.h"
#include "pmpi/operator.h"
#include "pmpi/profile.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_GROUPS = 256, /* of one process at a time; bounds its shared memory */
    MOST_SPANNING_GROUPS =
        32, /* besides those; each has buffers, files and one of MPI's contexts */
    CALLS_BEFORE_RETRY = 1000, /* after a communicator could not get a group */
    /* A group across hosts takes milliseconds to form, so it must be earned by this many times more
     * calls. A large call counts as one more for each so many bytes. */
    SPANNING_PATIENCE = 16,
    BYTES_PER_CALL = 4096
};

_Atomic(communicator *) communicator_cache[1 << COMMUNICATOR_CACHE_BITS];

static atomic_bool is_open;
static int attribute_key, first_calls_to_pass;
static atomic_int groups[2]; /* on one host, and across hosts */

/* MPI is never called under this lock, since MPI may hold its own when it calls back. */
static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static communicator *made, *unused;

/* The communicators that this thread is inside MPI_Comm_free for. The program's attribute callbacks
 * may still use them, but MPI cannot take a new attribute then. */
typedef struct ending {
    MPI_Comm comm;
    const struct ending *outer;
} ending;
static _Thread_local const ending *endings;

static _Atomic(communicator *) *cache_slot(MPI_Comm comm) {
    return &communicator_cache[handle_slot(HANDLE_BITS(comm), COMMUNICATOR_CACHE_BITS)];
}

static communicator *take_record(void) {
    pthread_mutex_lock(&records_lock);
    communicator *self = unused;
    if (self) {
        unused = self->next_unused;
    } else if ((self = calloc(1, sizeof *self))) {
        self->next_made = made;
        made = self;
    }
    pthread_mutex_unlock(&records_lock);
    return self;
}

/* MPI_ERR_OTHER cannot carry covey's message. A failure is final and may cover the host, so one
 * line does for all. Returns whether it was news. */
static bool tell_once(void) {
    static atomic_bool told;
    if (atomic_exchange(&told, true)) return false;
    fprintf(stderr, "covey: %s\n", covey_error());
    return true;
}

/* Leaves all later calls to MPI. False if that brings a failure to light that no call could see,
 * such as two ranks that each broadcast as the root. */
static bool stop_serving_by(communicator *self, covey_status (*free_group)(covey_group *)) {
    profile_depth++;
    covey_status status = free_group(self->group);
    profile_depth--;
    if (self->group) atomic_fetch_sub(&groups[reach_spans_hosts(self->reach)], 1);
    local_reducer_free(self->reducer);
    free(self->scratch);
    self->group = NULL;
    self->reducer = NULL;
    self->scratch = NULL;
    self->polling = (polling){0};
    return status == COVEY_OK || !tell_once();
}

/* Waits for no rank. */
static bool stop_serving(communicator *self) {
    return stop_serving_by(self, covey_group_free_at_once);
}

static int forget(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)extra;
    communicator *self = value;
    stop_serving(self);
    atomic_store(&self->handle, beneath()->null_comm);
    pthread_mutex_lock(&records_lock);
    self->next_unused = unused;
    unused = self;
    pthread_mutex_unlock(&records_lock);
    return MPI_SUCCESS;
}

int communicator_copy_nothing(MPI_Comm comm, int key, void *extra, void *value, void *copy,
                              int *copied) {
    (void)comm, (void)key, (void)extra, (void)value, (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

static communicator *make_record(MPI_Comm comm) {
    const mpi_library *mpi = beneath();
    int inter, rank, size;
    mpi->Comm_test_inter(comm, &inter);
    mpi->Comm_rank(comm, &rank);
    mpi->Comm_size(comm, &size);
    bool may_serve =
        !inter && size > 1 && (size <= covey_size(host.group) || reach_policy != SERVE_HOSTS_NEVER);
    size_t *scratch = may_serve ? calloc(SCRATCH_ARRAYS * (size_t)size, sizeof *scratch) : NULL;
    communicator *self = may_serve && !scratch ? NULL : take_record();
    if (!self) {
        /* The other ranks will expect this one to take part, so it cannot just pass the call on. */
        free(scratch);
        mpi->Comm_call_errhandler(comm, MPI_ERR_NO_MEM);
        return NULL;
    }
    self->rank = rank;
    self->size = size;
    self->scratch = scratch;
    self->reach = REACH_UNKNOWN;
    reach_served_sizes(self->reach, self->served);
    self->calls_to_pass = first_calls_to_pass;
    self->profiled = (covey_usage){0};
    atomic_store(&self->handle, comm);
    mpi->Comm_set_attr(comm, attribute_key, self);
    return self;
}

static bool may_have_record(MPI_Comm comm) {
    for (const ending *each = endings; each; each = each->outer)
        if (each->comm == comm) return false;
    return atomic_load(&is_open) && comm && comm != beneath()->null_comm;
}

communicator *communicator_find(MPI_Comm comm) {
    communicator *self = communicator_cached(comm);
    if (self) return self->scratch ? self : NULL;
    int found;
    if (!may_have_record(comm) ||
        beneath()->Comm_get_attr(comm, attribute_key, &self, &found) != MPI_SUCCESS)
        return NULL;
    if (!found && !(self = make_record(comm))) return NULL;
    atomic_store(cache_slot(comm), self);
    return self->scratch ? self : NULL;
}

/* Collective. False if covey will never serve the communicator. */
static bool survey(communicator *self) {
    self->reach = reach_find(self->handle);
    reach_served_sizes(self->reach, self->served);
    if (self->reach == REACH_NONE) stop_serving(self);
    return self->reach != REACH_NONE;
}

/* Collective. */
static bool form_group(communicator *self) {
    bool spans = reach_spans_hosts(self->reach);
    self->reducer = local_reducer_create();
    bool has_room =
        atomic_fetch_add(&groups[spans], 1) < (spans ? MOST_SPANNING_GROUPS : MOST_GROUPS);
    self->group =
        (spans ? form_across_hosts : form_on_one_host)(self->handle, has_room && self->reducer);
    if (self->group) {
        covey_timing_set_clock(self->group, profile_is_on);
        return true;
    }
    atomic_fetch_sub(&groups[spans], 1);
    local_reducer_free(self->reducer);
    self->reducer = NULL;
    self->calls_to_pass = CALLS_BEFORE_RETRY;
    return false;
}

bool communicator_warm_up(communicator *self, call_kind kind, size_t bytes) {
    if (self->reach == REACH_UNKNOWN && self->calls_to_pass <= 0) {
        if (!survey(self)) return false;
        if (reach_spans_hosts(self->reach))
            self->calls_to_pass = (int64_t)first_calls_to_pass * (SPANNING_PATIENCE - 1);
    }
    if (!size_range_has(self->served[kind], bytes)) return false;
    if (self->calls_to_pass <= 0) return form_group(self);
    self->calls_to_pass -=
        1 + (int64_t)(reach_spans_hosts(self->reach) ? bytes / BYTES_PER_CALL : 0);
    return false;
}

void communicators_open(int serve_after) {
    first_calls_to_pass = serve_after;
    beneath()->Comm_create_keyval(communicator_copy_nothing, forget, &attribute_key, NULL);
    atomic_store(&is_open, true);
    communicator *world = communicator_find(MPI_COMM_WORLD);
    if (!world || !survey(world) || form_group(world) || !reach_spans_hosts(world->reach)) return;
    /* What the world cannot have, its parts will not get either. */
    reach_policy = SERVE_HOSTS_NEVER;
    stop_serving(world);
}

/* Ranks hold their records in any order, so they can wait for each other in only one. */
bool communicators_close(void) {
    atomic_store(&is_open, false);
    bool sound = true;
    communicator *world = NULL;
    for (communicator *each = made; each; each = each->next_made)
        if (each->handle == beneath()->world)
            world = each;
        else
            sound &= stop_serving(each);
    return (!world || stop_serving_by(world, covey_group_free)) && sound;
}

int communicator_raise(communicator *self) {
    tell_once();
    beneath()->Comm_call_errhandler(self->handle, MPI_ERR_OTHER);
    return MPI_ERR_OTHER;
}

int communicator_abort(communicator *self, const char *reason) {
    covey_abort(self->group, reason);
    return communicator_raise(self);
}

static int end_with(int (*end)(MPI_Comm *), MPI_Comm *comm) {
    /* Freeing the world is an error, after which it must work as before. */
    if (!comm || !may_have_record(*comm) || *comm == beneath()->world) return end(comm);
    communicator *self;
    int found = 0, late_error = MPI_SUCCESS;
    beneath()->Comm_get_attr(*comm, attribute_key, &self, &found);
    if (found && !stop_serving(self)) late_error = communicator_raise(self);
    ending this = {*comm, endings};
    endings = &this;
    int result = end(comm);
    endings = this.outer;
    return result != MPI_SUCCESS ? result : late_error;
}

int MPI_Comm_free(MPI_Comm *comm) { return end_with(beneath()->Comm_free, comm); }
int MPI_Comm_disconnect(MPI_Comm *comm) { return end_with(beneath()->Comm_disconnect, comm); }
