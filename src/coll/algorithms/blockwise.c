/* Reduce-scatter in one round between hosts: the ranks of a host share out the blocks, and each
 * folds its own and sends them to their owners. A window has a part of every block, so that all
 * links work at once. */
#include "coll/halves.h"

static size_t blocks_of_a_folder(const task *self) {
    int folders = task_folds_by_host(self) ? route_host_sizes(self).smallest : 1;
    return (size_t)(self->in.count / folders) + 2;
}

static int folder_of(const task *self, const team *hosts, int index, int block) {
    int owner = task_owner(self, block);
    if (team_index(hosts, owner) == index) return owner;
    if (!hosts->hosts) return index;
    return level_ranks(hosts->hosts, index)[block % level_size(hosts->hosts, index)];
}

/* Returns this host's part of the rank's own block. */
static partial offer(call_plan *made, const task *self, const team *hosts, int from, int to,
                     size_t window) {
    partial own = {0};
    size_t packed = 0;
    for (int i = 0; i < to; i++) {
        span part = route_window(made, self, blocks_next(&self->in, i, &packed), window);
        if (i < from || !part.count) continue;
        partial value = {port_at(AREA_IN, part.offset), 0};
        if (hosts->hosts)
            value = route_fold_host(made, self, folder_of(self, hosts, hosts->index, i), part);
        size_t size = hosts->hosts ? self->wide_size : self->element_size;
        if (task_owner(self, i) == self->rank)
            own = value;
        else if (value.where.area)
            route_send(made, value.where, task_owner(self, i),
                       step_after(step_of(part.count, size), value.step));
    }
    return own;
}

static void make_plan(call_plan *made, const task *self) {
    team hosts = route_team(self, 0);
    size_t window = hosts.hosts ? WINDOW_BYTES / blocks_of_a_folder(self) : SIZE_MAX;
    /* Each host begins with another owner. */
    int start = (int)((int64_t)self->in.count * (hosts.index + 1) / hosts.size);
    partial value = offer(made, self, &hosts, start, self->in.count, window);
    partial later = offer(made, self, &hosts, 0, start, window);
    if (later.where.area) value = later;

    if (value.where.area) {
        int block = 0;
        while (task_owner(self, block) != self->rank) block++;
        span own = blocks_at(&self->in, block), part = route_window(made, self, own, window);
        plan_step(made,
                  step_after(route_fold_step(self, part.count, hosts.hosts, false), value.step));
        for (int i = 0; i < hosts.size; i++)
            route_input(made, self, LANE_COLLECTIVE, folder_of(self, &hosts, i, block),
                        value.where);
        plan_sink(made, route_output(self, own, part.offset));
    }
    route_shift(made, self);
}

static bool serves(const task *self) {
    return task_partials(self) > 1 && blocks_of_a_folder(self) * self->wide_size <= WINDOW_BYTES &&
           halves_owners_can_collect(self, task_partials(self));
}

const algorithm blockwise_algorithm = {"blockwise", CALLS(REDUCE_SCATTER), serves, make_plan};
