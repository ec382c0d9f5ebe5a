/* Packets on one communicator. The functions are those of fabric_module. */
#ifndef COVEY_FABRIC_TRANSPORT_H
#define COVEY_FABRIC_TRANSPORT_H

#include "fabric/fabric.h"
#include <mpi.h>

struct fabric {
    MPI_Comm comm;
    struct fabric *next_released;
    packet **sends; /* under way, beside their requests */
    MPI_Request *send_requests;
    int *completed;
    int send_count, send_room, unsent;
    packet *arrivals;  /* matched, in that order, but perhaps not yet whole */
    uint64_t *sent_to; /* packets, by rank */
    uint64_t received, expected;
    bool finishing;
    MPI_Request census; /* fills in `expected` */
};

/* Sets the thread's message unless `code` is MPI_SUCCESS. */
covey_status mpi_check(int code, const char *call);
#define MPI_TRY(CALL, ...) COVEY_TRY(mpi_check(CALL(__VA_ARGS__), #CALL))

/* Takes over `comm`, also on failure. */
covey_status transport_create(MPI_Comm comm, int size, fabric **created);
void transport_destroy(fabric *self);

covey_status transport_send(fabric *self, packet *outgoing);
covey_status transport_poll(fabric *self, packet **arrived, bool *moved);
int transport_unsent_to(const fabric *self);
covey_status transport_finish(fabric *self, bool *done);

#endif
