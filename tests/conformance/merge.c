#include "conformance/harness.h"

#include <stdlib.h>
#include <string.h>

/* Brackets show the tree as well as the order. */
static covey_status bracket(covey_value *left, const void *right, size_t right_bytes,
                            void *context) {
    (void)context;
    size_t bytes = left->bytes + right_bytes + 2;
    char *both = malloc(bytes);
    both[0] = '(';
    memcpy(both + 1, left->data, left->bytes);
    memcpy(both + 1 + left->bytes, right, right_bytes);
    both[bytes - 1] = ')';
    free(left->data);
    *left = (covey_value){both, bytes};
    return COVEY_OK;
}

static size_t leaf(int rank, size_t scale, char *to) {
    size_t bytes = random_at(4, (uint64_t)rank, scale) % 4 * scale;
    memset(to, '0' + rank % 64, bytes);
    return bytes;
}

static size_t model_tree(int first, int count, size_t scale, char *to) {
    if (count == 1) return leaf(first, scale, to);
    int half = 1;
    while (2 * half < count) half *= 2;
    size_t bytes = 1 + model_tree(first, half, scale, to + 1);
    bytes += model_tree(first + half, count - half, scale, to + bytes);
    to[0] = '(';
    to[bytes] = ')';
    return bytes + 1;
}

CASE(merge_values_of_any_size, 1) {
    size_t scales[] = {0, 1, 37, 400000 / (size_t)(ranks * ranks)};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        char *text = malloc((3 * scales[i] + 2) * (size_t)ranks);
        covey_value result;
        covey_status status =
            covey_allmerge(group, text, leaf(rank, scales[i], text), bracket, NULL, &result);
        size_t bytes = model_tree(0, ranks, scales[i], text);
        bool right = result.data && result.bytes == bytes && memcmp(result.data, text, bytes) == 0;
        free(text);
        free(result.data);
        COVEY_TRY(status);
        EXPECT(right, "%zu bytes, not %zu, or other bytes", result.bytes, bytes);
    }
    return COVEY_OK;
}

static covey_status refuse(covey_value *left, const void *right, size_t right_bytes,
                           void *context) {
    (void)left, (void)right, (void)right_bytes, (void)context;
    return covey_set_error(COVEY_ERR_DATA, "the sketches have other seeds");
}

FAILING_CASE(merge_fails, 2) {
    covey_value result;
    EXPECT_ERROR(covey_allmerge(group, "x", 1, refuse, NULL, &result), COVEY_ERR_DATA,
                 "merge failed", "other seeds");
    EXPECT(!result.data, "a failed merge has no result");
    return COVEY_OK;
}
