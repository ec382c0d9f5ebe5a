/* A run is a collective whose flows gather straight into pipes and scatter straight out of them. */
#include "coll/exchange.h"

#include "coll/algorithm.h"
#include "coll/algorithms/exchange.h"
#include "coll/schedule.h"
#include "core/stall.h"
#include "kernel/operators.h"
#include "node/staging.h"
#include <stdlib.h>

enum { OWN_STEP_BYTES = 8 << 10 };

/* One peer's part in a run. */
typedef struct transfer {
    exchange_run *run;
    const exchange_peer *link;
    size_t packed; /* of a send: the entries that have left */
} transfer;

struct exchange_run {
    exchange_run *next;
    const covey_exchange *plan;
    const exchange_leg *leg;
    char *in, *out;
    const reducer *how; /* NULL to overwrite */
    coding coding;
    bool in_place, spooled;
    char *spool; /* has a place for each value sent, for those that cannot wait in `in` */
    size_t spool_bytes;
    transfer *own_send, *receives;
    transfer sends[];
};

static inline indexed side_of(const transfer *self, char *array) {
    return (indexed){&self->link->list, array, self->run->plan->element_size};
}

static inline char *spool_at(const transfer *send, size_t entry) {
    return send->run->spool + (send->link->offset + entry) * send->run->plan->element_size;
}

static void gather(void *context, void *to, size_t first, size_t count) {
    const transfer *send = context;
    indexed_gather(side_of(send, send->run->in), to, first, count);
}

static void pack(void *context, int part, void *to, size_t first, size_t count) {
    transfer *send = &((exchange_run *)context)->sends[part];
    if (send->run->spooled)
        stage_bytes(to, spool_at(send, first), count * send->run->plan->element_size);
    else
        stage_gathered(to, gather, send, first, count, send->run->plan->element_size);
    send->packed = first + count;
}

/* Afterwards the run no longer reads `in`. */
static void spool_unsent(exchange_run *run) {
    if (run->spooled) return;
    run->spooled = true;
    for (transfer *send = run->sends; send != run->receives; send++)
        if (send->packed < send->link->list.count)
            indexed_gather(side_of(send, run->in), spool_at(send, send->packed), send->packed,
                           send->link->list.count - send->packed);
}

static void store(const transfer *receive, const void *from, size_t first, size_t count) {
    const exchange_run *run = receive->run;
    if (run->how)
        indexed_combine(side_of(receive, run->out), from, first, count, run->how,
                        run->plan->group->scratch);
    else
        indexed_scatter(side_of(receive, run->out), from, first, count);
}

static bool uses_spool_for_own(const covey_exchange *plan) {
    return plan->element_size > OWN_STEP_BYTES;
}

static void store_own(const transfer *receive) {
    exchange_run *run = receive->run;
    size_t count = receive->link->list.count, size = run->plan->element_size;
    if (uses_spool_for_own(run->plan)) spool_unsent(run);
    if (run->spooled) {
        store(receive, spool_at(run->own_send, 0), 0, count);
        return;
    }
    _Alignas(64) char values[OWN_STEP_BYTES];
    size_t stride = count * size <= sizeof values ? count : sizeof values / size;
    for (size_t first = 0; first < count; first += stride) {
        if (stride > count - first) stride = count - first;
        indexed_gather(side_of(run->own_send, run->in), values, first, stride);
        store(receive, values, first, stride);
    }
    run->own_send->packed = count;
}

static bool is_own(const transfer *self) {
    return self->link->peer == self->run->plan->group->rank;
}

static void unpack(void *context, int part, const void *from, size_t first, size_t count) {
    store(&((exchange_run *)context)->receives[part], from, first, count);
}

static void move(void *context, int part) {
    exchange_run *run = context;
    if (part != EXCHANGE_SET_ASIDE)
        store_own(&run->receives[part]);
    else if (run->in_place)
        spool_unsent(run);
}

static const flow_codec codec = {pack, unpack, move, NULL};

covey_status exchange_plan_leg(const covey_exchange *owner, exchange_leg *leg,
                               const size_t *send_counts, const size_t *receive_counts) {
    covey_group *group = owner->group;
    task whole = {.kind = OPERATION_EXCHANGE,
                  .topology = &group->topology,
                  .rank = group->rank,
                  .size = group->size,
                  .in = blocks_listed(NULL, group->size, send_counts, NULL),
                  .out = blocks_listed(NULL, group->size, receive_counts, NULL),
                  .in_place = owner->overlapping,
                  .ordered = leg->ordered,
                  .element_size = owner->element_size};
    blocks_measure(&whole.in, owner->element_size);
    blocks_measure(&whole.out, owner->element_size);
    covey_status status = algorithm_plan(algorithm_choose(&whole, 0), &whole, &leg->steps);
    if (status != COVEY_OK) return group_refuse(group, status, "exchange: %s", covey_error());
    steps_bind(group, NULL, &leg->steps);
    return COVEY_OK;
}

static bool reserve_spool(exchange_run *run, size_t bytes) {
    if (run->spool_bytes >= bytes) return true;
    free(run->spool);
    run->spool = aligned_alloc(64, (bytes + 63) / 64 * 64);
    run->spool_bytes = run->spool ? bytes : 0;
    return run->spool;
}

/* NULL when out of memory. */
static exchange_run *prepare_run(covey_exchange *plan, const exchange_leg *leg, bool spools) {
    exchange_run *run = plan->runs;
    while (run && run->coding.pending) run = run->next;
    if (!run) {
        size_t links = (size_t)leg->send.peer_count + (size_t)leg->receive.peer_count;
        run = calloc(1, sizeof *run + links * sizeof(transfer));
        if (!run) return NULL;
        run->plan = plan;
        run->next = plan->runs;
        plan->runs = run;
    }
    if (spools && !reserve_spool(run, leg->send.entries * plan->element_size)) return NULL;
    run->spooled = false;
    if (run->leg == leg) {
        for (transfer *send = run->sends; send != run->receives; send++) send->packed = 0;
        return run;
    }
    run->leg = leg;
    run->own_send = NULL;
    run->receives = run->sends + leg->send.peer_count;
    for (transfer *send = run->sends; send != run->receives; send++) {
        *send = (transfer){.run = run, .link = &leg->send.peers[send - run->sends]};
        if (is_own(send)) run->own_send = send;
    }
    const transfer *end = run->receives + leg->receive.peer_count;
    for (transfer *receive = run->receives; receive != end; receive++)
        *receive = (transfer){.run = run, .link = &leg->receive.peers[receive - run->receives]};
    return run;
}

static covey_status find_reducer(collective *call, const covey_exchange *plan,
                                 const covey_exchange_mode *mode) {
    call->reducer = operator_find(mode->type, mode->op);
    if (!call->reducer)
        return group_refuse(plan->group, COVEY_ERR_ARGUMENT, "exchange: %s", covey_error());
    if (mode->op == COVEY_AVG)
        return group_refuse(plan->group, COVEY_ERR_ARGUMENT,
                            "an exchange combines two values at a time, so it cannot average");
    if (plan->element_size % call->reducer->size)
        return group_refuse(plan->group, COVEY_ERR_ARGUMENT,
                            "an exchange's elements of %zu bytes cannot hold values of %zu",
                            plan->element_size, call->reducer->size);
    call->call.op = operator_identity(mode->op);
    /* It only ever grows, so it is still large enough when the run's turn comes. */
    return group_scratch(plan->group, indexed_combine_scratch_bytes(call->reducer))
               ? COVEY_OK
               : family_failure(plan->family);
}

static covey_status check_arrays(collective *call, const covey_exchange *plan,
                                 const exchange_leg *leg, const char *in, char *out) {
    size_t size = plan->element_size;
    call->in = (blocks){
        .base = (char *)in, .bytes = leg->send.entries * size, .extent = leg->send.length * size};
    call->out = (blocks){
        .base = out, .bytes = leg->receive.entries * size, .extent = leg->receive.length * size};
    if ((!in && call->in.bytes) || (!out && call->out.bytes))
        return collective_refuse_buffers(call, true);
    if (in != out && call->in.bytes && call->out.bytes &&
        ranges_overlap(in, call->in.extent, out, call->out.extent))
        return collective_refuse_overlap(call);
    call->in_place = in == out && plan->overlapping;
    return COVEY_OK;
}

covey_status covey_exchange_start(covey_exchange *plan, const void *in, void *out,
                                  const covey_exchange_mode *mode, covey_request **request) {
    if (request) *request = NULL;
    if (!plan) return covey_set_error(COVEY_ERR_ARGUMENT, "the plan is NULL");
    if (!plan->group) return covey_set_error(COVEY_ERR_ARGUMENT, "the plan's group has been freed");
    bool reverse = mode && mode->reverse, combine = mode && mode->combine;
    const exchange_leg *leg = &plan->legs[reverse];
    collective call;
    COVEY_TRY(collective_init(&call, plan->group, OPERATION_EXCHANGE,
                              combine ? mode->type : COVEY_U8, 0, request));
    call.call.count = (combine ? EXCHANGE_COMBINES : 0) | (reverse ? EXCHANGE_REVERSED : 0);
    call.call.counts = plan->identity;
    if (combine) COVEY_TRY(find_reducer(&call, plan, mode));
    COVEY_TRY(check_arrays(&call, plan, leg, in, out));

    exchange_run *run =
        prepare_run(plan, leg, request || call.in_place || uses_spool_for_own(plan));
    if (!run) return group_refuse(plan->group, COVEY_ERR_MEMORY, "out of memory");
    run->in = call.in.base;
    run->out = out;
    run->how = call.reducer;
    run->in_place = call.in_place;
    run->coding = (coding){&codec, run, &leg->steps, .pending = request};
    call.coding = &run->coding;
    COVEY_TRY(schedule_run_own_steps(&call, request));
    if (run->coding.pending) {
        uint64_t start = ledger_now(&plan->family->ledger);
        while (family_advance(plan->family)) continue;
        spool_unsent(run);
        ledger_charge(&plan->family->ledger, OPERATION_EXCHANGE, start, 0, 0);
    }
    return COVEY_OK;
}

covey_status covey_exchange_run(covey_exchange *plan, const void *in, void *out,
                                const covey_exchange_mode *mode) {
    return covey_exchange_start(plan, in, out, mode, NULL);
}

static bool is_over(void *run) { return !((exchange_run *)run)->coding.pending; }

void exchange_free_runs(covey_exchange *plan) {
    while (plan->runs) {
        exchange_run *run = plan->runs;
        /* A group that was freed with a run pending has failed. */
        if (run->coding.pending && family_check(plan->family) == COVEY_OK) {
            uint64_t start = ledger_now(&plan->family->ledger);
            group_await(plan->group, is_over, run);
            ledger_charge(&plan->family->ledger, OPERATION_EXCHANGE, start, 0, 0);
        }
        plan->runs = run->next;
        free(run->spool);
        free(run);
    }
}
