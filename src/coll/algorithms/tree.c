/* A small reduce or reduce-scatter: the whole vector climbs the fold's tree to the first owner's
 * host, which sends each owner its block. */
#include "coll/routes.h"

static void climb(call_plan *made, const task *self, const team *all, int top, port value,
                  port result) {
    size_t count = self->in.bytes / self->element_size;
    int radix = self->in.bytes <= SMALLEST_SLICE / 2 ? 4 : 2;
    for (int gap = 1; gap < all->size; gap *= radix) {
        int first = all->index - all->index % (gap * radix),
            head = route_head(first, gap * radix, top);
        plan_phase(made);
        if (head != all->index) {
            route_send(made, value, team_rank(all, head), step_of(count, self->wide_size));
            return;
        }
        if (first + gap >= all->size) continue;
        bool last = gap * radix >= all->size;
        step folding = route_fold_step(self, count, true, !last);
        folding.out = last                      ? result
                      : value.area == AREA_WORK ? value
                                                : plan_work(made, count * self->wide_size);
        plan_step(made, folding);
        for (int at = first; at < first + gap * radix && at < all->size; at += gap)
            route_input(made, self, LANE_COLLECTIVE, team_rank(all, route_head(at, gap, top)),
                        value);
        value = folding.out;
    }
}

static void make_plan(call_plan *made, const task *self) {
    span whole = {0, self->in.bytes / self->element_size, self->in.bytes};
    if (!whole.count) return;
    team all = route_team(self, 0);
    int top = team_index(&all, task_owner(self, 0)), folder = team_rank(&all, top);
    span own = route_own_block(self);
    port value = route_climb(made, self, whole).where, result = route_output(self, own, own.offset);
    bool keeps_all = own.count == whole.count;
    if (folder == self->rank && !keeps_all) result = plan_work(made, whole.bytes);
    if (value.area) climb(made, self, &all, top, value, result);

    plan_phase(made);
    if (folder != self->rank && own.count)
        route_receive(made, folder, result, step_of(own.count, self->element_size));
    size_t packed = 0;
    for (int i = 0; folder == self->rank && !keeps_all && i < self->in.count; i++) {
        span block = blocks_next(&self->in, i, &packed);
        if (!block.count) continue;
        plan_copy(made, port_after(result, block.offset),
                  task_owner(self, i) == folder ? route_output(self, own, own.offset)
                                                : port_of(LANE_COLLECTIVE, task_owner(self, i)),
                  step_of(block.count, self->element_size));
    }
    route_shift(made, self);
}

static bool serves(const task *self) {
    return task_partials(self) > 1 &&
           self->in.bytes / self->element_size * self->wide_size <= WINDOW_BYTES;
}

const algorithm tree_algorithm = {"tree", CALLS(REDUCE) | CALLS(REDUCE_SCATTER), serves, make_plan};
