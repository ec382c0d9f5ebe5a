/* A small alltoall in one message for each pair of hosts. Each rank is its host's hub for a run of
 * hosts: it gathers what its neighbours have for them, swaps it, and hands out what comes back. */
#include "coll/routes.h"

/* The ranks of the hosts that a hub serves. */
typedef struct reach {
    int first_host, end_host;
    size_t offset, bytes; /* of their blocks in the input or output */
} reach;

static reach reach_of(const task *self, int hub, int hubs) {
    const level *hosts = task_hosts(self);
    int first = (int)(((int64_t)hub * hosts->domains + hubs - 1) / hubs);
    int end = (int)((((int64_t)hub + 1) * hosts->domains + hubs - 1) / hubs);
    size_t block = task_block_bytes(self);
    return (reach){first, end, (size_t)hosts->start[first] * block,
                   (size_t)(hosts->start[end] - hosts->start[first]) * block};
}

static int hub_for(const level *hosts, int host, int other) {
    return level_ranks(hosts, host)[(int64_t)other * level_size(hosts, host) / hosts->domains];
}

/* Between each rank's buffer and each hub's table, which has a row for each rank of the host. */
static void pass_rows(call_plan *made, const task *self, port table, bool gathers) {
    const level *hosts = task_hosts(self);
    int host = hosts->domain_of[self->rank], size = level_size(hosts, host),
        own = hosts->index_of[self->rank];
    size_t row_bytes = reach_of(self, own, size).bytes;
    for (int pass = 0; pass < 2; pass++)
        for (int i = pass; i < size; i++) {
            int other = (own + (pass ? size - i : i)) % size;
            bool sends = pass == 0, as_hub = sends != gathers;
            reach theirs = reach_of(self, other, size);
            port row = port_after(table, (size_t)other * row_bytes);
            port buffer = port_at(gathers ? AREA_IN : AREA_OUT, theirs.offset);
            port memory = as_hub ? row : buffer,
                 pipe = port_of(LANE_COLLECTIVE, level_ranks(hosts, host)[other]);
            if (other == own) pipe = as_hub ? buffer : row;
            step copy = step_of(as_hub ? row_bytes : theirs.bytes, 1);
            if (copy.count) plan_copy(made, sends ? memory : pipe, sends ? pipe : memory, copy);
        }
    plan_phase(made);
}

static void make_plan(call_plan *made, const task *self) {
    const level *hosts = task_hosts(self);
    int host = hosts->domain_of[self->rank];
    size_t block = task_block_bytes(self), size = (size_t)level_size(hosts, host);
    if (!block) return;
    reach own = reach_of(self, hosts->index_of[self->rank], (int)size);
    port table = plan_work(made, size * own.bytes), sent = plan_work(made, size * own.bytes);
    port received = plan_work(made, size * own.bytes);
    pass_rows(made, self, table, true);

    enum { PACK, SEND, RECEIVE };
    for (int pass = PACK; pass <= RECEIVE; pass++) {
        for (int i = 0, count = own.end_host - own.first_host; i < count; i++) {
            int other = own.first_host + (host + i) % count, hub = hub_for(hosts, other, host);
            size_t column = (size_t)hosts->start[other] * block - own.offset, at = size * column;
            size_t width = (size_t)level_size(hosts, other) * block;
            if (pass == PACK)
                plan_runs(made, port_after(table, column),
                          port_after(other == host ? received : sent, at), size,
                          (flow_runs){width, (ptrdiff_t)own.bytes, (ptrdiff_t)width});
            else if (other != host && pass == SEND)
                route_send(made, port_after(sent, at), hub, step_of(size * width, 1));
            else if (other != host)
                route_receive(made, hub, port_after(received, at), step_of(size * width, 1));
        }
        if (pass != SEND) plan_phase(made);
    }
    for (size_t row = 0; row < size; row++)
        plan_runs(made, port_after(received, row * block), port_after(table, row * own.bytes),
                  own.bytes / block,
                  (flow_runs){block, (ptrdiff_t)(size * block), (ptrdiff_t)block});
    plan_phase(made);
    pass_rows(made, self, table, false);
}

static bool serves(const task *self) {
    const level *hosts = task_hosts(self);
    if (hosts->domains == 1 || hosts->domains == self->size || !hosts->consecutive) return false;
    size_t largest = (size_t)route_host_sizes(self).largest;
    return task_block_bytes(self) <= WINDOW_BYTES / (((size_t)hosts->domains + largest) * largest);
}

const algorithm hubs_algorithm = {"hubs", CALLS(ALLTOALL), serves, make_plan};
