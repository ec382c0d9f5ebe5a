#include "pmpi/trace.h"

#include "pmpi/beneath.h"
#include "timing/timeline.h"
#include <covey/system.h>
#include <stdio.h>

static timeline *events;

static uint64_t nanoseconds(double seconds) { return (uint64_t)(seconds * 1e9); }
static uint64_t nanoseconds_now(void) { return nanoseconds(covey_seconds()); }

/* Collective. Returns whether all is well on every rank; if not, each raises an MPI error. */
static bool agree(covey_status status) {
    const mpi_library *mpi = beneath();
    int failed = status != COVEY_OK;
    if (failed) fprintf(stderr, "covey: %s\n", covey_error());
    mpi->Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, mpi->world);
    if (failed) mpi->Comm_call_errhandler(mpi->world, MPI_ERR_OTHER);
    return !failed;
}

static void discard(void) {
    timeline_destroy(events);
    events = NULL;
}

bool tracing_open(void) {
    int rank;
    beneath()->Comm_rank(beneath()->world, &rank);
    if (!agree(timeline_create(nanoseconds_now, rank == 0 ? timeline_wanted() : NULL, &events)))
        discard();
    return events;
}

void tracing_note(const char *name, double began, const covey_usage *served) {
    static atomic_int threads;
    static _Thread_local int thread = -1;
    if (!events) return;
    if (thread < 0) thread = threads++;
    timeline_add(events, EVENT_CALL,
                 (timeline_event){name, nanoseconds(began), nanoseconds_now(),
                                  served ? served->bytes : 0,
                                  served ? nanoseconds(served->waiting) : 0, thread, !served});
}

static covey_status checked(int result) {
    if (result == MPI_SUCCESS) return COVEY_OK;
    return covey_set_error(COVEY_ERR_SYSTEM, "cannot gather the trace: MPI error %d", result);
}

static covey_status send_text(void *comm, int peer, const void *data, size_t bytes) {
    return checked(beneath()->Send(data, (int)bytes, beneath()->byte, peer, 0, *(MPI_Comm *)comm));
}

static covey_status receive_text(void *comm, int peer, void *data, size_t *bytes) {
    const mpi_library *mpi = beneath();
    MPI_Status about;
    int count;
    COVEY_TRY(checked(mpi->Recv(data, (int)*bytes, mpi->byte, peer, 0, *(MPI_Comm *)comm, &about)));
    COVEY_TRY(checked(mpi->Get_count(&about, mpi->byte, &count)));
    *bytes = (size_t)count;
    return COVEY_OK;
}

void tracing_close(void) {
    if (!events) return;
    const mpi_library *mpi = beneath();
    MPI_Comm comm;
    timeline_link link = {.context = &comm, .send = send_text, .receive = receive_text};
    mpi->Comm_rank(mpi->world, &link.rank);
    mpi->Comm_size(mpi->world, &link.size);
    /* Unlike a duplicate, a split runs none of the program's attribute callbacks. */
    covey_status status = checked(mpi->Comm_split(mpi->world, 0, 0, &comm));
    if (status == COVEY_OK) {
        status = timeline_save(events, &link);
        mpi->Comm_free(&comm);
    }
    discard();
    agree(status);
}
