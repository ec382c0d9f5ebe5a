/* Transfers on one communicator. Most functions are those of transport_module. */
#ifndef COVEY_TRANSPORT_MPI_TRANSFERS_H
#define COVEY_TRANSPORT_MPI_TRANSFERS_H

#include "core/transport.h"
#include <mpi.h>

struct transport {
    MPI_Comm comm;
    struct transport *next_released;
    transfer **transfers; /* under way, beside their requests */
    MPI_Request *requests;
    MPI_Status *statuses;
    int *indices;
    int count, room;
    transfer *held;     /* receives from any peer, until a probe names one */
    bool in_burst;      /* the last poll's probe found a message */
    int lowest_refused; /* tag; INT_MAX while none is */
    uint64_t *sent_to;  /* messages, by rank */
    uint64_t received, expected;
    bool finishing;
    MPI_Request census; /* fills in `expected` */
};

/* Sets the thread's message unless `code` is MPI_SUCCESS. */
covey_status mpi_check(int code, const char *call);
#define MPI_TRY(CALL, ...) COVEY_TRY(mpi_check(CALL(__VA_ARGS__), #CALL))

/* Takes over `comm`, also on failure. */
covey_status transfers_create(MPI_Comm comm, int size, transport **created);
void transfers_destroy(transport *self);

covey_status transfers_post(transport *self, transfer *begun, bool *ended);
covey_status transfers_poll(transport *self, transfer **ended);
void transfers_refuse(transport *self);
covey_status transfers_finish(transport *self, bool *done);

/* For a transport that has been released: refuses every tag, and frees what ends. Returns whether
 * nothing is left to wait for, as after an error. */
bool transfers_drain(transport *self);

#endif
