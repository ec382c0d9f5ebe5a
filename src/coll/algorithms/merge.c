/* One step of a merge. A receiver reads the size off the first fragment, so even an empty value is
 * sent. */
#include "coll/algorithms/merge.h"

#include "coll/routes.h"

static void make_plan(call_plan *made, const task *self) {
    merge_role role = merge_role_of(self->rank, self->size, self->distance);
    port value = port_at(AREA_IN, 0);
    step copy = step_of(self->in.bytes, 1);
    if (role == MERGE_SENDS) copy.lending = LEND_ANY;
    if (role == MERGE_RECEIVES) copy.work = FLOW_UNSIZED;

    if (self->distance == MERGE_SPREAD) {
        route_spread(made, self, 0, value, role == MERGE_SENDS ? value : (port){0}, copy);
    } else if (role == MERGE_SENDS) {
        plan_copy(made, value, port_of(LANE_COLLECTIVE, self->rank - self->distance), copy);
    } else if (role == MERGE_RECEIVES) {
        plan_step(made, copy);
        plan_source(made, port_of(LANE_COLLECTIVE, self->rank + self->distance));
    }
}

const algorithm merge_algorithm = {"merge", CALLS(ALLMERGE), NULL, make_plan};
