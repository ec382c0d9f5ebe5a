/* Barriers, split groups and grids. */
#include "conformance/harness.h"

CASE(barrier_waits_for_the_last_rank, 1) {
    uint64_t own = (uint64_t)rank;
    for (int round = 0; round < 100; round++) {
        random_delay(&own, ranks);
        double times[2] = {covey_seconds(), 0};
        COVEY_TRY(covey_barrier(group));
        times[1] = -covey_seconds();
        COVEY_TRY(covey_allreduce(group, times, times, 2, COVEY_F64, COVEY_MAX));
        EXPECT(times[0] <= -times[1], "a rank left round %d before the last came", round);
    }
    return COVEY_OK;
}

static covey_status expect_members(covey_group *part, int old_rank, int first, int step, int size) {
    int members[COVEY_MAX_HOST_RANKS];
    EXPECT(covey_size(part) == size, "size %d, not %d", covey_size(part), size);
    EXPECT(first + step * covey_rank(part) == old_rank, "rank %d has the wrong place", old_rank);
    COVEY_TRY(covey_allgather(part, &old_rank, members, 1, COVEY_I32));
    for (int i = 0; i < size; i++) EXPECT(members[i] == first + step * i, "member %d", i);
    return COVEY_OK;
}

CASE(split_orders_by_key_then_rank, 1) {
    covey_group *part, *again;
    int colour = rank % 3, size = (ranks - colour + 2) / 3;
    COVEY_TRY(covey_group_split(group, colour == 2 ? COVEY_NO_COLOUR : colour, -rank, &part));
    EXPECT((part == NULL) == (colour == 2), "only ranks with a colour get a group");
    if (part) {
        COVEY_TRY(covey_group_split(part, 7, 0, &again));
        COVEY_TRY(expect_members(part, rank, colour + 3 * (size - 1), -3, size));
        COVEY_TRY(covey_group_free(part)); /* its child outlives it */
        COVEY_TRY(expect_members(again, rank, colour + 3 * (size - 1), -3, size));
        COVEY_TRY(covey_group_free(again));
    }
    return covey_barrier(group);
}

CASE(grid_has_rows_and_columns, 1) {
    for (int rows = 1; rows <= ranks; rows++) {
        if (ranks % rows) continue;
        int columns = ranks / rows;
        covey_group *row, *column;
        COVEY_TRY(covey_group_grid(group, rows, columns, &row, &column));
        COVEY_TRY(expect_members(row, rank, rank / columns * columns, 1, columns));
        COVEY_TRY(expect_members(column, rank, rank % columns, columns, rows));
        COVEY_TRY(covey_group_free(row));
        COVEY_TRY(covey_group_free(column));
    }
    return COVEY_OK;
}

/* Rank 0 waits on one group while the others need its part in another. */
CASE(pending_collectives_advance_in_any_wait, 2) {
    enum { PENDING = 20 };
    covey_group *other;
    COVEY_TRY(covey_group_split(group, 0, rank, &other));
    covey_request *requests[PENDING];
    int64_t sums[PENDING];
    for (int i = 0; i < PENDING; i++) {
        sums[i] = rank + i;
        COVEY_TRY(
            covey_iallreduce(other, &sums[i], &sums[i], 1, COVEY_I64, COVEY_SUM, &requests[i]));
    }
    if (rank != 0) COVEY_TRY(covey_wait_all(requests, PENDING));
    COVEY_TRY(covey_barrier(group));
    COVEY_TRY(covey_wait_all(requests, PENDING));
    for (int i = 0; i < PENDING; i++)
        EXPECT(!requests[i] && sums[i] == ranks * (ranks - 1) / 2 + ranks * i, "sum %d", i);
    return covey_group_free(other);
}
