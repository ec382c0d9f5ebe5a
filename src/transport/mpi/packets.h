/* Packets on one communicator. The functions are those of transport_module. */
#ifndef COVEY_TRANSPORT_MPI_PACKETS_H
#define COVEY_TRANSPORT_MPI_PACKETS_H

#include "core/transport.h"
#include <mpi.h>

struct transport {
    MPI_Comm comm;
    struct transport *next_released;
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
covey_status packets_create(MPI_Comm comm, int size, transport **created);
void packets_destroy(transport *self);

covey_status packets_send(transport *self, packet *outgoing);
covey_status packets_poll(transport *self, packet **arrived, bool *moved);
int packets_unsent_to(const transport *self);
covey_status packets_finish(transport *self, bool *done);

#endif
