/* Allreduce on one host: each of some ranks collects one slice, and spreads it. */
#include "coll/routes.h"

static size_t slice_width(const task *self, span whole) {
    size_t slices = whole.bytes / SMALLEST_SLICE;
    if (slices > (size_t)self->size) slices = (size_t)self->size;
    if (slices == 0) slices = 1;
    size_t grain = self->element_size < 64 ? 64 : 1; /* keeps slices on cache lines of their own */
    return ((whole.count + slices - 1) / slices + grain - 1) / grain * grain;
}

static void make_plan(call_plan *made, const task *self) {
    span whole = blocks_at(&self->in, 0);
    if (whole.count == 0 && self->kind != OPERATION_BARRIER) return;
    size_t width = slice_width(self, whole);

    enum { CONTRIBUTE, OWN_RESULT, RESULTS };
    for (int pass = CONTRIBUTE; pass <= RESULTS; pass++) {
        int owner = 0;
        for (size_t first = 0; owner == 0 || first < whole.count; owner++, first += width) {
            size_t rest = whole.count - first;
            span part = span_part(whole, first, rest < width ? rest : width, self->element_size);
            port out = port_at(AREA_OUT, part.offset);
            if (pass == CONTRIBUTE) {
                route_contribute(made, self, owner, part);
            } else if (owner != self->rank && pass == RESULTS) {
                route_spread_receive(made, self, owner, out,
                                     step_of(part.count, self->element_size));
            } else if (owner == self->rank && pass == OWN_RESULT) {
                route_collect(made, self, part, out);
                route_spread_sinks(made, self, owner);
            }
        }
    }
}

static bool serves(const task *self) { return task_hosts(self)->domains == 1; }

const algorithm sliced_algorithm = {"sliced", CALLS(ALLREDUCE) | CALLS(BARRIER), serves, make_plan};
