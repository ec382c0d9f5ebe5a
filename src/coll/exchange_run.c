/* A run is a collective whose flows gather straight into pipes and scatter straight out of them. */
#include "coll/exchange.h"

#include "coll/collective.h"
#include "coll/shortcut.h"
#include "kernel/operators.h"
#include <stdlib.h>

enum { OWN_STEP_BYTES = 8 << 10 };

/* One link's part in a run. */
typedef struct transfer {
    exchange_run *run;
    const exchange_peer *link;
    size_t packed; /* of a send: the entries that have left */
    flow turn;     /* of a receive: a gate, which opens when the source before it is done */
} transfer;

struct exchange_run {
    exchange_run *next;
    const covey_exchange *plan;
    const exchange_leg *leg;
    char *in, *out;
    const reducer *how; /* NULL to overwrite */
    bool pending, spooled;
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

static void pack(void *context, void *to, size_t first, size_t count) {
    transfer *send = context;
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
    size_t step = count * size <= sizeof values ? count : sizeof values / size;
    for (size_t first = 0; first < count; first += step) {
        if (step > count - first) step = count - first;
        indexed_gather(side_of(run->own_send, run->in), values, first, step);
        store(receive, values, first, step);
    }
    run->own_send->packed = count;
}

static bool is_own(const transfer *self) {
    return self->link->peer == self->run->plan->group->rank;
}

static void give_turn(exchange_run *run, transfer *receive) {
    const transfer *end = run->receives + run->leg->receive.peer_count;
    if (receive != end && is_own(receive)) store_own(receive++);
    if (receive != end) receive->turn.finished = true;
}

static void unpack(void *context, const void *from, size_t first, size_t count) {
    transfer *receive = context;
    store(receive, from, first, count);
    if (receive->run->leg->ordered && first + count == receive->link->list.count)
        give_turn(receive->run, receive + 1);
}

static void submit(flow_set *set, transfer *self, bool sends) {
    static const flow_codec codec = {pack, unpack};
    int peer = self->link->peer;
    flow *made = flow_begin(set, self->link->list.count, self->run->plan->element_size);
    if (sends) {
        flow_to_pipe(made, group_writer(set->group, LANE_COLLECTIVE, peer), peer);
    } else {
        flow_from_pipe(made, group_reader(set->group, LANE_COLLECTIVE, peer), peer);
        made->gate = self->run->leg->ordered ? &self->turn : NULL;
    }
    made->codec = &codec;
    made->context = self;
    flow_submit(set, made);
}

static void send_to_peer(flow_set *set, transfer *send) {
    pipe_writer *writer = group_writer(set->group, LANE_COLLECTIVE, send->link->peer);
    size_t count = send->link->list.count, bytes = count * send->run->plan->element_size;
    char *room = shortcut_room(set, writer, bytes);
    if (!room) {
        submit(set, send, true);
        return;
    }
    pack(send, room, 0, count);
    shortcut_post(set, writer, bytes);
}

static void receive_from_peer(flow_set *set, transfer *receive) {
    pipe_reader *reader = group_reader(set->group, LANE_COLLECTIVE, receive->link->peer);
    size_t count = receive->link->list.count, bytes = count * receive->run->plan->element_size;
    const char *values = shortcut_applies(set, bytes)
                             ? shortcut_arrival(set, receive->link->peer, reader, bytes)
                             : NULL;
    if (!values) {
        submit(set, receive, false);
        return;
    }
    unpack(receive, values, 0, count);
    pipe_skip(reader);
}

static void plan_release(collective *call) { ((exchange_run *)call->context)->pending = false; }

static void plan_transfers(collective *call) {
    exchange_run *run = call->context;
    flow_set *set = collective_flows(call);
    for (transfer *send = run->sends; send != run->receives; send++)
        if (!is_own(send)) send_to_peer(set, send);
    if (call->in_place) {
        while (set->unfinished && flows_advance(set)) continue;
        spool_unsent(run);
    }
    const transfer *end = run->receives + run->leg->receive.peer_count;
    if (run->leg->ordered) {
        for (transfer *receive = run->receives; receive != end; receive++)
            receive->turn = (flow){0};
        give_turn(run, run->receives);
    } else {
        for (const transfer *receive = run->receives; run->own_send && receive != end; receive++)
            if (is_own(receive)) store_own(receive);
    }
    for (transfer *receive = run->receives; receive != end; receive++)
        if (!is_own(receive)) receive_from_peer(set, receive);
    call->plan = plan_release;
    call->another_round = run->pending = set->unfinished > 0;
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
    while (run && run->pending) run = run->next;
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
    call->in = (blocks){.base = (char *)in, .bytes = leg->send.entries * size};
    call->out = (blocks){.base = out, .bytes = leg->receive.entries * size};
    if ((!in && call->in.bytes) || (!out && call->out.bytes))
        return collective_refuse_buffers(call, true);
    if (in != out && call->in.bytes && call->out.bytes &&
        ranges_overlap(in, leg->send.length * size, out, leg->receive.length * size))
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
    run->pending = true;
    call.context = run;
    call.plan = plan_transfers;
    COVEY_TRY(collective_run(&call, request));
    if (run->pending) {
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

static bool is_over(void *run) { return !((exchange_run *)run)->pending; }

void exchange_free_runs(covey_exchange *plan) {
    while (plan->runs) {
        exchange_run *run = plan->runs;
        /* A group that was freed with a run pending has failed. */
        if (run->pending && family_check(plan->family) == COVEY_OK) {
            uint64_t start = ledger_now(&plan->family->ledger);
            group_await(plan->group, is_over, run);
            ledger_charge(&plan->family->ledger, OPERATION_EXCHANGE, start, 0, 0);
        }
        plan->runs = run->next;
        free(run->spool);
        free(run);
    }
}
