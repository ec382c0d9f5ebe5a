/* What libcovey asks of a network: sends and receives of its own memory or its caller's, between
 * the ranks of one job.
 *
 * The code behind this table is a module, loaded only when it is needed, so that libcovey runs
 * without MPI and one libcovey serves any MPI. It knows nothing of groups, pipes or packets. */
#ifndef COVEY_CORE_TRANSPORT_H
#define COVEY_CORE_TRANSPORT_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRANSPORT_OPEN_MPI "Open MPI"
#define TRANSPORT_MPICH "MPICH" /* and those with its ABI, such as Intel MPI */

enum { TRANSFER_ANY_PEER = -1 };

typedef enum transfer_kind {
    TRANSFER_RECEIVE,
    TRANSFER_SEND,          /* ends once the transport needs neither the memory nor more calls */
    TRANSFER_CONFIRMED_SEND /* ends once a receive has matched it */
} transfer_kind;

/* Sends and receives of one pair and tag match in the order of their posting, but may end in any.
 * A transfer is the start of a block from malloc. */
typedef struct transfer {
    struct transfer *next;
    char *memory;
    size_t bytes; /* at most INT_MAX. A receive ends with those that came, and with their peer */
    int peer, tag;
    transfer_kind kind;
    bool is_void; /* it ended by an error, or was cancelled */
} transfer;

typedef struct transport transport;

typedef struct transport_facts {
    int rank, size;
    int largest_tag;
    bool shares_mpi; /* the program started MPI, so it may have messages of its own under way */
} transport_facts;

/* Calls that wait do so without spinning. Failures set the thread's message. */
typedef struct transport_module {
    const char *covey_version;
    const char *kind; /* TRANSPORT_OPEN_MPI or TRANSPORT_MPICH */

    /* Once, before the rest. `before_finalize` must release every transport that is still open, and
     * may wait that many seconds for other ranks. */
    covey_status (*prepare)(void (*before_finalize)(double seconds));
    const char *(*describe)(void);

    /* Collective. The first starts MPI unless the program has, and then ends it at exit. */
    covey_status (*open_world)(transport **opened, transport_facts *facts);
    covey_status (*open_handle)(int fortran_handle, transport **opened, transport_facts *facts);
    covey_status (*allgather)(transport *self, const void *own, void *all, int bytes);

    /* The transfer is the transport's until it has ended, which a send may have at once, and one
     * that could not be posted has. */
    covey_status (*post)(transport *self, transfer *begun, bool *ended);

    /* Moves transfers along, and lists those that have ended, also on failure. A peer's death is a
     * failure here, if the launcher lets the process live to see it. */
    covey_status (*poll)(transport *self, transfer **ended);

    /* For tags other than 0: cancels the receives, and has `poll` throw away whatever is sent from
     * now on. So the peers' sends end, and their callers get their memory back. */
    void (*refuse)(transport *self);

    /* Collective, and never waits. The first call refuses, and this rank's later sends end without
     * going. *done once all ranks have called it and everything sent to this one has come. */
    covey_status (*finish)(transport *self, bool *done);

    /* Never waits, and takes over the transfers that have not ended. What is left of `finish`
     * happens later, at the latest when MPI ends. Unless it was `used`, which all ranks must agree
     * on, nothing was posted. */
    void (*release)(transport *self, bool used);
} transport_module;

#define TRANSPORT_MODULE_SYMBOL "covey_transport_module"

#endif
