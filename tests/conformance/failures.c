/* One rank, the last, does something wrong. Every rank must get an error that names it. */
#include "conformance/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ODD (rank == ranks - 1)
#define ODD_NAME name_rank(ranks - 1).text

/* A rank that only sends, or is done early, meets the failure in its next call. */
static covey_status then_barrier(covey_group *group, covey_status status) {
    return status == COVEY_OK ? covey_barrier(group) : status;
}

FAILING_CASE(wrong_count, 2) {
    float values[9] = {0};
    EXPECT_ERROR(covey_allreduce(group, values, values, ODD ? 9 : 8, COVEY_F32, COVEY_SUM),
                 COVEY_ERR_MISMATCH, ODD_NAME, "allreduce(count 9, f32, sum)",
                 "allreduce(count 8, f32, sum)");
    EXPECT_ERROR(covey_barrier(group), COVEY_ERR_MISMATCH, "count 9"); /* it stays failed */
    return COVEY_OK;
}

FAILING_CASE(wrong_count_that_changes_the_algorithm, 2) {
    size_t count = ranks <= 8 ? 5 << 20 : 1 << 16;
    float *values = calloc(count, sizeof *values);
    covey_status status =
        covey_allreduce(group, values, values, ODD ? 1 : count, COVEY_F32, COVEY_SUM);
    free(values); /* no peer may still be reading it */
    EXPECT_ERROR(status, COVEY_ERR_MISMATCH, ODD_NAME, "count 1,");
    return COVEY_OK;
}

FAILING_CASE(wrong_count_of_zero, 2) {
    float value = 0;
    EXPECT_ERROR(
        then_barrier(group, covey_allreduce(group, &value, &value, !ODD, COVEY_F32, COVEY_SUM)),
        COVEY_ERR_MISMATCH, ODD_NAME, "count 0", "count 1");
    return COVEY_OK;
}

FAILING_CASE(wrong_type, 2) {
    int32_t value = 0;
    EXPECT_ERROR(covey_allreduce(group, &value, &value, 1, ODD ? COVEY_F32 : COVEY_I32, COVEY_SUM),
                 COVEY_ERR_MISMATCH, ODD_NAME, "f32", "i32");
    return COVEY_OK;
}

FAILING_CASE(wrong_operator, 2) {
    double value = 0;
    COVEY_TRY(covey_barrier(group));
    EXPECT_ERROR(then_barrier(group, covey_reduce(group, &value, &value, 1, COVEY_F64,
                                                  ODD ? COVEY_MAX : COVEY_SUM, 0)),
                 COVEY_ERR_MISMATCH, ODD_NAME, "call 2", "max", "sum");
    return COVEY_OK;
}

FAILING_CASE(wrong_root_with_two_senders, 2) {
    char value = 0;
    EXPECT_ERROR(then_barrier(group, covey_broadcast(group, &value, 1, COVEY_U8, ODD ? rank : 0)),
                 COVEY_ERR_MISMATCH, ODD_NAME, "broadcast", "root 0");
    return COVEY_OK;
}

FAILING_CASE(wrong_root_with_no_sender, 2) {
    char value = 0;
    EXPECT_ERROR(covey_broadcast(group, &value, 1, COVEY_U8, ODD ? 0 : ranks - 1),
                 COVEY_ERR_MISMATCH, ODD_NAME, "broadcast", "root 0");
    return COVEY_OK;
}

FAILING_CASE(wrong_operation, 2) {
    char own = 0, all[COVEY_MAX_HOST_RANKS];
    EXPECT_ERROR(ODD ? covey_gather(group, &own, all, 1, COVEY_U8, rank) : covey_barrier(group),
                 COVEY_ERR_MISMATCH, ODD_NAME, "gather", "barrier");
    return COVEY_OK;
}

FAILING_CASE(wrong_block_size, 2) {
    size_t counts[COVEY_MAX_HOST_RANKS];
    for (int i = 0; i < ranks; i++) counts[i] = 1;
    int32_t all[COVEY_MAX_HOST_RANKS];
    EXPECT_ERROR(
        then_barrier(group, covey_gatherv(group, &rank, !ODD, all, counts, NULL, COVEY_I32, 0)),
        COVEY_ERR_MISMATCH, ODD_NAME, "gatherv", "sends 0 bytes", "expects 4");
    return COVEY_OK;
}

FAILING_CASE(wrong_counts_with_the_same_total, 2) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {ODD ? 1 : 2, ODD ? 2 : 1};
    float in[3] = {0}, out[2];
    EXPECT_ERROR(
        then_barrier(group, covey_reduce_scatter(group, in, out, counts, COVEY_F32, COVEY_SUM)),
        COVEY_ERR_MISMATCH, ODD_NAME, "reduce_scatter");
    return COVEY_OK;
}

FAILING_CASE(rank_returns_early, 2) {
    if (ODD) return COVEY_OK;
    EXPECT_ERROR(covey_barrier(group), COVEY_ERR_RANK_LOST, ODD_NAME, "left", "barrier");
    return COVEY_OK;
}

FAILING_CASE(rank_returns_while_others_sleep_in_a_split_group, 2) {
    covey_group *reversed;
    COVEY_TRY(covey_group_split(group, 0, -rank, &reversed));
    if (ODD) {
        sleep_seconds(0.05);
        return COVEY_OK;
    }
    EXPECT_ERROR(covey_barrier(reversed), COVEY_ERR_RANK_LOST, ODD_NAME, "left");
    return COVEY_OK;
}

FAILING_CASE(rank_fails, 2) {
    if (ODD) return covey_set_error(COVEY_ERR_DATA, "line 7 is empty");
    EXPECT_ERROR(covey_barrier(group), COVEY_ERR_RANK_LOST, ODD_NAME, "line 7 is empty");
    return COVEY_OK;
}

FAILING_CASE(rank_fails_after_freeing_its_group, 1) {
    covey_status freed = covey_group_free(group);
    EXPECT(freed == COVEY_OK || strstr(covey_error(), "failed: line 7 is empty"), "%s",
           covey_error());
    return covey_set_error(COVEY_ERR_DATA, "line 7 is empty");
}

FAILING_CASE(rank_aborts, 1) {
    EXPECT_ERROR(ODD ? covey_abort(group, "loss is NaN") : covey_barrier(group), COVEY_ERR_ABORTED,
                 ODD_NAME, "loss is NaN");
    return COVEY_OK;
}

FAILING_CASE(deadline_lists_the_absent, 3) {
    COVEY_TRY(covey_barrier(group));
    if (rank == 0) COVEY_TRY(covey_set_deadline(group, 0.3));
    /* The last two keep polling something else, so they come only once the group has failed. */
    covey_group *late;
    COVEY_TRY(covey_group_split(group, rank >= ranks - 2 ? 0 : COVEY_NO_COLOUR, 0, &late));
    covey_status status = COVEY_OK;
    while (late && (status = covey_barrier(late)) == COVEY_OK) sleep_seconds(0.01);
    char absent[64];
    snprintf(absent, sizeof absent, "not arrived: ranks %d, %d", ranks - 2, ranks - 1);
    EXPECT_ERROR(then_barrier(group, status), COVEY_ERR_DEADLINE, absent);
    return COVEY_OK;
}

FAILING_CASE(bad_root, 1) {
    char value = 0;
    EXPECT_ERROR(then_barrier(group, covey_broadcast(group, &value, 1, COVEY_U8, ODD ? ranks : 0)),
                 COVEY_ERR_ARGUMENT, ODD_NAME, "root");
    return COVEY_OK;
}

FAILING_CASE(bad_buffer, 1) {
    float value = 0;
    EXPECT_ERROR(covey_allreduce(group, &value, ODD ? NULL : &value, 1, COVEY_F32, COVEY_SUM),
                 COVEY_ERR_ARGUMENT, ODD_NAME, "output is NULL");
    return COVEY_OK;
}

FAILING_CASE(bad_overlap, 1) {
    float values[3] = {0};
    EXPECT_ERROR(covey_allreduce(group, values, values + ODD, 2, COVEY_F32, COVEY_SUM),
                 COVEY_ERR_ARGUMENT, ODD_NAME, "overlap");
    return COVEY_OK;
}

FAILING_CASE(bad_operator_for_the_type, 1) {
    float value = 0;
    EXPECT_ERROR(covey_allreduce(group, &value, &value, 1, COVEY_F32, ODD ? COVEY_BXOR : COVEY_SUM),
                 COVEY_ERR_ARGUMENT, ODD_NAME, "bxor does not apply to f32");
    return COVEY_OK;
}

FAILING_CASE(bad_count_that_overflows, 1) {
    double value = 0;
    EXPECT_ERROR(
        covey_allreduce(group, &value, &value, ODD ? SIZE_MAX / 8 + 2 : 1, COVEY_F64, COVEY_SUM),
        COVEY_ERR_ARGUMENT, ODD_NAME, "larger than any buffer");
    return COVEY_OK;
}

static void keep_left(void *left, const void *right, size_t count, void *context) {
    (void)left, (void)right, (void)count, (void)context;
}

FAILING_CASE(wrong_claim_that_an_operator_commutes, 2) {
    covey_op op;
    COVEY_TRY(covey_op_create(
        &(covey_op_spec){
            .name = "left", .element_size = 1, .combine = keep_left, .commutative = ODD},
        &op));
    char value = 0;
    covey_status status = covey_allreduce(group, &value, &value, 1, COVEY_CUSTOM, op);
    covey_op_free(op);
    EXPECT_ERROR(status, COVEY_ERR_MISMATCH, ODD_NAME, "custom, commutative ");
    return COVEY_OK;
}

/* Between hosts, the transport may still hold the buffers of a large call. */
static covey_status fail_in_a_large_call(covey_group *group, bool by_deadline) {
    enum { COUNT = 1 << 20 };
    int rank = covey_rank(group), ranks = covey_size(group);
    COVEY_TRY(covey_set_deadline(group, by_deadline && !ODD ? 0.1 : 0));
    if (ODD) sleep_seconds(by_deadline ? 0.7 : 0.02);
    if (ODD && !by_deadline) return covey_abort(group, "enough");
    float *values = calloc(COUNT, sizeof *values);
    covey_status status = covey_allreduce(group, values, values, COUNT, COVEY_F32, COVEY_SUM);
    free(values);
    return then_barrier(group, status);
}

DEFINE_CASE(a_deadline_passes_in_a_large_call, 3, 4, true) {
    EXPECT_ERROR(fail_in_a_large_call(group, true), COVEY_ERR_DEADLINE, "not arrived", ODD_NAME);
    return COVEY_OK;
}

FAILING_CASE(rank_aborts_in_the_others_large_call, 2) {
    EXPECT_ERROR(fail_in_a_large_call(group, false), COVEY_ERR_ABORTED, "enough");
    return COVEY_OK;
}
