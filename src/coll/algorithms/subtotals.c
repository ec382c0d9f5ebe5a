/* Scans by recursive doubling. At each distance a rank in a right subtree gets the left one's
 * total, and combines it on the left of its prefix, which is the order of the fold. */
#include "coll/routes.h"

typedef struct scan {
    call_plan *made;
    const task *task;
    size_t count;
    port output;
} scan;

/* `right` may be no port. The first round's values are inputs. */
static port combine(const scan *self, bool first_round, port left, port right, port out) {
    bool finishes = out.area == AREA_OUT;
    step folding = route_fold_step(self->task, self->count, !first_round, !finishes);
    folding.divisor = self->task->rank + (self->task->kind == OPERATION_SCAN);
    folding.out = out;
    plan_step(self->made, folding);
    plan_source(self->made, left);
    if (right.area) plan_source(self->made, right);
    return out;
}

/* The rank that receives for this one in a round. A host within one subtree needs the other's total
 * only once, and its ranks take turns to get it and spread it. */
static int receiver_for(const task *self, int rank, int gap) {
    const level *hosts = task_hosts(self);
    const int *ranks = level_ranks(hosts, hosts->domain_of[rank]);
    int size = level_size(hosts, hosts->domain_of[rank]);
    return (ranks[0] ^ ranks[size - 1]) < gap ? ranks[__builtin_ctz((unsigned)gap) % size] : rank;
}

static void receive_total(call_plan *made, const task *self, int gap, port into, step message) {
    const level *hosts = task_hosts(self);
    int rank = self->rank, receiver = receiver_for(self, rank, gap), host = hosts->domain_of[rank];
    if (receiver != rank) {
        plan_copy(made, port_of(LANE_SPREAD, receiver), into, message);
        return;
    }
    route_receive(made, rank ^ gap, into, message);
    int another = level_ranks(hosts, host)[(hosts->index_of[rank] + 1) % level_size(hosts, host)];
    if (another != rank && receiver_for(self, another, gap) == rank)
        plan_sink(made, port_of(LANE_SPREAD, rank));
}

static void make_plan(call_plan *made, const task *self) {
    span part = route_window(made, self, blocks_at(&self->in, 0), WINDOW_BYTES);
    if (!part.count) return;
    scan own = {made, self, part.count, port_at(AREA_OUT, part.offset)};
    size_t bytes = part.count * self->wide_size;
    port other = plan_work(made, bytes), totals = plan_work(made, bytes);
    port prefixes = plan_work(made, bytes), input = port_at(AREA_IN, part.offset), total = input;
    port prefix = self->kind == OPERATION_SCAN ? input : (port){0};
    int rank = self->rank;

    for (int gap = 1; gap < self->size; gap *= 2) {
        bool is_right = rank & gap, first = gap == 1;
        bool totals_matter = (rank | (2 * gap - 1)) + 1 < self->size;
        step message = step_of(part.count, first ? self->element_size : self->wide_size);
        if ((is_right ? totals_matter : rank + gap < self->size) &&
            receiver_for(self, rank ^ gap, gap) == (rank ^ gap))
            route_send(made, total, rank ^ gap, message);
        if (is_right || totals_matter) receive_total(made, self, gap, other, message);
        plan_phase(made);
        if (totals_matter)
            total =
                combine(&own, first, is_right ? other : total, is_right ? total : other, totals);
        plan_phase(made);
        if (is_right)
            prefix = combine(&own, first, other, prefix, rank < 2 * gap ? own.output : prefixes);
        else if (first && rank > 0 && prefix.area && self->widens)
            prefix = combine(&own, true, input, (port){0}, prefixes);
        plan_phase(made);
    }
    if (rank == 0 && prefix.area) combine(&own, true, input, (port){0}, own.output);
}

const algorithm subtotals_algorithm = {"subtotals", CALLS(SCAN) | CALLS(EXSCAN), NULL, make_plan};
