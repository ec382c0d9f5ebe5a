/* Every collective that moves values, against a table of who sends what to whom. */
#include "conformance/harness.h"

#include "core/tuning.h"
#include <string.h>

typedef enum form { BROADCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, FORMS } form;

typedef struct side {
    size_t counts[COVEY_MAX_HOST_RANKS], offsets[COVEY_MAX_HOST_RANKS], extent;
} side;

typedef struct trial {
    covey_group *group;
    int rank, ranks;
    uint64_t common, own, seed;
    form which;
    covey_type type;
    size_t size, count;
    bool varied, gapped, in_place;
    int root;
    side in, out;
} trial;

static bool is_personal(const trial *t) { return t->which != BROADCAST && t->which != ALLGATHER; }

static size_t count_between(const trial *t, int from, int to) {
    if ((t->which == BROADCAST || t->which == SCATTER) && from != t->root) return 0;
    if (t->which == GATHER && to != t->root) return 0;
    if (!t->varied) return t->count;
    /* Symmetric, so that an alltoallv can run in place. */
    int other = is_personal(t) ? to : from;
    uint64_t draw =
        random_at(t->seed, (uint64_t)from + (uint64_t)other, (uint64_t)from * (uint64_t)other);
    return draw % 3 == 0 ? 0 : draw % 3 == 1 ? t->count : (draw >> 8) % (t->count + 1);
}

enum { PERIOD = 1021 };

static void write_block(const trial *t, int from, int to, unsigned char *block, size_t bytes) {
    uint64_t state = random_at(t->seed, (uint64_t)from, is_personal(t) ? (uint64_t)to : 0);
    size_t done = 0;
    for (; done < bytes && done < PERIOD; done++) block[done] = (unsigned char)random_next(&state);
    for (; done < bytes; done *= 2)
        memcpy(block + done, block, done < bytes - done ? done : bytes - done);
}

/* Checks a block and wipes it, so that what remains must be untouched. */
static bool take_block(const trial *t, int from, unsigned char *block, size_t bytes) {
    unsigned char start[PERIOD];
    size_t head = bytes < PERIOD ? bytes : PERIOD;
    write_block(t, from, t->rank, start, head);
    bool right = memcmp(block, start, head) == 0 && memcmp(block, block + head, bytes - head) == 0;
    memset(block, GUARD_BYTE, bytes);
    return right;
}

/* With gaps, the blocks also lie in reverse order. */
static void lay_out(const trial *t, side *s, bool sending) {
    bool listed = sending ? t->which == SCATTER || t->which == ALLTOALL
                          : t->which != SCATTER && t->which != BROADCAST;
    s->extent = 0;
    for (int i = 0; i < t->ranks; i++) {
        int peer = t->gapped ? t->ranks - 1 - i : i;
        size_t count = sending ? count_between(t, t->rank, peer) : count_between(t, peer, t->rank);
        s->counts[peer] = count;
        s->offsets[peer] = listed ? s->extent + (t->gapped ? 3 : 0) : 0;
        if (s->offsets[peer] + count > s->extent) s->extent = s->offsets[peer] + count;
    }
}

static covey_status call(trial *t, unsigned char *in, unsigned char *out, covey_request **request) {
    covey_group *g = t->group;
    const size_t *from = t->gapped ? t->in.offsets : NULL, *to = t->gapped ? t->out.offsets : NULL;
    switch (t->which) {
    case BROADCAST: return covey_ibroadcast(g, out, t->count, t->type, t->root, request);
    case GATHER:
        return t->varied ? covey_igatherv(g, in, t->in.counts[t->root], out, t->out.counts, to,
                                          t->type, t->root, request)
                         : covey_igather(g, in, out, t->count, t->type, t->root, request);
    case SCATTER:
        return t->varied ? covey_iscatterv(g, in, t->in.counts, from, out, t->out.counts[t->root],
                                           t->type, t->root, request)
                         : covey_iscatter(g, in, out, t->count, t->type, t->root, request);
    case ALLGATHER:
        return t->varied ? covey_iallgatherv(g, in, out, t->out.counts, to, t->type, request)
                         : covey_iallgather(g, in, out, t->count, t->type, request);
    default:
        return t->varied ? covey_ialltoallv(g, in, t->in.counts, from, out, t->out.counts, to,
                                            t->type, request)
                         : covey_ialltoall(g, in, out, t->count, t->type, request);
    }
}

static covey_status run_trial(trial *t, form which, bool varied, size_t count) {
    t->which = which;
    t->count = count;
    t->size = covey_type_size(t->type);
    t->seed = random_next(&t->common);
    t->root = (int)random_below(&t->common, (size_t)t->ranks);
    t->varied = varied && which != BROADCAST;
    t->gapped = t->varied && random_below(&t->own, 2);
    t->in_place =
        which == BROADCAST || (random_below(&t->own, 2) &&
                               (t->rank == t->root || which == ALLGATHER || which == ALLTOALL));
    lay_out(t, &t->in, true);
    lay_out(t, &t->out, false);

    bool scatters_in_place = t->in_place && which == SCATTER;
    guarded first = guarded_create(
        t->group, !t->in_place || scatters_in_place ? t->in.extent * t->size : 0, &t->own);
    guarded second =
        guarded_create(t->group, scatters_in_place ? 0 : t->out.extent * t->size, &t->own);
    unsigned char *in = first.data, *out = second.data;
    if (scatters_in_place)
        out = in + t->in.offsets[t->rank] * t->size;
    else if (t->in_place)
        in = out + (which == ALLTOALL ? 0 : t->out.offsets[t->rank] * t->size);
    for (int peer = 0; peer < (is_personal(t) ? t->ranks : 1); peer++)
        write_block(t, t->rank, peer, in + t->in.offsets[peer] * t->size,
                    t->in.counts[peer] * t->size);

    random_delay(&t->own, t->ranks);
    covey_request *request;
    covey_status status = finish(call(t, in, out, maybe_request(&t->own, &request)), &request);
    bool right = true;
    for (int peer = 0; peer < t->ranks; peer++)
        right &= take_block(t, peer, out + t->out.offsets[peer] * t->size,
                            t->out.counts[peer] * t->size);
    memset(first.data, 0, first.bytes); /* no peer may still be reading it */
    bool fenced = is_untouched(second.data, second.bytes);
    fenced &= guarded_destroy(&first);
    fenced &= guarded_destroy(&second);
    COVEY_TRY(status);
    EXPECT(right && fenced, "%s: form %d, varied %d, in place %d, %zu x %zu bytes, rank %d",
           right ? "overrun" : "wrong", which, t->varied, t->in_place, count, t->size, t->rank);
    return COVEY_OK;
}

static trial begin_trials(covey_group *group, uint64_t seed) {
    int rank = covey_rank(group);
    return (trial){group, rank, covey_size(group), seed, .own = random_at(seed, 1, (uint64_t)rank)};
}

CASE(moves_of_every_type, 1) {
    trial t = begin_trials(group, 4);
    for (t.type = COVEY_I8; t.type < COVEY_CUSTOM; t.type++)
        for (form which = 0; which < FORMS; which++)
            for (int varied = 0; varied < 2; varied++)
                COVEY_TRY(run_trial(&t, which, varied, 1 + random_below(&t.common, 20)));
    return COVEY_OK;
}

CASE(moves_around_each_switch, 1) {
    trial t = begin_trials(group, 5);
    t.type = COVEY_U8;
    size_t limit = ranks <= 2 ? SIZE_MAX : ranks <= 8 ? 512 << 10 : 16 << 10;
    size_t sizes[MOST_SWITCH_SIZES], size_count = switch_sizes(limit, sizes);
    for (size_t i = 0; i < size_count; i++)
        for (form which = 0; which < FORMS; which++)
            COVEY_TRY(run_trial(&t, which, random_below(&t.common, 2), sizes[i]));
    return ranks <= 8 ? run_trial(&t, BROADCAST, false, LEND_BYTES + 1) : COVEY_OK;
}

/* Senders that post and go run many calls ahead, until their slots and rings are full. */
CASE(moves_with_a_root_far_ahead, 2) {
    if (rank == ranks - 1) sleep_seconds(0.01);
    for (uint32_t round = 0; round < 1000; round++) {
        uint32_t values[700];
        size_t count = round % 3 ? 1 : 1 + round % 700;
        for (size_t i = 0; i < count; i++) values[i] = rank == 0 ? round + (uint32_t)i : 0;
        COVEY_TRY(covey_broadcast(group, values, count, COVEY_U32, 0));
        EXPECT(values[0] == round && values[count - 1] == round + count - 1, "round %u", round);
    }
    return COVEY_OK;
}
