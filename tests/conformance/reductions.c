/* Every reducing collective against the sequential model. */
#include "conformance/harness.h"
#include "conformance/model.h"

#include <stdlib.h>
#include <string.h>

typedef enum form { ALLREDUCE, REDUCE, SCAN, EXSCAN, SCATTER, SCATTER_TO, FORMS } form;

typedef struct trial {
    covey_group *group;
    int rank, ranks;
    uint64_t common, own; /* random states: the same on all ranks, and this rank's */
    model values;
    size_t count;
    int root, blocks;
    int owners[COVEY_MAX_HOST_RANKS];
    size_t counts[COVEY_MAX_HOST_RANKS];
} trial;

/* What this rank gets: elements [first, first + count) of the reduction of some ranks. */
typedef struct share {
    size_t first, count;
    int ranks;
} share;

static trial begin_trials(covey_group *group, uint64_t seed) {
    int rank = covey_rank(group);
    return (trial){group, rank, covey_size(group), seed, .own = random_at(seed, 1, (uint64_t)rank)};
}

/* Uneven blocks, often empty, in a random order of owners if the form allows. */
static share deal_blocks(trial *t, form which) {
    for (int i = 0; i < t->ranks; i++) {
        int other = which == SCATTER ? i : (int)random_below(&t->common, (size_t)i + 1);
        t->owners[i] = t->owners[other];
        t->owners[other] = i;
    }
    t->blocks = which == SCATTER ? t->ranks : 1 + (int)random_below(&t->common, (size_t)t->ranks);
    memset(t->counts, 0, sizeof t->counts);
    for (size_t left = t->count, part; left > 0; left -= part) {
        part = random_below(&t->common, 4) ? 1 + random_below(&t->common, left) : left;
        t->counts[random_below(&t->common, (size_t)t->blocks)] += part;
    }
    size_t first = 0;
    for (int i = 0; i < t->blocks; first += t->counts[i++])
        if (t->owners[i] == t->rank) return (share){first, t->counts[i], t->ranks};
    return (share){0};
}

static share plan_share(trial *t, form which) {
    t->root = (int)random_below(&t->common, (size_t)t->ranks);
    switch (which) {
    case ALLREDUCE: return (share){0, t->count, t->ranks};
    case REDUCE: return (share){0, t->rank == t->root ? t->count : 0, t->ranks};
    case SCAN: return (share){0, t->count, t->rank + 1};
    case EXSCAN: return (share){0, t->rank ? t->count : 0, t->rank};
    default: return deal_blocks(t, which);
    }
}

static covey_status call(trial *t, form which, const void *in, void *out, covey_request **request) {
    covey_type type = t->values.type;
    covey_op op = t->values.op;
    switch (which) {
    case ALLREDUCE: return covey_iallreduce(t->group, in, out, t->count, type, op, request);
    case REDUCE: return covey_ireduce(t->group, in, out, t->count, type, op, t->root, request);
    case SCAN: return covey_iscan(t->group, in, out, t->count, type, op, request);
    case EXSCAN: return covey_iexscan(t->group, in, out, t->count, type, op, request);
    case SCATTER: return covey_ireduce_scatter(t->group, in, out, t->counts, type, op, request);
    default:
        return covey_ireduce_scatter_to(t->group, in, out, t->owners, t->counts, t->blocks, type,
                                        op, request);
    }
}

static covey_status run_trial(trial *t, form which, size_t count) {
    t->count = count;
    t->values.seed = random_next(&t->common);
    share own = plan_share(t, which);
    size_t size = t->values.size, placement = own.count ? random_below(&t->own, 4) : 3;
    guarded in = guarded_create(t->group, count * size, &t->own);
    guarded separate = guarded_create(t->group, placement < 2 ? 0 : own.count * size, &t->own);
    unsigned char *out = placement == 0   ? in.data
                         : placement == 1 ? in.data + own.first * size
                         : own.count      ? separate.data
                                          : NULL;
    model_input(&t->values, t->rank, in.data, count);

    random_delay(&t->own, t->ranks);
    covey_request *request;
    covey_status status =
        finish(call(t, which, in.data, out, maybe_request(&t->own, &request)), &request);
    bool right =
        status != COVEY_OK || model_agrees(&t->values, own.ranks, out, own.first, own.count);
    memset(in.data, 0, in.bytes); /* no peer may still be reading it */
    bool fenced = guarded_destroy(&in);
    fenced &= guarded_destroy(&separate);
    EXPECT(right && fenced, "%s: form %d, type %d, op %d, %zu x %zu bytes, placement %zu, rank %d",
           right ? "overrun" : "wrong", which, t->values.type, t->values.op, count, size, placement,
           t->rank);
    return status;
}

CASE(values_of_every_type_and_operator, 1) {
    trial t = begin_trials(group, 1);
    for (covey_type type = COVEY_I8; type < COVEY_CUSTOM; type++) {
        for (covey_op op = COVEY_SUM; op <= COVEY_ARGMAX; op++) {
            if (!model_builtin(type, op, &t.values)) continue;
            for (form which = 0; which < FORMS; which++)
                COVEY_TRY(run_trial(&t, which, ranks > 8 ? 2 : 65 + random_below(&t.common, 64)));
            if (ranks <= 8) COVEY_TRY(run_trial(&t, ALLREDUCE, 9001));
        }
    }
    return COVEY_OK;
}

static size_t size_limit(int ranks) {
    return ranks <= 2 ? SIZE_MAX : ranks <= 8 ? 1 << 20 : 64 << 10;
}

CASE(reductions_around_each_switch, 1) {
    trial t = begin_trials(group, 2);
    size_t sizes[MOST_SWITCH_SIZES], size_count = switch_sizes(size_limit(ranks), sizes);
    for (size_t i = 0; i < size_count; i++) {
        for (form which = 0; which < FORMS; which++) {
            bool widens = random_below(&t.common, 4) == 0;
            model_builtin(widens ? COVEY_BF16 : COVEY_F32, widens ? COVEY_AVG : COVEY_SUM,
                          &t.values);
            COVEY_TRY(run_trial(&t, which, sizes[i] / t.values.size));
        }
    }
    /* A large allreduce sends slices, which meet the switches at a multiple of the size. */
    model_builtin(COVEY_I64, COVEY_SUM, &t.values);
    return run_trial(&t, ALLREDUCE, sizes[size_count - 1] / 8 * (size_t)(ranks <= 8 ? ranks : 9));
}

CASE(values_of_a_user_operator_keep_rank_order, 1) {
    trial t = begin_trials(group, 3);
    /* The last is more than any pipe holds at once. */
    size_t sizes[] = {2, 13, 100, 5001, ranks <= 8 ? 600001 : 20001};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        COVEY_TRY(model_custom(sizes[i], &t.values));
        covey_status status = COVEY_OK;
        for (form which = 0; which < FORMS && status == COVEY_OK; which++) {
            status = run_trial(&t, which, 1);
            if (status == COVEY_OK && (ranks <= 8 || i < 3))
                status = run_trial(&t, which, 3 + (ranks <= 8 ? 700000 : 30000) / sizes[i]);
        }
        covey_op_free(t.values.op);
        COVEY_TRY(status);
    }
    return COVEY_OK;
}
