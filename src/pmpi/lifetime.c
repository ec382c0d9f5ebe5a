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
    int settings[] = {setting("COVEY_PROFILE", 0), setting("COVEY_SERVE_AFTER", -1),
                      rank == 0 && timeline_wanted()};
    mpi->Allreduce(MPI_IN_PLACE, settings, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    prints_profile = settings[0] > 0;
    profile_is_on = (settings[2] && tracing_open()) || prints_profile;
    host_open();
    if (host.group) {
        operators_open();
        datatypes_open();
        communicators_open(settings[1] < 0 ? DEFAULT_SERVE_AFTER : settings[1]);
    }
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
