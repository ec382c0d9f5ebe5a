/* Workers write messages and stream them to a master, which reads each. A round is one message from
 * every worker. MPI keeps a window of requests on both sides, and reuses whichever finishes. */
#include "contest.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { RESULT, WIDE_WINDOW = 64, NARROW_WINDOW = 4 };

typedef struct stream {
    int rank, workers;
    size_t bytes, stride;
    char *buffers;
    covey_mailbox *box;
    long sum; /* of each message's last byte */
} stream;

static void take(stream *self, const void *data) {
    contest_read(data, self->bytes);
    self->sum += ((const char *)data)[self->bytes - 1];
}

static covey_status on_result(covey_mailbox *box, const covey_mail *mail, void *context) {
    (void)box;
    take(context, mail->data);
    return COVEY_OK;
}

static covey_status with_covey(void *job, int rounds) {
    stream *self = job;
    self->sum = 0;
    if (self->rank == 0) {
        covey_expectation *all;
        COVEY_TRY(covey_mailbox_expect(self->box, RESULT, (size_t)rounds * self->workers, NULL,
                                       NULL, &all));
        return covey_mailbox_wait_for(self->box, COVEY_ORDINARY, &all);
    }
    for (int round = 0; round < rounds; round++)
        COVEY_TRY(covey_mailbox_send(self->box, 0, COVEY_ORDINARY, RESULT,
                                     memset(self->buffers, round & 1, self->bytes), self->bytes));
    return covey_mailbox_flush(self->box);
}

static covey_status with_window(stream *self, int rounds, int window) {
    MPI_Request requests[WIDE_WINDOW];
    int total = self->rank == 0 ? rounds * self->workers : rounds;
    if (window > total) window = total;
    self->sum = 0;
    for (int step = 0; step < total + window; step++) {
        int slot = step;
        if (step >= window) MPI_Waitany(window, requests, &slot, MPI_STATUS_IGNORE);
        char *buffer = self->buffers + slot * self->stride;
        if (step >= window && self->rank == 0) take(self, buffer);
        if (step < total && self->rank == 0)
            MPI_Irecv(buffer, (int)self->bytes, MPI_BYTE, MPI_ANY_SOURCE, RESULT, MPI_COMM_WORLD,
                      &requests[slot]);
        else if (step < total)
            MPI_Isend(memset(buffer, step & 1, self->bytes), (int)self->bytes, MPI_BYTE, 0, RESULT,
                      MPI_COMM_WORLD, &requests[slot]);
    }
    return COVEY_OK; // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Waitany
}

static covey_status with_wide(void *job, int rounds) {
    return with_window(job, rounds, WIDE_WINDOW);
}
static covey_status with_narrow(void *job, int rounds) {
    return with_window(job, rounds, NARROW_WINDOW);
}

static bool is_right(void *job, int rounds) {
    const stream *self = job;
    return self->rank != 0 || self->sum == (long)(rounds / 2) * self->workers;
}

covey_status time_mailbox(covey_group *group, size_t bytes) {
    stream self = {covey_rank(group), covey_size(group) - 1, bytes,
                   .stride = (bytes + 63) / 64 * 64};
    COVEY_TRY(covey_mailbox_create(group, 0, &self.box));
    COVEY_TRY(covey_mailbox_on(self.box, RESULT, on_result, &self));
    self.buffers = contest_memory(self.stride * WIDE_WINDOW);
    covey_status status = contest_hold(
        &(contest){group,
                   "mailbox",
                   bytes,
                   &self,
                   {{"covey", with_covey}, {"window_64", with_wide}, {"window_4", with_narrow}},
                   .is_right = is_right,
                   .fewest_rounds = bytes < 1 << 16 ? 64 : 8});
    free(self.buffers);
    return status == COVEY_OK ? covey_mailbox_shutdown(self.box) : status;
}
