/* A large broadcast: segments flow down two binary trees of hosts by turns. The one is the other's
 * mirror image, so a host passes on the segments of one tree only, and every link carries the data
 * once each way. Where a host has two ranks, each relays one tree. */
#include "coll/routes.h"

enum { MOST_SEGMENTS = 128, ROOT = -1 };

/* A place in a tree is an index into a binary heap of the hosts other than the root's. */
static int place_of(const task *self, int tree) {
    const level *hosts = task_hosts(self);
    int after = hosts->domain_of[self->rank] - hosts->domain_of[self->root] - 1;
    if (after == ROOT) return ROOT;
    if (after < 0) after += hosts->domains;
    return tree ? hosts->domains - 2 - after : after;
}

static int relay_at(const task *self, int tree, int place) {
    if (place == ROOT) return self->root;
    const level *hosts = task_hosts(self);
    int after = tree ? hosts->domains - 2 - place : place;
    int host = (hosts->domain_of[self->root] + 1 + after) % hosts->domains;
    return level_ranks(hosts, host)[tree % level_size(hosts, host)];
}

/* Each segment costs a message, and the trees take a segment's time for each level to fill. */
static size_t segment_count(const task *self) {
    size_t depth = 32 - (size_t)__builtin_clz((unsigned)task_hosts(self)->domains), count = 2;
    while (count < MOST_SEGMENTS && count * count * SMALLEST_SLICE / 2 < depth * self->out.bytes)
        count += 2;
    return count;
}

static void pass_segment(call_plan *made, const task *self, int tree, port memory, step copy) {
    const level *hosts = task_hosts(self);
    int place = place_of(self, tree), relay = relay_at(self, tree, place), arrival = 0;
    if (relay != self->rank) {
        plan_copy(made, port_of(LANE_SPREAD, relay), memory, copy);
        return;
    }
    if (place != ROOT)
        arrival = plan_copy(made, port_of(LANE_SPREAD, relay_at(self, tree, (place + 1) / 2 - 1)),
                            memory, copy);
    copy.lending = LEND_READABLE;
    for (int child = 2 * place + 1; child <= 2 * place + 2 && child < hosts->domains - 1; child++)
        if (child != ROOT)
            plan_copy(made, memory, port_of(LANE_SPREAD, relay_at(self, tree, child)),
                      step_after(copy, arrival));
    if (level_size(hosts, hosts->domain_of[relay]) > 1)
        plan_copy(made, memory, port_of(LANE_SPREAD, relay), step_after(copy, arrival));
}

static void make_plan(call_plan *made, const task *self) {
    size_t bytes = self->out.bytes, count = segment_count(self);
    size_t width = (bytes / count + 64) / 64 * 64;
    for (size_t at = 0; at < bytes; at += width)
        pass_segment(made, self, (int)(at / width % 2), port_at(AREA_OUT, at),
                     step_of(bytes - at < width ? bytes - at : width, 1));
}

static bool serves(const task *self) { return task_hosts(self)->domains > 1; }

const algorithm mirrored_algorithm = {"mirrored", CALLS(BROADCAST), serves, make_plan};
