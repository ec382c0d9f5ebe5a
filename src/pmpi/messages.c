/* The point-to-point calls, which only the profile is interested in. */
#include "pmpi/profile.h"

#include <dlfcn.h>

/* Another tool may stand between the drop-in and MPI. */
static void *find_next(const char *profiling_name) {
    beneath();
    void *next = dlsym(RTLD_NEXT, profiling_name + 1);
    return next ? next : beneath_symbol(profiling_name);
}

/* An entry point is one jump through `way`. That leads straight on once MPI has started without
 * the profile. */
#define TIMED(name, kind, parameters, arguments)                                                   \
    static int timed_##name parameters;                                                            \
    static _Atomic(__typeof__(&timed_##name)) way_##name = timed_##name, next_##name;              \
    static int timed_##name parameters {                                                           \
        if (!next_##name) next_##name = find_next("PMPI_" #name);                                  \
        if (profile_is_settled && !profile_is_on) way_##name = next_##name;                        \
        if (!profile_is_on || profile_depth > 0) return next_##name arguments;                     \
        double began = profile_enter();                                                            \
        int result = next_##name arguments;                                                        \
        profile_note_message(MESSAGES_##kind, began);                                              \
        return result;                                                                             \
    }                                                                                              \
    static int enter_##name parameters {                                                           \
        return atomic_load_explicit(&way_##name, memory_order_relaxed) arguments;                  \
    }                                                                                              \
    __typeof__(enter_##name) MPI_##name __attribute__((alias("enter_" #name)));

#define ENVELOPE int peer, int tag, MPI_Comm comm
#define OUTGOING const void *data, int count, MPI_Datatype type, ENVELOPE
#define INCOMING void *data, int count, MPI_Datatype type, ENVELOPE
#define MESSAGE data, count, type, peer, tag, comm

#define SENDS(blocking, nonblocking)                                                               \
    TIMED(blocking, SEND, (OUTGOING), (MESSAGE))                                                   \
    TIMED(nonblocking, SEND, (OUTGOING, MPI_Request * request), (MESSAGE, request))
SENDS(Send, Isend)
SENDS(Ssend, Issend)
SENDS(Bsend, Ibsend)
SENDS(Rsend, Irsend)
TIMED(Start, SEND, (MPI_Request * request), (request))
TIMED(Startall, SEND, (int count, MPI_Request requests[]), (count, requests))

TIMED(Recv, RECEIVE, (INCOMING, MPI_Status *status), (MESSAGE, status))
TIMED(Irecv, RECEIVE, (INCOMING, MPI_Request *request), (MESSAGE, request))
TIMED(Mrecv, RECEIVE,
      (void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
      (data, count, type, message, status))
TIMED(Sendrecv, RECEIVE,
      (const void *sent, int sent_count, MPI_Datatype sent_type, int to, int sent_tag, INCOMING,
       MPI_Status *status),
      (sent, sent_count, sent_type, to, sent_tag, MESSAGE, status))
TIMED(Sendrecv_replace, RECEIVE,
      (void *data, int count, MPI_Datatype type, int to, int sent_tag, ENVELOPE,
       MPI_Status *status),
      (data, count, type, to, sent_tag, peer, tag, comm, status))

TIMED(Probe, PROBE, (ENVELOPE, MPI_Status *status), (peer, tag, comm, status))
TIMED(Iprobe, PROBE, (ENVELOPE, int *found, MPI_Status *status), (peer, tag, comm, found, status))
TIMED(Mprobe, PROBE, (ENVELOPE, MPI_Message *message, MPI_Status *status),
      (peer, tag, comm, message, status))
TIMED(Improbe, PROBE, (ENVELOPE, int *found, MPI_Message *message, MPI_Status *status),
      (peer, tag, comm, found, message, status))

#define REQUESTS int count, MPI_Request requests[]
TIMED(Wait, WAIT, (MPI_Request * request, MPI_Status *status), (request, status))
TIMED(Waitall, WAIT, (REQUESTS, MPI_Status *statuses), (count, requests, statuses))
TIMED(Waitany, WAIT, (REQUESTS, int *index, MPI_Status *status), (count, requests, index, status))
TIMED(Waitsome, WAIT, (REQUESTS, int *ended, int indices[], MPI_Status *statuses),
      (count, requests, ended, indices, statuses))
TIMED(Test, WAIT, (MPI_Request * request, int *done, MPI_Status *status), (request, done, status))
TIMED(Testall, WAIT, (REQUESTS, int *done, MPI_Status *statuses), (count, requests, done, statuses))
TIMED(Testany, WAIT, (REQUESTS, int *index, int *done, MPI_Status *status),
      (count, requests, index, done, status))
TIMED(Testsome, WAIT, (REQUESTS, int *ended, int indices[], MPI_Status *statuses),
      (count, requests, ended, indices, statuses))
