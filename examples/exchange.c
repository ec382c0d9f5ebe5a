/* Each rank owns some rows of an embedding table. It fetches the rows that its batch needs, and the
 * same plan, reversed, adds the gradients to their owners' rows. */
#include <covey/covey.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 100, WIDTH = 4, BATCH = 3 };

static covey_status train(covey_group *group, void *arg) {
    (void)arg;
    int rank = covey_rank(group), next = (rank + 1) % covey_size(group);
    float table[ROWS][WIDTH] = {{0}}, batch[BATCH][WIDTH];
    for (int row = 0; row < ROWS; row++) table[row][0] = (float)(rank * ROWS + row);

    /* Only the receiver knows what it needs: row 7 of the next rank twice, and row 42. */
    size_t *counts = calloc((size_t)covey_size(group), sizeof *counts), rows[BATCH] = {7, 42, 7};
    if (!counts) return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    counts[next] = BATCH;
    covey_exchange *plan;
    covey_status status = covey_exchange_from_receivers(
        group, sizeof table[0], &(covey_index_lists){BATCH, counts, NULL}, rows, ROWS, &plan);
    free(counts);
    COVEY_TRY(status);

    float gradients[BATCH][WIDTH] = {{0, 1}, {0, 1}, {0, 1}};
    covey_exchange_mode add_back = {
        .reverse = true, .combine = true, .type = COVEY_F32, .op = COVEY_SUM};
    status = covey_exchange_run(plan, table, batch, NULL);
    if (status == COVEY_OK) status = covey_exchange_run(plan, gradients, table, &add_back);
    covey_exchange_free(plan);
    COVEY_TRY(status);

    if (batch[1][0] == (float)(next * ROWS + 42) && table[7][1] == 2 && table[42][1] == 1)
        return COVEY_OK;
    return covey_set_error(COVEY_ERR_DATA, "the rows are wrong");
}

int main(void) {
    if (covey_run(0, train, NULL) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
