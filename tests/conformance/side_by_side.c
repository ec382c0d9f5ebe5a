/* Collectives that are pending together. */
#include "conformance/harness.h"

#include <stdlib.h>

/* Rank 0 makes its calls only once rank 2 has finished its second. */
CASE(a_pending_collective_passes_one_that_waits, 3) {
    int first = rank, second[COVEY_MAX_HOST_RANKS] = {0}, own = -1;
    second[2] = 42;
    covey_request *requests[2];
    if (rank == 0) COVEY_TRY(covey_receive(group, NULL, 0, 2, 0, NULL));
    COVEY_TRY(covey_ibroadcast(group, &first, 1, COVEY_I32, 0, &requests[0]));
    COVEY_TRY(covey_iscatter(group, second, &own, 1, COVEY_I32, 1, &requests[1]));
    if (rank == 2) {
        COVEY_TRY(covey_wait(&requests[1]));
        COVEY_TRY(covey_send(group, NULL, 0, 0, 0));
    }
    COVEY_TRY(covey_wait_all(requests, 2));
    EXPECT(first == 0 && own == (rank == 2 ? 42 : 0), "%d and %d", first, own);
    return COVEY_OK;
}

static covey_status run_chain(covey_group *group, int64_t *values, size_t count) {
    int ranks = covey_size(group);
    covey_request *requests[3];
    for (size_t i = 0; i < count; i++) values[i] = (int64_t)i;
    if (covey_rank(group) == ranks - 1) sleep_seconds(0.002);
    int64_t *sums = values + count;
    COVEY_TRY(covey_iallreduce(group, values, sums, count, COVEY_I64, COVEY_SUM, &requests[0]));
    COVEY_TRY(covey_iallreduce(group, sums, values, count, COVEY_I64, COVEY_SUM, &requests[1]));
    COVEY_TRY(covey_iallreduce(group, values, values, count, COVEY_I64, COVEY_SUM, &requests[2]));
    COVEY_TRY(covey_wait_all(requests, 3));
    for (size_t i = 0; i < count; i++)
        EXPECT(values[i] == (int64_t)i * ranks * ranks * ranks, "element %zu of %zu", i, count);
    return COVEY_OK;
}

CASE(pending_collectives_on_one_buffer_keep_their_order, 2) {
    enum { MOST = 40000 };
    int64_t *values = malloc(2 * sizeof *values * MOST);
    EXPECT(values, "out of memory");
    covey_status status = run_chain(group, values, 3);
    if (status == COVEY_OK) status = run_chain(group, values, MOST);
    free(values);
    return status;
}

CASE(a_blocking_call_finishes_what_came_before_it, 2) {
    enum { CALLS = 150 }; /* more than may be under way at once */
    int values[CALLS];
    covey_request *requests[CALLS];
    if (rank == 0) sleep_seconds(0.005);
    for (int i = 0; i < CALLS; i++) {
        values[i] = rank + i;
        COVEY_TRY(covey_ibroadcast(group, &values[i], 1, COVEY_I32, i ? 1 : 0, &requests[i]));
    }
    COVEY_TRY(covey_broadcast(group, &(int){0}, 1, COVEY_I32, 1));
    for (int i = 0; i < CALLS; i++) EXPECT(values[i] == (i ? 1 + i : 0), "call %d", i);
    return covey_wait_all(requests, CALLS);
}
