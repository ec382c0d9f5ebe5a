/* What the ranks of a job share on one host, apart from their groups. It lies at the start of the
 * arena. All zero is its first state, so nobody sets it up. */
#ifndef COVEY_NODE_ROSTER_H
#define COVEY_NODE_ROSTER_H

#include "os/arena.h"
#include "os/cores.h"
#include "os/error.h"
#include "os/event_count.h"
#include <pthread.h>
#include <stdbool.h>

/* Two cache lines, because CPUs fetch them in pairs. */
#define APART _Alignas(128)

enum { MOST_EPOCHS = 256 };

typedef enum seat_state { SEAT_EMPTY, SEAT_TAKEN, SEAT_VACATED, SEAT_DEAD } seat_state;

typedef struct occupant {
    APART event_count wake_up;
    _Atomic int state;
    _Atomic int borrowing;   /* reads of lent memory under way */
    _Atomic bool can_pull;   /* this rank's kernel copies from every other seat */
    _Atomic uint64_t beacon; /* an address in this rank's process, to try that on */
} occupant;

typedef struct failure {
    covey_status status; /* what calls return */
    covey_status cause;  /* what the failing rank's own code returned */
    int cause_offset;    /* where in `message` that rank's own words begin */
    int seat;            /* that recorded it on this host */
    char message[ERROR_BYTES];
} failure;

typedef struct roster {
    APART _Atomic int sleepers;
    _Atomic int failures[MOST_EPOCHS]; /* 0, or 1 + the index of the epoch's failure */
    APART _Atomic uint64_t reserved;   /* arena bytes given out as places */
    _Atomic double last_roll_call;
    _Atomic int vacated;
    _Atomic bool complete;                    /* every process has taken its seat */
    _Atomic bool traced;                      /* seat 0 asks for a trace */
    _Atomic uint64_t cores[CORE_WORDS];       /* the union of the ranks' affinity masks */
    _Atomic size_t memory_need, memory_users; /* see memory_sum.h */
    pthread_mutex_t private_lock;
    struct private_range *private_ranges; /* of threads: reserved, and not yet closed by all */
    occupant seats[];                     /* followed by a failure for each seat and each epoch */
} roster;

static inline size_t roster_bytes(int seats) {
    return arena_round(sizeof(roster) + (size_t)seats * sizeof(occupant) +
                       ((size_t)seats + MOST_EPOCHS) * sizeof(failure));
}

#endif
