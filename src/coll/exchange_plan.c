/* Checks a caller's lists and turns them into a plan. */
#include "coll/exchange.h"

#include "kernel/operators.h"
#include <covey/collectives.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A caller's lists, once checked. */
typedef struct lists {
    size_t length;
    const size_t *counts, *indices;
    size_t entries, reach; /* no index is as large as `reach` */
} lists;

static covey_status no_memory(covey_group *group) {
    group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    return COVEY_ERR_MEMORY;
}

static size_t *allocate_indices(size_t count) { return malloc((count + 1) * sizeof(size_t)); }

static covey_status count_entries(covey_group *group, size_t element_size, lists *self) {
    size_t most = PTRDIFF_MAX / (element_size < 16 ? 16 : element_size);
    self->entries = 0;
    for (int rank = 0; rank < group->size; rank++) {
        if (self->counts[rank] > most - self->entries)
            return group_refuse(group, COVEY_ERR_ARGUMENT,
                                "exchange's counts are larger than any buffer");
        self->entries += self->counts[rank];
    }
    return COVEY_OK;
}

/* `what` is such as "send list for". */
static covey_status check_indices(covey_group *group, size_t element_size, lists *self,
                                  const char *what) {
    if (self->length > PTRDIFF_MAX / element_size)
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "exchange's length %zu is larger than any buffer", self->length);
    self->reach = 0;
    size_t at = 0;
    for (int rank = 0; rank < group->size; rank++)
        for (size_t k = 0; k < self->counts[rank]; k++, at++) {
            size_t index = self->indices ? self->indices[at] : at;
            if (index >= self->length)
                return group_refuse(group, COVEY_ERR_ARGUMENT,
                                    "entry %zu of exchange's %s rank %d is %zu, but the array has "
                                    "%zu elements",
                                    k, what, group_job_rank(group, rank), index, self->length);
            if (index >= self->reach) self->reach = index + 1;
        }
    return COVEY_OK;
}

static covey_status take_lists(covey_group *group, size_t element_size,
                               const covey_index_lists *given, bool sends, lists *taken) {
    if (element_size == 0 || element_size > MAX_ELEMENT_BYTES || !given || !given->counts) {
        if (given && given->counts)
            group_refuse(group, COVEY_ERR_ARGUMENT,
                         "an exchange's elements have 1 byte to 1 GiB, not %zu bytes",
                         element_size);
        else
            group_refuse(group, COVEY_ERR_ARGUMENT, "exchange's lists or their counts are NULL");
        return COVEY_ERR_ARGUMENT;
    }
    *taken = (lists){.length = given->length, .counts = given->counts, .indices = given->indices};
    COVEY_TRY(count_entries(group, element_size, taken));
    return check_indices(group, element_size, taken, sends ? "send list for" : "receive list for");
}

static covey_status name_disagreement(covey_group *group, size_t element_size, const lists *send,
                                      const lists *receive) {
    uint64_t(*told)[2] = calloc((size_t)group->size, sizeof *told);
    if (!told) return no_memory(group);
    for (int rank = 0; rank < group->size; rank++) {
        told[rank][0] = send->counts[rank];
        told[rank][1] = element_size;
    }
    covey_status status = covey_alltoall(group, told, told, 2, COVEY_U64);
    for (int rank = 0; status == COVEY_OK && rank < group->size; rank++)
        if (told[rank][0] != receive->counts[rank] || told[rank][1] != element_size)
            status = group_refuse(group, COVEY_ERR_MISMATCH,
                                  "in an exchange it expects %zu elements of %zu bytes from rank "
                                  "%d, which sends %" PRIu64 " of %" PRIu64 " bytes",
                                  receive->counts[rank], element_size, group_job_rank(group, rank),
                                  told[rank][0], told[rank][1]);
    free(told);
    /* The other ranks meet the failure here. */
    return status == COVEY_OK ? covey_barrier(group) : status;
}

static uint64_t pair_hash(int from, int to, size_t count, size_t element_size) {
    uint64_t pair = call_mix(0, (uint64_t)from << 32 | (uint64_t)to);
    return call_mix(call_mix(call_mix(pair, count), element_size), 0);
}

/* Each pair's hash is added by one side and taken away by the other, so one sum checks all pairs,
 * and ranks with nothing to say to each other need not meet. */
static covey_status check_agreement(covey_group *group, size_t element_size, const lists *send,
                                    const lists *receive) {
    uint64_t balance = 0;
    for (int rank = 0; rank < group->size; rank++)
        balance += pair_hash(group->rank, rank, send->counts[rank], element_size) -
                   pair_hash(rank, group->rank, receive->counts[rank], element_size);
    COVEY_TRY(covey_allreduce(group, &balance, &balance, 1, COVEY_U64, COVEY_SUM));
    return balance ? name_disagreement(group, element_size, send, receive) : COVEY_OK;
}

static bool side_init(exchange_side *self, int ranks, const lists *from, const size_t *indices) {
    size_t links = 1;
    for (int rank = 0; rank < ranks; rank++) links += from->counts[rank] > 0;
    *self = (exchange_side){.peers = calloc(links, sizeof *self->peers), .length = from->length};
    if (!self->peers) return false;
    for (int rank = 0; rank < ranks; rank++) {
        if (from->counts[rank] == 0) continue;
        exchange_peer *link = &self->peers[self->peer_count++];
        link->peer = rank;
        link->offset = self->entries;
        self->entries += from->counts[rank];
        if (!index_list_init(&link->list, indices ? indices + link->offset : NULL, link->offset,
                             from->counts[rank]))
            return false;
    }
    return true;
}

static void side_destroy(exchange_side *self) {
    for (int i = 0; i < self->peer_count; i++) index_list_destroy(&self->peers[i].list);
    free(self->peers);
}

static void exchange_destroy(covey_exchange *self) {
    exchange_free_runs(self);
    for (int i = 0; i < 2; i++) {
        side_destroy(&self->legs[i].send);
        side_destroy(&self->legs[i].receive);
        plan_destroy(&self->legs[i].steps);
    }
}

void covey_exchange_free(covey_exchange *plan) {
    if (!plan) return;
    exchange_destroy(plan);
    if (plan->group) group_detach(&plan->tie);
    family_release(plan->family);
    free(plan);
}

/* Runs checked lists as they are, on the assumption that any indices may coincide. */
static covey_status run_once(covey_group *group, size_t element_size, const void *in,
                             const lists *send, void *out, const lists *receive,
                             const covey_exchange_mode *mode) {
    covey_exchange plan = {group, group->family, element_size, (uint32_t)call_log_count(group->log),
                           .overlapping = true};
    bool reverse = mode && mode->reverse;
    const lists *from = reverse ? receive : send, *to = reverse ? send : receive;
    exchange_leg *leg = &plan.legs[reverse];
    leg->ordered = to->indices;
    covey_status status = side_init(&leg->send, group->size, from, from->indices) &&
                                  side_init(&leg->receive, group->size, to, to->indices)
                              ? exchange_plan_leg(&plan, leg, from->counts, to->counts)
                              : no_memory(group);
    if (status == COVEY_OK) status = covey_exchange_run(&plan, in, out, mode);
    exchange_destroy(&plan);
    return status;
}

/* Sends one index for each entry of `from` to the rank at its other end. */
static covey_status carry_indices(covey_group *group, const size_t *in, const lists *from,
                                  size_t *out, const lists *to) {
    lists send = {.length = from->entries, .counts = from->counts},
          receive = {.length = to->entries, .counts = to->counts};
    return run_once(group, sizeof(size_t), in, &send, out, &receive, NULL);
}

static size_t *copy_indices(const lists *from) {
    size_t *copy = allocate_indices(from->entries);
    for (size_t i = 0; copy && i < from->entries; i++)
        copy[i] = from->indices ? from->indices[i] : i;
    return copy;
}

/* The receiver of each pair sees both lists, chooses their order, and tells the sender. */
static covey_status arrange(covey_group *group, const lists *from, size_t *sources, const lists *to,
                            size_t *targets, size_t *far_sources) {
    COVEY_TRY(carry_indices(group, sources, from, far_sources, to));
    size_t at = 0;
    for (int rank = 0; rank < group->size; at += to->counts[rank++])
        if (!index_pairs_arrange(far_sources + at, targets + at, to->counts[rank]))
            return no_memory(group);
    return carry_indices(group, far_sources, to, sources, from);
}

static covey_status build_leg(const covey_exchange *owner, exchange_leg *leg, const lists *from,
                              const lists *to) {
    covey_group *group = owner->group;
    size_t *sources = copy_indices(from), *targets = copy_indices(to);
    size_t *far_sources = allocate_indices(to->entries);
    covey_status status = sources && targets && far_sources
                              ? arrange(group, from, sources, to, targets, far_sources)
                              : no_memory(group);
    if (status == COVEY_OK && !(side_init(&leg->send, group->size, from, sources) &&
                                side_init(&leg->receive, group->size, to, targets)))
        status = no_memory(group);
    free(sources);
    free(targets);
    free(far_sources);
    return status == COVEY_OK ? exchange_plan_leg(owner, leg, from->counts, to->counts) : status;
}

/* Sets the bit of each index, and returns whether one was set already. */
static bool mark(uint64_t *bits, const lists *self) {
    uint64_t repeated = 0;
    for (size_t i = 0; i < self->entries; i++) {
        size_t index = self->indices ? self->indices[i] : i;
        repeated |= bits[index / 64] >> index % 64 & 1;
        bits[index / 64] |= (uint64_t)1 << index % 64;
    }
    return repeated;
}

/* Without the memory to find out, indices are taken to coincide. */
static void find_coincidences(covey_exchange *plan, const lists *send, const lists *receive) {
    size_t words = (send->reach > receive->reach ? send->reach : receive->reach) / 64 + 1;
    uint64_t *sent = calloc(2 * words, sizeof *sent);
    plan->legs[0].ordered = !sent || mark(sent + words, receive);
    plan->legs[1].ordered = !sent || mark(sent, send);
    plan->overlapping = !sent;
    for (size_t i = 0; !plan->overlapping && i < receive->entries; i++) {
        size_t index = receive->indices ? receive->indices[i] : i;
        plan->overlapping = sent[index / 64] >> index % 64 & 1;
    }
    free(sent);
}

static void forget_group(engine *tie) {
    ((covey_exchange *)((char *)tie - offsetof(covey_exchange, tie)))->group = NULL;
}

static covey_status build(covey_group *group, size_t element_size, const lists *send,
                          const lists *receive, covey_exchange **plan) {
    COVEY_TRY(check_agreement(group, element_size, send, receive));
    covey_exchange *made = malloc(sizeof *made);
    if (!made) return no_memory(group);
    static const engine_class tie_class = {.close = forget_group};
    *made = (covey_exchange){group, group->family, element_size,
                             .identity = (uint32_t)call_log_count(group->log),
                             .tie = {.class = &tie_class, .group = group}};
    group_attach(&made->tie);
    group->family->references++;
    find_coincidences(made, send, receive);
    covey_status status = build_leg(made, &made->legs[0], send, receive);
    if (status == COVEY_OK) status = build_leg(made, &made->legs[1], receive, send);
    if (status == COVEY_OK)
        *plan = made;
    else
        covey_exchange_free(made);
    return status;
}

static covey_status check_call(covey_group *group, covey_exchange **plan) {
    if (plan) *plan = NULL;
    if (!group) return group_missing();
    if (plan) return family_check(group->family);
    group_refuse(group, COVEY_ERR_ARGUMENT, "an exchange needs a place for its plan");
    return COVEY_ERR_ARGUMENT;
}

covey_status covey_exchange_create(covey_group *group, size_t element_size,
                                   const covey_index_lists *send, const covey_index_lists *receive,
                                   covey_exchange **plan) {
    COVEY_TRY(check_call(group, plan));
    lists from, to;
    COVEY_TRY(take_lists(group, element_size, send, true, &from));
    COVEY_TRY(take_lists(group, element_size, receive, false, &to));
    operation before = ledger_enter_outer(&group->family->ledger, OPERATION_EXCHANGE_PLAN);
    covey_status status = build(group, element_size, &from, &to, plan);
    ledger_leave_outer(&group->family->ledger, before);
    return status;
}

/* One side's lists, with the index at the far end of each entry. */
typedef struct known_side {
    lists near;
    const size_t *far_indices;
    bool sends;
} known_side;

static covey_status learn_other_side(covey_group *group, size_t element_size,
                                     const known_side *known, lists *other, size_t *counts,
                                     size_t **indices) {
    bool packed = other->length == COVEY_PACKED;
    if (packed ? known->far_indices != NULL : !known->far_indices && known->near.entries)
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "an exchange needs either the far ends' indices or COVEY_PACKED");
    COVEY_TRY(covey_alltoall(group, known->near.counts, counts, sizeof(size_t), COVEY_U8));
    COVEY_TRY(count_entries(group, element_size, other));
    if (packed) {
        other->length = other->entries;
    } else {
        other->indices = *indices = allocate_indices(other->entries);
        if (!*indices) return no_memory(group);
        COVEY_TRY(carry_indices(group, known->far_indices, &known->near, *indices, other));
    }
    return check_indices(group, element_size, other,
                         known->sends ? "targets from" : "sources asked for by");
}

static covey_status create_from_one_side(covey_group *group, size_t element_size,
                                         const covey_index_lists *given, known_side known,
                                         size_t other_length, covey_exchange **plan) {
    COVEY_TRY(check_call(group, plan));
    COVEY_TRY(take_lists(group, element_size, given, known.sends, &known.near));
    size_t *counts = allocate_indices((size_t)group->size), *indices = NULL;
    if (!counts) return no_memory(group);
    lists other = {.length = other_length, .counts = counts};
    operation before = ledger_enter_outer(&group->family->ledger, OPERATION_EXCHANGE_PLAN);
    covey_status status = learn_other_side(group, element_size, &known, &other, counts, &indices);
    if (status == COVEY_OK)
        status = known.sends ? build(group, element_size, &known.near, &other, plan)
                             : build(group, element_size, &other, &known.near, plan);
    ledger_leave_outer(&group->family->ledger, before);
    free(counts);
    free(indices);
    return status;
}

covey_status covey_exchange_from_senders(covey_group *group, size_t element_size,
                                         const covey_index_lists *send, const size_t *targets,
                                         size_t out_length, covey_exchange **plan) {
    return create_from_one_side(group, element_size, send,
                                (known_side){.far_indices = targets, .sends = true}, out_length,
                                plan);
}

covey_status covey_exchange_from_receivers(covey_group *group, size_t element_size,
                                           const covey_index_lists *receive, const size_t *sources,
                                           size_t in_length, covey_exchange **plan) {
    return create_from_one_side(group, element_size, receive, (known_side){.far_indices = sources},
                                in_length, plan);
}

covey_status covey_exchange_once(covey_group *group, size_t element_size, const void *in,
                                 const covey_index_lists *send, void *out,
                                 const covey_index_lists *receive,
                                 const covey_exchange_mode *mode) {
    if (!group) return group_missing();
    lists from, to;
    COVEY_TRY(take_lists(group, element_size, send, true, &from));
    COVEY_TRY(take_lists(group, element_size, receive, false, &to));
    operation before = ledger_enter_outer(&group->family->ledger, OPERATION_EXCHANGE);
    covey_status status = check_agreement(group, element_size, &from, &to);
    if (status == COVEY_OK) status = run_once(group, element_size, in, &from, out, &to, mode);
    ledger_leave_outer(&group->family->ledger, before);
    return status;
}

size_t covey_exchange_in_length(const covey_exchange *plan) {
    return plan ? plan->legs[0].send.length : 0;
}

size_t covey_exchange_out_length(const covey_exchange *plan) {
    return plan ? plan->legs[0].receive.length : 0;
}

static size_t count_for(const exchange_side *side, int rank) {
    for (int i = 0; i < side->peer_count; i++)
        if (side->peers[i].peer == rank) return side->peers[i].list.count;
    return 0;
}

size_t covey_exchange_send_count(const covey_exchange *plan, int rank) {
    return plan ? count_for(&plan->legs[0].send, rank) : 0;
}

size_t covey_exchange_receive_count(const covey_exchange *plan, int rank) {
    return plan ? count_for(&plan->legs[0].receive, rank) : 0;
}
