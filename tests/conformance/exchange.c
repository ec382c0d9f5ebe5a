/* Random plans against a sequential model. Every rank derives all ranks' lists from the seed. */
#include "conformance/harness.h"

#include <stdlib.h>
#include <string.h>

typedef enum list_style { SCATTERED, DISTINCT, IN_RUNS, LIST_STYLES } list_style;
typedef enum maker { BOTH_SIDES, SENDERS, RECEIVERS, ONCE, MAKERS } maker;
typedef enum combiner { OVERWRITE, SUM_F64, MAX_U8, HORNER, COMBINERS } combiner;

typedef struct pattern {
    uint64_t seed;
    int ranks, rank;
    size_t size, longest, length;
    list_style style;
} pattern;

/* About three peers each, so that large groups stay quick. */
static size_t pair_count(const pattern *self, int from, int to) {
    uint64_t draw = random_at(self->seed, (uint64_t)from, (uint64_t)to);
    if (draw % (uint64_t)(self->ranks + 1) >= 3) return 0;
    return 1 + (draw >> 20) % self->longest;
}

static const size_t prime_length = 1000003;

/* Entry k of the pair's list on one side. */
static size_t index_of(const pattern *self, int from, int to, size_t k, bool sends) {
    uint64_t pair = (uint64_t)(from * self->ranks + to) * 2 + sends;
    if (self->style == SCATTERED) return random_at(self->seed + 1, pair, k) % self->length;
    if (self->style == IN_RUNS)
        return (random_at(self->seed + 1, pair, k / 50) + k % 50) % self->length;
    /* Each list has a residue of its own, as far as there are enough. */
    size_t residue = (size_t)(sends ? to : from) % 4 * 2 + sends;
    return k * prime_length % self->longest * 8 + residue;
}

static void element_of(const pattern *self, int rank, size_t index, unsigned char *to) {
    uint64_t state = random_at(self->seed + 2, (uint64_t)rank, index);
    for (size_t at = 0; at < self->size; at += 8) {
        /* Of such different sizes that the order of a sum shows. */
        uint64_t draw = random_next(&state);
        double value = (double)(draw >> 11) / (double)(1 + (draw & 0x7ff));
        memcpy(to + at, &value, self->size - at < 8 ? self->size - at : 8);
    }
}

static void horner(void *left, const void *right, size_t count, void *context) {
    (void)context;
    unsigned char *sum = left;
    for (size_t i = 0; i < count; i++) sum[i] = sum[i] * 3 + ((const unsigned char *)right)[i];
}

static void model_store(combiner how, unsigned char *to, const unsigned char *value, size_t size) {
    if (how == OVERWRITE) memcpy(to, value, size);
    if (how == HORNER) horner(to, value, size, NULL);
    for (size_t i = 0; how == MAX_U8 && i < size; i++) to[i] = to[i] > value[i] ? to[i] : value[i];
    for (size_t at = 0; how == SUM_F64 && at < size; at += 8) {
        double pair[2];
        memcpy(&pair[0], to + at, 8);
        memcpy(&pair[1], value + at, 8);
        pair[0] += pair[1];
        memcpy(to + at, pair, 8);
    }
}

static void model_run(const pattern *self, bool reverse, combiner how, unsigned char *out) {
    unsigned char *value = malloc(self->size);
    for (int source = 0; source < self->ranks; source++) {
        int from = reverse ? self->rank : source, to = reverse ? source : self->rank;
        for (size_t k = 0, count = pair_count(self, from, to); k < count; k++) {
            element_of(self, source, index_of(self, from, to, k, !reverse), value);
            model_store(how, out + index_of(self, from, to, k, reverse) * self->size, value,
                        self->size);
        }
    }
    free(value);
}

typedef struct side {
    covey_index_lists lists;
    size_t *memory, *far;
} side;

static side side_create(const pattern *self, bool sends) {
    size_t ranks = (size_t)self->ranks, total = 0, at = 0;
    for (int peer = 0; peer < self->ranks; peer++)
        total += sends ? pair_count(self, self->rank, peer) : pair_count(self, peer, self->rank);
    size_t *counts = calloc(ranks + 2 * total + 1, sizeof *counts);
    size_t *indices = counts + ranks, *far = indices + total;
    for (int peer = 0; peer < self->ranks; peer++) {
        int from = sends ? self->rank : peer, to = sends ? peer : self->rank;
        counts[peer] = pair_count(self, from, to);
        for (size_t k = 0; k < counts[peer]; k++, at++) {
            indices[at] = index_of(self, from, to, k, sends);
            far[at] = index_of(self, from, to, k, !sends);
        }
    }
    return (side){{self->length, counts, indices}, counts, far};
}

static covey_status check_run(covey_group *group, const pattern *self, covey_exchange *plan,
                              const side sides[2], covey_op user, uint64_t *shared) {
    combiner how = random_below(shared, 2) ? OVERWRITE : random_below(shared, COMBINERS);
    if (how == SUM_F64 && self->size % 8) how = HORNER;
    covey_exchange_mode mode = {random_below(shared, 2), how != OVERWRITE,
                                how == SUM_F64  ? COVEY_F64
                                : how == MAX_U8 ? COVEY_U8
                                                : COVEY_CUSTOM,
                                how == SUM_F64  ? COVEY_SUM
                                : how == MAX_U8 ? COVEY_MAX
                                                : user};
    uint64_t own = random_next(shared) + (uint64_t)self->rank;
    bool in_place = random_below(&own, 2);
    size_t bytes = self->length * self->size;
    guarded out = guarded_create(group, bytes, &own);
    unsigned char *in = malloc(2 * bytes), *wanted = in + bytes;
    for (size_t i = 0; i < self->length; i++) element_of(self, self->rank, i, in + i * self->size);
    memcpy(out.data, in, bytes);
    model_run(self, mode.reverse, how, memcpy(wanted, in, bytes));

    const void *from = in_place ? out.data : in;
    covey_request *request = NULL, *earlier = NULL;
    covey_status status = random_below(shared, 4) ? COVEY_OK : covey_ibarrier(group, &earlier);
    random_delay(&own, self->ranks);
    if (status == COVEY_OK)
        status =
            plan ? covey_exchange_start(plan, from, out.data, &mode, maybe_request(&own, &request))
                 : covey_exchange_once(group, self->size, from, &sides[0].lists, out.data,
                                       &sides[1].lists, &mode);
    memset(in, 0xee, bytes); /* a start has read it */
    status = finish(finish(status, &request), &earlier);
    bool right = memcmp(out.data, wanted, bytes) == 0;
    free(in);
    bool fenced = guarded_destroy(&out);
    COVEY_TRY(status);
    EXPECT(right && fenced, "seed %llu, rank %d: size %zu, style %d, reverse %d, combiner %d",
           (unsigned long long)self->seed, self->rank, self->size, self->style, mode.reverse, how);
    return COVEY_OK;
}

static covey_status check_pattern(covey_group *group, const pattern *self, maker made_by,
                                  int runs) {
    side sides[2] = {side_create(self, true), side_create(self, false)};
    covey_exchange *plan = NULL;
    covey_op user = 0;
    covey_status status =
        covey_op_create(&(covey_op_spec){"horner", 1, horner, NULL, false}, &user);
    if (status == COVEY_OK && made_by == BOTH_SIDES)
        status = covey_exchange_create(group, self->size, &sides[0].lists, &sides[1].lists, &plan);
    if (status == COVEY_OK && made_by == SENDERS)
        status = covey_exchange_from_senders(group, self->size, &sides[0].lists, sides[0].far,
                                             self->length, &plan);
    if (status == COVEY_OK && made_by == RECEIVERS)
        status = covey_exchange_from_receivers(group, self->size, &sides[1].lists, sides[1].far,
                                               self->length, &plan);
    uint64_t shared = self->seed;
    for (int run = 0; status == COVEY_OK && run < runs; run++)
        status = check_run(group, self, plan, sides, user, &shared);
    covey_exchange_free(plan);
    covey_op_free(user);
    free(sides[0].memory);
    free(sides[1].memory);
    return status;
}

CASE(exchange_random_plans, 1) {
    static const size_t sizes[] = {1, 2, 3, 4, 8, 8, 12, 16, 24, 32, 40, 64, 104};
    for (uint64_t trial = 0; trial < (ranks > 8 ? 4 : ranks > 3 ? 24 : 36); trial++) {
        uint64_t state = trial;
        size_t longest = trial % 2 ? 600 : 12;
        pattern chosen = {random_next(&state),    ranks,   rank,
                          sizes[trial * 5 % 13],  longest, 8 * longest,
                          trial / 2 % LIST_STYLES};
        if (chosen.style == SCATTERED) chosen.length = longest;
        COVEY_TRY(check_pattern(group, &chosen, random_below(&state, MAKERS), 4));
    }
    return COVEY_OK;
}

/* More than the pipes hold, and elements that no fragment
 * holds. */
CASE(exchange_large_plans, 1) {
    bool few = ranks <= 8;
    size_t longest = ranks <= 3 ? 33000 : few ? 8000 : 500;
    pattern many = {7, ranks, rank, 40, longest, longest, SCATTERED};
    COVEY_TRY(check_pattern(group, &many, BOTH_SIDES, ranks <= 3 ? 3 : 2));
    pattern wide = {8, ranks, rank, few ? 300000 : 20000, 2, 3, SCATTERED};
    return check_pattern(group, &wide, BOTH_SIDES, 2);
}

CASE(exchange_packed_with_several_pending, 1) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {0}, picks[] = {2, 0};
    counts[0] = 2;
    covey_exchange *plan;
    COVEY_TRY(covey_exchange_from_senders(
        group, sizeof(int), &(covey_index_lists){3, counts, picks}, NULL, COVEY_PACKED, &plan));
    bool sizes_right = covey_exchange_in_length(plan) == 3 &&
                       covey_exchange_out_length(plan) == (rank ? 0 : 2 * (size_t)ranks) &&
                       covey_exchange_send_count(plan, 0) == 2 &&
                       covey_exchange_receive_count(plan, ranks - 1) == (rank ? 0 : 2);
    int out[3][2 * COVEY_MAX_HOST_RANKS];
    covey_request *requests[3] = {NULL};
    covey_status status = COVEY_OK;
    for (int run = 0; status == COVEY_OK && run < 3; run++)
        status = covey_exchange_start(plan, (int[]){rank, -1, run}, rank ? NULL : out[run], NULL,
                                      &requests[run]);
    covey_exchange_free(plan); /* waits for them */
    COVEY_TRY(covey_wait_all(requests, 3));
    COVEY_TRY(status);
    EXPECT(sizes_right, "the plan's lengths and counts");
    for (int run = 0; rank == 0 && run < 3; run++)
        for (int source = 0; source < ranks; source++)
            EXPECT(out[run][2 * source] == run && out[run][2 * source + 1] == source,
                   "run %d from rank %d", run, source);
    return COVEY_OK;
}

CASE(exchange_plan_outlives_its_group, 1) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {0};
    counts[rank] = 1;
    covey_index_lists lists = {1, counts, NULL};
    covey_group *part;
    covey_exchange *plan;
    COVEY_TRY(covey_group_split(group, 0, rank, &part));
    COVEY_TRY(covey_exchange_create(part, sizeof(int), &lists, &lists, &plan));
    covey_status freed = covey_group_free(part);
    int out = -1;
    covey_status status = covey_exchange_run(plan, &rank, &out, NULL);
    covey_exchange_free(plan);
    COVEY_TRY(freed);
    EXPECT_ERROR(status, COVEY_ERR_ARGUMENT, "group has been freed");
    return covey_barrier(group);
}

FAILING_CASE(exchange_index_out_of_range, 1) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {0}, index = rank == ranks - 1 ? 5 : 4;
    counts[rank] = 1;
    covey_index_lists lists = {5, counts, &index};
    covey_exchange *plan;
    EXPECT_ERROR(covey_exchange_create(group, 8, &lists, &lists, &plan), COVEY_ERR_ARGUMENT,
                 name_rank(ranks - 1).text, "send list", "is 5, but the array has 5");
    return COVEY_OK;
}

FAILING_CASE(exchange_target_out_of_range, 2) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {1}, target = rank == ranks - 1 ? 9 : 0;
    covey_exchange *plan;
    EXPECT_ERROR(covey_exchange_from_senders(group, 8, &(covey_index_lists){1, counts, NULL},
                                             &target, 9, &plan),
                 COVEY_ERR_ARGUMENT, name_rank(ranks - 1).text, "targets", "is 9");
    return COVEY_OK;
}

/* Nobody would ever wait for the surplus, so only the check can find it. */
FAILING_CASE(exchange_lengths_disagree, 2) {
    size_t sent[COVEY_MAX_HOST_RANKS] = {rank == ranks - 1}, none[COVEY_MAX_HOST_RANKS] = {0};
    double value = 0;
    EXPECT_ERROR(covey_exchange_once(group, 8, &value, &(covey_index_lists){1, sent, NULL}, NULL,
                                     &(covey_index_lists){0, none, NULL}, NULL),
                 COVEY_ERR_MISMATCH, name_rank(ranks - 1).text, "expects 0", "sends 1");
    return COVEY_OK;
}

FAILING_CASE(exchange_directions_disagree, 2) {
    size_t counts[COVEY_MAX_HOST_RANKS];
    for (int i = 0; i < ranks; i++) counts[i] = 1;
    covey_index_lists lists = {(size_t)ranks, counts, NULL};
    char values[COVEY_MAX_HOST_RANKS] = {0};
    covey_exchange *plan = NULL;
    covey_status status = covey_exchange_create(group, 1, &lists, &lists, &plan);
    if (status == COVEY_OK)
        status = covey_exchange_run(plan, values, values,
                                    &(covey_exchange_mode){.reverse = rank == ranks - 1});
    covey_exchange_free(plan);
    EXPECT_ERROR(status, COVEY_ERR_MISMATCH, name_rank(ranks - 1).text, "exchange(plan",
                 "reversed");
    return COVEY_OK;
}
