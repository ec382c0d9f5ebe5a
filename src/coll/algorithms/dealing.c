/* Reduce-scatter on many hosts: recursive halving (halves.h), whose last round goes to the blocks'
 * owners. With a single rail it goes to their leaders, and each spreads its host's blocks at once.
 */
#include "coll/halves.h"

enum { SMALLEST_RAILED_BLOCK = 64 };

static int rails_of(const task *self) {
    bool small = self->in.bytes < (size_t)self->in.count * SMALLEST_RAILED_BLOCK;
    return small ? 1 : halves_rails(self);
}

/* Neighbouring blocks that one rank collects. */
typedef struct run {
    range elements;
    int collector, next_block;
} run;

static bool next_run(const halves *work, run *found) {
    const task *self = work->task;
    size_t packed = found->elements.first = found->elements.end;
    int first = found->next_block;
    for (; found->next_block < self->in.count; found->next_block++) {
        int rank = task_owner(self, found->next_block);
        if (work->rails == 1 && work->team.hosts)
            rank = level_leader(work->team.hosts, team_index(&work->team, rank));
        if (found->next_block > first && rank != found->collector) break;
        found->collector = rank;
        blocks_next(&self->in, found->next_block, &packed);
    }
    found->elements.end = packed;
    return found->next_block > first;
}

/* Visits the pieces of a run in order. It offers those that this rank holds, or else collects all.
 */
static void deal(const halves *work, run each, const store *into) {
    range held = halves_held(work);
    for (int rail = 0; rail < work->rails; rail++) {
        range slice = range_part(work->window, rail, work->rails);
        range wanted = range_within(each.elements, into ? slice : range_within(slice, held));
        for (int part = 0; range_count(wanted) && part < work->widest; part++) {
            range piece = range_within(wanted, range_part(slice, part, work->widest));
            if (!range_count(piece)) continue;
            if (into) {
                halves_collect(work, rail, part, piece);
                plan_sink(work->made, store_at(*into, piece));
            } else {
                halves_offer(work, piece, each.collector);
            }
        }
    }
}

static void through_leader(const halves *work, span own) {
    const task *self = work->task;
    int leader = level_leader(work->team.hosts, work->team.index);
    size_t size = self->element_size, bytes = 0, own_start = 0;
    for (run each = {0}; next_run(work, &each);) {
        if (each.collector != leader) continue;
        if (each.elements.first * size <= own.offset)
            own_start = bytes + own.offset - each.elements.first * size;
        bytes += range_count(each.elements) * size;
    }
    if (!bytes) return;
    port all = plan_work(work->made, bytes), next = all, pipe = port_of(LANE_SPREAD, leader);
    for (run each = {0}; leader == self->rank && next_run(work, &each);) {
        if (each.collector != leader) continue;
        deal(work, each, &(store){next, each.elements.first, size});
        next = port_after(next, range_count(each.elements) * size);
    }
    plan_phase(work->made);
    plan_copy(work->made, leader == self->rank ? all : pipe, leader == self->rank ? pipe : all,
              step_of(bytes, 1));
    plan_phase(work->made);
    if (own.count)
        plan_copy(work->made, port_after(all, own_start), route_output(self, own, own.offset),
                  step_of(own.bytes, 1));
}

static void make_plan(call_plan *made, const task *self) {
    int radix = route_radix(self);
    halves work = halves_begin(made, self, rails_of(self), radix, halves_widest(self, radix));
    range held = halves_held(&work);
    for (run each = {0}; next_run(&work, &each);)
        if (range_count(range_within(each.elements, held))) deal(&work, each, NULL);

    span own = route_own_block(self);
    size_t first = own.offset / self->element_size;
    if (work.rails == 1 && work.team.hosts && level_size(work.team.hosts, work.team.index) > 1)
        through_leader(&work, own);
    else
        deal(&work, (run){.elements = {first, first + own.count}},
             &(store){route_output(self, own, own.offset), first, self->element_size});
    route_shift(made, self);
}

/* It has one window, in which every owner has work. */
static bool serves(const task *self) {
    if (task_partials(self) == 1) return false;
    size_t packed = 0, window = WINDOW_BYTES / self->wide_size;
    for (int i = 0; i < self->in.count; i++)
        if (blocks_next(&self->in, i, &packed).count > window) return false;
    return packed <= (size_t)rails_of(self) * window &&
           halves_owners_can_collect(self,
                                     task_partials(self) / halves_widest(self, route_radix(self)));
}

const algorithm dealing_algorithm = {"dealing", CALLS(REDUCE_SCATTER), serves, make_plan};
