/* The master hands a batch to each worker, and the next to whichever answers. It is a worker too.
 */
#include <covey/covey.h>
#include <stdio.h>

enum { BATCH, RESULT };
enum { BATCHES = 100, BATCH_ROWS = 1000 };

typedef struct master {
    long next_batch, sum;
} master;

static covey_status assign(covey_mailbox *box, master *state, int worker) {
    if (state->next_batch == BATCHES) return COVEY_OK;
    long first = state->next_batch++ * BATCH_ROWS;
    return covey_mailbox_send(box, worker, COVEY_ORDINARY, BATCH, &first, sizeof first);
}

static covey_status on_batch(covey_mailbox *box, const covey_mail *mail, void *context) {
    (void)context;
    long first = *(const long *)mail->data, sum = 0;
    for (long row = first; row < first + BATCH_ROWS; row++) sum += row;
    /* Results pass waiting batches, so that no worker idles behind the master's own work. */
    return covey_mailbox_send(box, mail->source, COVEY_PRIORITY, RESULT, &sum, sizeof sum);
}

static covey_status on_result(covey_mailbox *box, const covey_mail *mail, void *context) {
    master *state = context;
    state->sum += *(const long *)mail->data;
    return assign(box, state, mail->source);
}

static covey_status work(covey_group *group, void *arg) {
    (void)arg;
    master state = {0};
    covey_mailbox *box;
    COVEY_TRY(covey_mailbox_create(group, 0, &box));
    COVEY_TRY(covey_mailbox_on(box, BATCH, on_batch, NULL));
    COVEY_TRY(covey_mailbox_on(box, RESULT, on_result, &state));
    for (int worker = 0; covey_rank(group) == 0 && worker < covey_size(group); worker++)
        COVEY_TRY(assign(box, &state, worker));
    COVEY_TRY(covey_mailbox_shutdown(box)); /* serves until no rank has anything left to do */

    long rows = (long)BATCHES * BATCH_ROWS;
    if (covey_rank(group) != 0 || state.sum == rows * (rows - 1) / 2) return COVEY_OK;
    return covey_set_error(COVEY_ERR_DATA, "the sum is %ld", state.sum);
}

int main(void) {
    if (covey_run(0, work, NULL) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
