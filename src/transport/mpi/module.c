/* MPI's start and end, and the communicators that covey talks on. */
#include "transport/mpi/transfers.h"

#include <covey/system.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OPEN_MPI
#define KIND TRANSPORT_OPEN_MPI
#else
#define KIND TRANSPORT_MPICH
#endif

#define YIELD_SECONDS 2e-3
#define FAILED_EXIT_SECONDS 5.0 /* that a failing process waits for the others to end too */
enum { NAP_MICROSECONDS = 500, NOBODY = INT_MAX, LEAST_TAG_LIMIT = 32767 };

static void (*release_open_transports)(double seconds);

/* Set only if covey started MPI. */
static pid_t starter;
static MPI_Comm roll_comm = MPI_COMM_NULL;
static int ended_rank = NOBODY;

/* Transports that were released before all ranks had finished with them, as after a failure. */
static pthread_mutex_t released_lock = PTHREAD_MUTEX_INITIALIZER;
static transport *released;

/* Returns whether none is left. */
static bool drain_released(void) {
    pthread_mutex_lock(&released_lock);
    for (transport **link = &released; *link;) {
        transport *each = *link;
        if (transfers_drain(each)) {
            *link = each->next_released;
            transfers_destroy(each);
        } else {
            link = &each->next_released;
        }
    }
    bool none = !released;
    pthread_mutex_unlock(&released_lock);
    return none;
}

static void release(transport *self, bool used) {
    if (!used) {
        transfers_destroy(self);
        return;
    }
    pthread_mutex_lock(&released_lock);
    self->next_released = released;
    released = self;
    pthread_mutex_unlock(&released_lock);
    drain_released();
}

static void pause_since(double began) {
    if (covey_seconds() - began < YIELD_SECONDS)
        sched_yield();
    else
        usleep(NAP_MICROSECONDS);
}

/* MPI_Wait would spin. */
static covey_status await(MPI_Request *request, double seconds) {
    for (double began = covey_seconds(); covey_seconds() < began + seconds; pause_since(began)) {
        int done = 0;
        MPI_TRY(MPI_Test, request, &done, MPI_STATUS_IGNORE);
        if (done) return COVEY_OK;
        drain_released(); /* a rank that is awaited may itself wait for its sends to be taken */
    }
    return COVEY_ERR_DEADLINE;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while MPI still works. */
static int at_finalize(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    release_open_transports(INFINITY);
    for (double began = covey_seconds(); !drain_released();) pause_since(began);
    return MPI_SUCCESS;
}

static void watch_for_finalize(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

static covey_status duplicate(MPI_Comm comm, MPI_Comm *copy) {
    MPI_Request request;
    MPI_TRY(MPI_Comm_idup, comm, copy, &request);
    COVEY_TRY(await(&request, INFINITY));
    MPI_TRY(MPI_Comm_set_errhandler, *copy, MPI_ERRORS_RETURN);
    return COVEY_OK;
}

static covey_status open_comm(MPI_Comm comm, transport **opened, transport_facts *facts) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_finalize);
    MPI_Comm copy;
    MPI_TRY(MPI_Comm_rank, comm, &facts->rank);
    MPI_TRY(MPI_Comm_size, comm, &facts->size);
    facts->shares_mpi = !starter;
    int *largest_tag = NULL, is_known = 0;
    MPI_TRY(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, (void *)&largest_tag, &is_known);
    facts->largest_tag = is_known ? *largest_tag : LEAST_TAG_LIMIT;
    COVEY_TRY(duplicate(comm, &copy));
    return transfers_create(copy, facts->size, opened);
}

/* clang-tidy knows no way to complete a request but MPI_Wait.
 * NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

/* Each process answers before it opens a group and before it ends, so that one which ends early is
 * an error for the others, where MPI_Finalize and they would wait for each other. */
static covey_status call_roll(bool ending, double seconds) {
    static int own, lowest; /* MPI may still write here after a timeout */
    if (ended_rank != NOBODY) return COVEY_OK;
    own = NOBODY;
    if (ending) MPI_TRY(MPI_Comm_rank, roll_comm, &own);
    MPI_Request request;
    MPI_TRY(MPI_Iallreduce, &own, &lowest, 1, MPI_INT, MPI_MIN, roll_comm, &request);
    COVEY_TRY(await(&request, seconds));
    ended_rank = lowest;
    return COVEY_OK;
}

static bool has_ended(void) {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended;
}

static bool has_started(void) {
    int started = 0;
    MPI_Initialized(&started);
    return started;
}

/* A process that exits without MPI_Finalize makes the launcher end the job, which is what a failure
 * calls for, but only once the others have had time to say what went wrong. */
static void at_exit(int status, void *unused) {
    (void)unused;
    if (getpid() != starter || has_ended()) return;
    fflush(NULL);
    double limit = covey_seconds() + (status == 0 ? INFINITY : FAILED_EXIT_SECONDS);
    release_open_transports(limit - covey_seconds());
    if (call_roll(true, limit - covey_seconds()) != COVEY_OK) return;
    MPI_Comm_free(&roll_comm);
    MPI_Finalize();
}

static covey_status start_mpi(void) {
#ifdef OPEN_MPI
    /* covey yields when it has nothing to do. Open MPI would yield in every poll. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
#endif
    int level;
    MPI_TRY(MPI_Init_thread, NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    COVEY_TRY(duplicate(MPI_COMM_WORLD, &roll_comm));
    starter = getpid();
    on_exit(at_exit, NULL);
    return COVEY_OK;
}

static covey_status open_world(transport **opened, transport_facts *facts) {
    if (has_ended()) return covey_set_error(COVEY_ERR_SYSTEM, "MPI has been finalized");
    if (!has_started()) COVEY_TRY(start_mpi());
    if (starter) COVEY_TRY(call_roll(false, INFINITY));
    if (ended_rank != NOBODY)
        return covey_set_error(COVEY_ERR_RANK_LOST, "rank %d exited before the group had formed",
                               ended_rank);
    return open_comm(MPI_COMM_WORLD, opened, facts);
}

static covey_status open_handle(int fortran_handle, transport **opened, transport_facts *facts) {
    if (!has_started() || has_ended())
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "a group from a communicator needs " KIND " to be running");
    MPI_Comm comm = MPI_Comm_f2c(fortran_handle);
    int is_inter = 0;
    if (comm && comm != MPI_COMM_NULL) MPI_TRY(MPI_Comm_test_inter, comm, &is_inter);
    if (!comm || comm == MPI_COMM_NULL || is_inter)
        return covey_set_error(COVEY_ERR_ARGUMENT, "a group needs an intra-communicator");
    return open_comm(comm, opened, facts);
}

static covey_status allgather(transport *self, const void *own, void *all, int bytes) {
    MPI_Request request;
    MPI_TRY(MPI_Iallgather, own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, self->comm, &request);
    return await(&request, INFINITY);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Larger than either kind's MPI_MAX_LIBRARY_VERSION_STRING, since the other may be the one to
 * answer. */
static char version[16384];

static const char *describe(void) { return version; }

/* If the program has loaded another kind of MPI, this module's calls go there, with handles that
 * mean nothing to it. This one call takes no handle, and is allowed before MPI_Init. */
static covey_status prepare(void (*before_finalize)(double)) {
    release_open_transports = before_finalize;
    int length;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    char *kept = version; /* MPICH pads its fields */
    for (const char *next = version; *next; next++)
        if (!isspace((unsigned char)*next) || !isspace((unsigned char)next[1]))
            *kept++ = isspace((unsigned char)*next) ? ' ' : *next;
    *kept = '\0';
    bool is_open_mpi = strstr(version, TRANSPORT_OPEN_MPI) || strstr(version, "Spectrum");
    if (is_open_mpi == (strcmp(KIND, TRANSPORT_OPEN_MPI) == 0)) return COVEY_OK;
    return covey_set_error(COVEY_ERR_SYSTEM,
                           "covey was built for " KIND ", but this program uses %s", version);
}

COVEY_API const transport_module covey_transport_module = {
    .covey_version = COVEY_VERSION,
    .kind = KIND,
    .prepare = prepare,
    .describe = describe,
    .open_world = open_world,
    .open_handle = open_handle,
    .allgather = allgather,
    .post = transfers_post,
    .poll = transfers_poll,
    .refuse = transfers_refuse,
    .finish = transfers_finish,
    .release = release,
};
