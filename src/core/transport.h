/* What libcovey asks of MPI: packets between the ranks of one communicator, in order for each pair.
 *
 * The code behind this header is a module, loaded only when MPI is in use, so that libcovey runs
 * without MPI and one libcovey serves any MPI. It knows nothing of groups or pipes. */
#ifndef COVEY_CORE_TRANSPORT_H
#define COVEY_CORE_TRANSPORT_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRANSPORT_OPEN_MPI "Open MPI"
#define TRANSPORT_MPICH "MPICH" /* and those with its ABI, such as Intel MPI */

typedef enum packet_urgency {
    PACKET_CASUAL,
    PACKET_AWAITED,  /* counts as unsent until MPI needs no more calls from the sender */
    PACKET_CONFIRMED /* counts as unsent until the receiver has it */
} packet_urgency;

/* From malloc. Whoever holds it frees it. */
typedef struct packet {
    struct packet *next;
    uint64_t request; /* room for an MPI_Request */
    int peer;         /* a rank of the communicator */
    int bytes;
    packet_urgency urgency;
    _Alignas(16) char data[];
} packet;

typedef struct transport transport;

typedef struct transport_facts {
    int rank, size;
    bool shares_mpi; /* the program started MPI, so it may have messages of its own under way */
} transport_facts;

/* Calls that wait do so without spinning. Failures set the thread's message. */
typedef struct transport_module {
    const char *covey_version;
    const char *kind; /* TRANSPORT_OPEN_MPI or TRANSPORT_MPICH */

    /* Once, before the rest. `before_finalize` must release every transport that is still open. */
    covey_status (*prepare)(void (*before_finalize)(void));
    const char *(*describe)(void);

    /* Collective. The first starts MPI unless the program has, and then ends it at exit. */
    covey_status (*open_world)(transport **opened, transport_facts *facts);
    covey_status (*open_handle)(int fortran_handle, transport **opened, transport_facts *facts);
    covey_status (*allgather)(transport *self, const void *own, void *all, int bytes);

    /* Takes the packet, also on failure. */
    covey_status (*send)(transport *self, packet *outgoing);

    /* Moves sends along. *arrived is the next whole packet, or NULL. Sets *moved if anything did.
     */
    covey_status (*poll)(transport *self, packet **arrived, bool *moved);

    /* The receiver of a packet that counts as unsent, or -1. */
    int (*unsent_to)(const transport *self);

    /* Collective, and never waits. The first call ends this rank's sending. *done once all ranks
     * have called it and `poll` has handed over every packet for this one. */
    covey_status (*finish)(transport *self, bool *done);

    /* Never waits. With `used`, what is left of `finish` happens later, at the latest when MPI
     * ends. All ranks pass the same value. */
    void (*release)(transport *self, bool used);
} transport_module;

#define TRANSPORT_MODULE_SYMBOL "covey_transport_module"

#endif
