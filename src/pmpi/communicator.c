#include "pmpi/communicator.h"

#include "pmpi/host.h"
#include "pmpi/operator.h"
#include "pmpi/profile.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_GROUPS = 256,        /* of one process at a time; bounds its shared memory */
    CALLS_BEFORE_RETRY = 1000 /* after a communicator could not get a group */
};

_Atomic(communicator *) communicator_cache[1 << COMMUNICATOR_CACHE_BITS];

static atomic_bool is_open;
static int attribute_key, first_calls_to_pass;
static atomic_int groups;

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

/* MPI_ERR_OTHER cannot carry covey's message. A failure is final and covers the host, so one line
 * does for all. Returns whether it was news. */
static bool tell_once(void) {
    static atomic_bool told;
    if (atomic_exchange(&told, true)) return false;
    fprintf(stderr, "covey: %s\n", covey_error());
    return true;
}

/* Leaves all later calls to MPI, without waiting for any rank. False if that brings a failure to
 * light that no call could see, such as two ranks that each broadcast as the root. */
static bool stop_serving(communicator *self) {
    covey_status status = covey_group_free(self->group);
    if (self->group) atomic_fetch_sub(&groups, 1);
    local_reducer_free(self->reducer);
    free(self->scratch);
    self->group = NULL;
    self->reducer = NULL;
    self->scratch = NULL;
    self->polling = (polling){0};
    return status == COVEY_OK || !tell_once();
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
    bool may_serve = !inter && size > 1 && size <= covey_size(host.group);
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

/* False if some rank is on another host or from another world. Every rank finds the same. */
static bool find_members(const communicator *self, int *members) {
    const mpi_library *mpi = beneath();
    int *ranks = members + self->size;
    for (int rank = 0; rank < self->size; rank++) ranks[rank] = rank;
    MPI_Group own, neighbours;
    mpi->Comm_group(self->handle, &own);
    mpi->Comm_group(host.comm, &neighbours);
    mpi->Group_translate_ranks(own, self->size, ranks, neighbours, members);
    mpi->Group_free(&own);
    mpi->Group_free(&neighbours);
    for (int rank = 0; rank < self->size; rank++)
        if (members[rank] == MPI_UNDEFINED) return false;
    return true;
}

/* Collective. Gives every rank a group, or none. */
static covey_group *form_group(const communicator *self, const int *members, bool willing) {
    const mpi_library *mpi = beneath();
    MPI_Datatype word = MPI_UINT64_T;
    MPI_Op any = MPI_BOR;
    enum { TICKET, REFUSED };
    uint64_t vote[] = {[TICKET] = 0, [REFUSED] = !willing};
    if (self->rank == 0 && willing)
        vote[REFUSED] = covey_group_reserve(host.group, self->size, &vote[TICKET]) != COVEY_OK;
    mpi->Allreduce(MPI_IN_PLACE, vote, 2, word, any, self->handle);
    if (vote[REFUSED]) return NULL;

    covey_group *group = NULL;
    vote[REFUSED] =
        covey_group_enter(host.group, vote[TICKET], members, self->size, &group) != COVEY_OK;
    mpi->Allreduce(MPI_IN_PLACE, &vote[REFUSED], 1, word, any, self->handle);
    if (vote[REFUSED]) {
        covey_group_free(group);
        return NULL;
    }
    /* A one-sided access to this rank may wait for its next MPI call, so it must not sleep. */
    covey_set_idle(group, host_keep_mpi_moving, NULL, 0);
    covey_timing_set_clock(group, profile_is_on);
    return group;
}

bool communicator_warm_up(communicator *self) {
    if (self->calls_to_pass > 0) {
        self->calls_to_pass--;
        return false;
    }
    int members[2 * COVEY_MAX_HOST_RANKS];
    if (!find_members(self, members)) {
        stop_serving(self);
        return false;
    }
    self->reducer = local_reducer_create();
    bool has_room = atomic_fetch_add(&groups, 1) < MOST_GROUPS;
    self->group = form_group(self, members, has_room && self->reducer);
    if (self->group) return true;
    atomic_fetch_sub(&groups, 1);
    local_reducer_free(self->reducer);
    self->reducer = NULL;
    self->calls_to_pass = CALLS_BEFORE_RETRY;
    return false;
}

void communicators_open(int serve_after) {
    first_calls_to_pass = serve_after;
    beneath()->Comm_create_keyval(communicator_copy_nothing, forget, &attribute_key, NULL);
    atomic_store(&is_open, true);
    communicator *world = communicator_find(MPI_COMM_WORLD);
    if (!world) return;
    world->calls_to_pass = 0;
    communicator_warm_up(world);
}

bool communicators_close(void) {
    atomic_store(&is_open, false);
    bool sound = true;
    for (communicator *each = made; each; each = each->next_made) sound &= stop_serving(each);
    return sound;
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
