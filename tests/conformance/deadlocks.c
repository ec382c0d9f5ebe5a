/* Ranks that wait for each other get an error with the chain. Ranks that wait for a slow one do
 * not.
 */
#include "conformance/harness.h"

#include <stdio.h>

/* Each takes half a second, so only a few sizes of group run them. */
#define DEADLOCK_CASE(NAME) DEFINE_CASE(NAME, 4, 5, true)

DEADLOCK_CASE(deadlock_of_groups_in_opposite_order) {
    covey_group *twins[2];
    for (int i = 0; i < 2; i++) COVEY_TRY(covey_group_split(group, 0, 0, &twins[i]));
    int value = 0;
    EXPECT_ERROR(covey_allreduce(twins[rank == 1], &value, &value, 1, COVEY_I32, COVEY_SUM),
                 COVEY_ERR_DEADLOCK, "deadlock: rank ", ", which waits for rank ",
                 "in call 1, allreduce(count 1, i32, sum) ", " on group world.1",
                 " on group world.2");
    return COVEY_OK;
}

DEADLOCK_CASE(deadlock_of_the_world_and_a_row) {
    covey_group *row;
    COVEY_TRY(covey_group_split(group, rank / 2, 0, &row));
    covey_status status = covey_barrier(rank == 2 ? group : row);
    EXPECT_ERROR(status == COVEY_OK ? covey_barrier(group) : status, COVEY_ERR_DEADLOCK,
                 "rank 2 in call 1, barrier on group world.1 (ranks 2, 3)",
                 "barrier on group world");
    return COVEY_OK;
}

DEADLOCK_CASE(deadlock_of_a_barrier_and_a_mailbox) {
    covey_mailbox *box;
    COVEY_TRY(covey_mailbox_create(group, 0, &box));
    EXPECT_ERROR(rank == 1 ? covey_barrier(group) : covey_mailbox_settle(box), COVEY_ERR_DEADLOCK,
                 "barrier on group world", "mailbox_settle");
    return COVEY_OK;
}

DEADLOCK_CASE(deadlock_of_a_wrong_tag) {
    if (rank == 0) COVEY_TRY(covey_send(group, NULL, 0, 1, 6));
    EXPECT_ERROR(rank == 1 ? covey_receive(group, NULL, 0, 0, 5, NULL) : covey_barrier(group),
                 COVEY_ERR_DEADLOCK,
                 "rank 0 in a receive with tag 5 (a message with tag 6 has come) on group world");
    return COVEY_OK;
}

FAILING_CASE(deadlock_of_a_ring_that_receives_first, 2) {
    EXPECT_ERROR(covey_receive(group, NULL, 0, (rank + 1) % ranks, rank == 0, NULL),
                 COVEY_ERR_DEADLOCK, "waits for rank 1 in a receive with tag 1",
                 ranks < 32 ? "in a receive with tag 0" : "which likewise, by way of ");
    return COVEY_OK;
}

DEADLOCK_CASE(deadlock_of_waits_for_any_rank) {
    covey_mailbox *box;
    COVEY_TRY(covey_mailbox_create(group, 0, &box));
    EXPECT_ERROR(rank ? covey_mailbox_wait(box, COVEY_ORDINARY)
                      : covey_receive(group, NULL, 0, COVEY_ANY_SOURCE, COVEY_ANY_TAG, NULL),
                 COVEY_ERR_DEADLOCK, "any rank, such as rank 0, in a mailbox on group world.1",
                 "any rank, such as rank 1, in a receive on group world");
    return COVEY_OK;
}

/* Ranks 1 and 3 wait for each other. The rest only poll, so they never count as waiting. */
static covey_status poll_or_wait_for_rank_1(covey_group *group) {
    covey_status status =
        covey_rank(group) == 3 ? covey_receive(group, NULL, 0, 1, 0, NULL) : COVEY_OK;
    for (bool found; status == COVEY_OK; sleep_seconds(0.01))
        status = covey_iprobe(group, 1, 0, NULL, &found);
    return status;
}

DEADLOCK_CASE(deadlock_beside_busy_ranks_that_may_send) {
    covey_request *listener = NULL;
    if (rank == 1) COVEY_TRY(covey_ireceive(group, NULL, 0, COVEY_ANY_SOURCE, 9, NULL, &listener));
    covey_status status =
        rank == 1 ? covey_receive(group, NULL, 0, 3, 0, NULL) : poll_or_wait_for_rank_1(group);
    covey_wait(&listener);
    EXPECT_ERROR(status, COVEY_ERR_DEADLOCK, "waits for rank 1 in", "waits for rank 3 in");
    return COVEY_OK;
}

DEADLOCK_CASE(deadlock_beside_busy_ranks_that_are_needed_too) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {0};
    EXPECT_ERROR(rank == 1 ? covey_gatherv(group, NULL, 0, NULL, counts, NULL, COVEY_U8, 1)
                           : poll_or_wait_for_rank_1(group),
                 COVEY_ERR_DEADLOCK, "waits for rank 1 in", "waits for rank 3 in call 1, gatherv");
    return COVEY_OK;
}

DEADLOCK_CASE(deadlock_waits_for_a_deadline) {
    if (rank == 0) COVEY_TRY(covey_set_deadline(group, 0.8));
    EXPECT_ERROR(covey_receive(group, NULL, 0, (rank + 1) % ranks, 0, NULL), COVEY_ERR_DEADLINE,
                 "rank 0's deadline of 0.8 s passed; not arrived: rank 1");
    return COVEY_OK;
}
