#include "launch/claim.h"

#include "os/descriptors.h"
#include "os/rendezvous.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MARK_VARIABLE "COVEY_CLAIM"

typedef struct mark {
    char text[32];
} mark;

static mark mark_of(uint64_t rank, pid_t process) {
    mark made;
    snprintf(made.text, sizeof made.text, "%016" PRIx64 ":%d", rank, process);
    return made;
}

void claim_make(uint64_t rank) {
    static uint64_t claimed;
    if (claimed == rank && claim_in_environment(rank)) return;
    claimed = rank;
    mark own = mark_of(rank, getpid());
    setenv(MARK_VARIABLE, own.text, 1);
    descriptors_reserve_standard();
    rendezvous_listen(own.text, RENDEZVOUS_CLAIM); /* open for as long as the process lives */
}

pid_t claim_in_environment(uint64_t rank) {
    const char *text = getenv(MARK_VARIABLE);
    char *end;
    if (!text || strtoull(text, &end, 16) != rank || *end != ':') return 0;
    return (pid_t)strtol(end + 1, NULL, 10);
}

/* Nobody accepts, so the queue may be full. */
bool claim_is_held(uint64_t rank, pid_t process) {
    int holder = rendezvous_connect(mark_of(rank, process).text, RENDEZVOUS_CLAIM);
    if (holder < 0) return errno == EAGAIN;
    close(holder);
    return true;
}
