/* Allreduce: each of some ranks collects one slice, and spreads it. */
#include "coll/routes.h"

static size_t slice_width(const task *self, span whole) {
    const level *hosts = task_hosts(self);
    size_t slices = whole.bytes / SMALLEST_SLICE;
    size_t candidates = (size_t)(hosts->domains > 1 ? hosts->domains : self->size);
    if (slices > candidates) slices = candidates;
    if (slices == 0) slices = 1;
    size_t grain = self->element_size < 64 ? 64 : 1; /* keeps slices on cache lines of their own */
    return ((whole.count + slices - 1) / slices + grain - 1) / grain * grain;
}

static void make_plan(call_plan *made, const task *self) {
    span whole = blocks_at(&self->in, 0);
    if (whole.count == 0 && self->kind != OPERATION_BARRIER) return;
    const level *hosts = task_hosts(self);
    size_t width = slice_width(self, whole);

    /* Between hosts, results share pipes and go in slice order. On one, a rank's own goes first. */
    enum { CONTRIBUTE, OWN_RESULT, RESULTS };
    for (int pass = CONTRIBUTE; pass <= RESULTS; pass++) {
        for (size_t i = 0, first = 0; i == 0 || first < whole.count; i++, first += width) {
            size_t rest = whole.count - first;
            span part = span_part(whole, first, rest < width ? rest : width, self->element_size);
            /* Slices that share the pipe to a host's leader take turns, so that all owners work. */
            if (task_folds_by_host(self)) part = route_window(made, self, part);
            if (part.count == 0 && whole.count > 0) continue;
            int owner = hosts->domains > 1 ? level_leader(hosts, (int)i) : (int)i;
            port out = port_at(AREA_OUT, part.offset);
            if (pass == CONTRIBUTE) {
                route_contribute(made, self, owner, part);
            } else if (owner != self->rank && pass == RESULTS) {
                route_spread_receive(made, self, owner, out,
                                     step_of(part.count, self->element_size));
            } else if (owner == self->rank && pass == (hosts->domains > 1 ? RESULTS : OWN_RESULT)) {
                route_collect(made, self, part, out);
                route_spread_sinks(made, self, owner);
            }
        }
    }
}

const algorithm sliced_algorithm = {"sliced", CALLS(ALLREDUCE) | CALLS(BARRIER), NULL, make_plan};
