/* Every pair of ranks passes one buffer back and forth. A round is there and back. */
#include "contest.h"

#include <mpi.h>
#include <stdlib.h>

typedef struct rally {
    covey_group *group;
    int rank;
    size_t bytes;
    unsigned char *ball;
} rally;

static covey_status play(rally *self, int rounds, bool on_mpi) {
    int peer = self->rank ^ 1, count = (int)self->bytes;
    self->ball[self->bytes - 1] = 0;
    for (int stroke = 0; stroke < 2 * rounds; stroke++) {
        bool sends = (stroke + self->rank) % 2 == 0;
        self->ball[self->bytes - 1] += sends;
        if (!on_mpi)
            COVEY_TRY(sends ? covey_send(self->group, self->ball, self->bytes, peer, 0)
                            : covey_receive(self->group, self->ball, self->bytes, peer, 0, NULL));
        else if (sends)
            MPI_Send(self->ball, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(self->ball, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return COVEY_OK;
}

static covey_status with_covey(void *job, int rounds) { return play(job, rounds, false); }
static covey_status with_mpi(void *job, int rounds) { return play(job, rounds, true); }

static bool is_right(void *job, int rounds) {
    const rally *self = job;
    return self->ball[self->bytes - 1] == (unsigned char)(2 * rounds);
}

covey_status time_ping_pong(covey_group *group, size_t bytes) {
    rally self = {group, covey_rank(group), bytes, contest_memory(bytes)};
    covey_status status = contest_hold(&(contest){group,
                                                  "ping-pong",
                                                  bytes,
                                                  &self,
                                                  {{"covey", with_covey}, {"send", with_mpi}},
                                                  .is_right = is_right});
    free(self.ball);
    return status;
}
