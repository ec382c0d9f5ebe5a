/* Results whose last bit depends on the order of combining, on rounding, or on a NaN. */
#include "conformance/harness.h"
#include "conformance/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PATTERNS = 29 };

static float awkward(int rank, size_t index) {
    static const float values[] = {1e30f, 1, -1e30f, 3, 1e-3f, -7e22f, 0.1f};
    return values[random_at(6, (uint64_t)rank, index % PATTERNS) % 7];
}

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Adds neighbours, then neighbouring pairs, and so on. */
static float pairwise_sum(int ranks, size_t index) {
    float sums[COVEY_MAX_HOST_RANKS] = {0};
    for (int rank = 0; rank < ranks; rank++) sums[rank] = awkward(rank, index);
    for (int gap = 1; gap < ranks; gap *= 2)
        for (int rank = 0; rank + gap < ranks; rank += 2 * gap) sums[rank] += sums[rank + gap];
    return sums[0];
}

static bool repeats(const float *found, size_t first, size_t count, const float *pattern) {
    for (size_t i = 0; i < count && i < PATTERNS; i++)
        if (bits_of(found[i]) != bits_of(pattern[(first + i) % PATTERNS])) return false;
    return count <= PATTERNS ||
           memcmp((const void *)found, found + PATTERNS, (count - PATTERNS) * sizeof *found) == 0;
}

static covey_status compare_forms(covey_group *group, const float *in, float *out, size_t count,
                                  const float *pattern) {
    size_t rank = (size_t)covey_rank(group), ranks = (size_t)covey_size(group);
    COVEY_TRY(covey_allreduce(group, in, out, count, COVEY_F32, COVEY_SUM));
    EXPECT(repeats(out, 0, count, pattern), "allreduce of %zu", count);
    memset(out, 0, count * sizeof *out);
    COVEY_TRY(covey_reduce(group, in, out, count, COVEY_F32, COVEY_SUM, (int)ranks - 1));
    EXPECT(rank + 1 < ranks || repeats(out, 0, count, pattern), "reduce of %zu", count);
    size_t counts[COVEY_MAX_HOST_RANKS];
    for (size_t i = 0; i < ranks; i++) counts[i] = count / ranks;
    COVEY_TRY(covey_reduce_scatter(group, in, out, counts, COVEY_F32, COVEY_SUM));
    EXPECT(repeats(out, rank * (count / ranks), count / ranks, pattern), "reduce_scatter of %zu",
           count);
    return COVEY_OK;
}

CASE(values_keep_their_bits_at_every_size, 1) {
    size_t sizes[MOST_SWITCH_SIZES],
        size_count = switch_sizes(ranks <= 8 ? 4 << 20 : 64 << 10, sizes);
    size_t most = sizes[size_count - 1] / sizeof(float);
    float pattern[PATTERNS];
    for (size_t i = 0; i < PATTERNS; i++) pattern[i] = awkward(rank, i);
    float *in = malloc(2 * most * sizeof *in);
    EXPECT(in, "out of memory");
    for (size_t i = 0; i < most; i++) in[i] = pattern[i % PATTERNS];

    /* Across hosts the order follows the layout, so rank 0's first answer is the one to keep. */
    covey_status status = covey_allreduce(group, in, pattern, PATTERNS, COVEY_F32, COVEY_SUM);
    if (status == COVEY_OK) status = covey_broadcast(group, pattern, PATTERNS, COVEY_F32, 0);
    for (size_t i = 0; covey_host_count(group) == 1 && i < PATTERNS; i++)
        pattern[i] = pairwise_sum(ranks, i);
    for (size_t i = 0; i < size_count && status == COVEY_OK; i++)
        status = compare_forms(group, in, in + most, sizes[i] / sizeof(float), pattern);
    free(in);
    return status;
}

CASE(values_that_are_nan_win_and_have_one_form, 2) {
    enum { COUNT = 37 }; /* whole vectors and a tail */
    for (covey_op op = COVEY_SUM; op <= COVEY_AVG; op++) {
        uint32_t values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = i % ranks == rank || i % 3 == 0 ? 0xff800001 + (uint32_t)rank : bits_of(1);
        COVEY_TRY(covey_allreduce(group, values, values, COUNT, COVEY_F32, op));
        for (int i = 0; i < COUNT; i++)
            EXPECT(values[i] == 0x7fc00000, "op %d: %08x", op, values[i]);
    }
    for (covey_op op = COVEY_ARGMIN; op <= COVEY_ARGMAX; op++) {
        covey_indexed pair = {.value.f64 = rank == 1 ? NAN : (double)rank, .index = rank};
        COVEY_TRY(covey_allreduce(group, &pair, &pair, 1, COVEY_F64, op));
        EXPECT(isnan(pair.value.f64) && pair.index == 1, "op %d", op);
    }
    return COVEY_OK;
}

/* Every bit pattern, so subnormals, ties, overflow and NaN are all met. */
static covey_status sum_all_halves(covey_group *group, covey_type type, uint16_t *values) {
    int rank = covey_rank(group);
    for (uint32_t i = 0; i < 1 << 16; i++)
        values[i] = rank == 0 ? (uint16_t)i : rank == 1 ? (uint16_t)(i * 40503) : 0x8000;
    COVEY_TRY(covey_allreduce(group, values, values, 1 << 16, type, COVEY_SUM));
    for (uint32_t i = (uint32_t)rank; i < 1 << 16; i += (uint32_t)covey_size(group)) {
        float sum =
            (float)half_value(type, (uint16_t)i) + (float)half_value(type, (uint16_t)(i * 40503));
        EXPECT(values[i] == half_nearest(type, sum), "type %d, %04x: %04x", type, i, values[i]);
    }
    return COVEY_OK;
}

CASE(values_of_16_bits_round_to_nearest_even, 2) {
    uint16_t *values = malloc(sizeof *values << 16);
    EXPECT(values, "out of memory");
    covey_status status = sum_all_halves(group, COVEY_F16, values);
    if (status == COVEY_OK) status = sum_all_halves(group, COVEY_BF16, values);
    free(values);
    return status;
}
