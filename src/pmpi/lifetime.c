/* Starting with MPI, and stopping with it. */
#include "pmpi/communicator.h"
#include "pmpi/datatype.h"
#include "pmpi/host.h"
#include "pmpi/operator.h"
#include "pmpi/profile.h"
#include "pmpi/trace.h"
#include "timing/timeline.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SERVE_AFTER = 16 };

static bool prints_profile;

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    if (!text || !*text) return otherwise;
    char *end;
    long value = strtol(text, &end, 10);
    if (!*end && value >= 0 && value <= INT_MAX) return (int)value;
    fprintf(stderr, "covey: ignoring %s=%s, which is not a whole number from 0 up\n", name, text);
    return otherwise;
}

/* MPI_Finalize, called from any language, first deletes the attributes of MPI_COMM_SELF, latest
 * first. So this runs after the program's own callbacks, while MPI still works. */
static int stop(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    profile_end();
    if (!communicators_close()) beneath()->Comm_call_errhandler(beneath()->world, MPI_ERR_OTHER);
    if (prints_profile) profile_report();
    tracing_close();
    host_close();
    return MPI_SUCCESS;
}

static void start(void) {
    const mpi_library *mpi = beneath();
    int rank;
    mpi->Comm_rank(mpi->world, &rank);
    /* A launcher may not give every rank the same environment. */
    enum { PROFILE, SERVE_AFTER, SERVE_HOSTS, TRACE, PRETEND, SETTINGS };
    const char *layout = getenv("COVEY_HOSTS");
    int settings[SETTINGS] = {[PROFILE] = setting("COVEY_PROFILE", 0),
                              [SERVE_AFTER] = setting("COVEY_SERVE_AFTER", -1),
                              [SERVE_HOSTS] = setting("COVEY_SERVE_HOSTS", -1),
                              [TRACE] = rank == 0 && timeline_wanted(),
                              [PRETEND] = layout && *layout};
    mpi->Allreduce(MPI_IN_PLACE, settings, SETTINGS, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    prints_profile = settings[PROFILE] > 0;
    profile_is_on = (settings[TRACE] && tracing_open()) || prints_profile;
    reach_policy = settings[SERVE_HOSTS] < 0 ? SERVE_HOSTS_IF_FASTER : settings[SERVE_HOSTS];
    profile_depth++;
    host_open(settings[PRETEND]);
    operators_open();
    datatypes_open();
    /* Before the attribute below, so that the transport, which sets one too, outlasts stop(). */
    communicators_open(settings[SERVE_AFTER] < 0 ? DEFAULT_SERVE_AFTER : settings[SERVE_AFTER]);
    profile_depth--;
    profile_begin();
    int key;
    mpi->Comm_create_keyval(communicator_copy_nothing, stop, &key, NULL);
    mpi->Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

int MPI_Init(int *argc, char ***argv) {
    int result = beneath()->Init(argc, argv);
    if (result == MPI_SUCCESS) start();
    return result;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    int result = beneath()->Init_thread(argc, argv, required, provided);
    if (result == MPI_SUCCESS) start();
    return result;
}
