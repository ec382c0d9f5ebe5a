/* Allgather in few messages: each host's blocks climb to its leader, the leaders disseminate them,
 * and each spreads the whole. The blocks travel packed, host after host: in the output if they lie
 * so there, which may differ between ranks, and else in working memory. */
#include "coll/dissemination.h"
#include "coll/routes.h"
#include <stdlib.h>

typedef struct packing {
    call_plan *made;
    const task *task;
    const level *hosts;
    size_t
        *starts; /* by place in the hosts' list of ranks, and one more; NULL if blocks are equal */
    port home;
} packing;

static size_t start_of(const packing *self, int place) {
    return self->starts ? self->starts[place] : (size_t)place * self->task->in.bytes;
}

static int place_of(const packing *self, int rank) {
    return self->hosts->start[self->hosts->domain_of[rank]] + self->hosts->index_of[rank];
}

static void pass(const packing *self, int first, int end, port pipe, bool sends) {
    size_t start = start_of(self, first), bytes = start_of(self, end) - start;
    port memory = port_after(self->home, start);
    /* A rank's own block need not wait to be copied. */
    if (sends && end == first + 1 && first == place_of(self, self->task->rank))
        memory = port_at(AREA_IN, 0);
    step copy = step_of(bytes, 1);
    copy.lending = sends ? LEND_ANY : LEND_NEVER;
    if (bytes) plan_copy(self->made, sends ? memory : pipe, sends ? pipe : memory, copy);
}

static void pass_domain(const packing *self, const level *at, int member, int peer, bool sends) {
    int first = place_of(self, member), size = at ? level_size(at, at->domain_of[member]) : 1;
    pass(self, first, first + size, port_of(LANE_COLLECTIVE, peer), sends);
}

/* Returns whether this rank leads its host. */
static bool climb(const packing *self) {
    const topology *layout = self->task->topology;
    int rank = self->task->rank;
    const level *inner = NULL;
    for (const level *at = layout->levels + layout->level_count; at-- != layout->levels;
         inner = at) {
        int domain = at->domain_of[rank];
        if (level_leader(at, domain) != rank) {
            pass_domain(self, inner, rank, level_leader(at, domain), true);
            return false;
        }
        for (int i = 1; i < level_size(at, domain); i++) {
            int other = level_ranks(at, domain)[i];
            if (!inner || inner->index_of[other] == 0)
                pass_domain(self, inner, other, other, false);
        }
        plan_phase(self->made);
    }
    return true;
}

static void pass_parcel(const packing *self, parcel each, bool sends) {
    if (each.count <= 0) return;
    const level *hosts = self->hosts;
    port pipe = port_of(LANE_COLLECTIVE, level_leader(hosts, each.peer));
    int end = each.first + each.count, wrapped = end > hosts->domains ? end - hosts->domains : 0;
    pass(self, hosts->start[each.first], hosts->start[end - wrapped], pipe, sends);
    pass(self, 0, hosts->start[wrapped], pipe, sends);
}

static void copy_own_block(const packing *self) {
    const task *call = self->task;
    if (call->in.bytes && !(call->in_place && self->home.area == AREA_OUT))
        plan_copy(self->made, port_at(AREA_IN, 0),
                  port_after(self->home, start_of(self, place_of(self, call->rank))),
                  step_of(call->in.bytes, 1));
}

static void disseminate(const packing *self, bool is_alone) {
    int hosts = self->hosts->domains, host = self->hosts->domain_of[self->task->rank];
    for (int gap = 1, radix = route_radix(self->task); gap < hosts; gap *= radix) {
        for (int i = 1; i < radix; i++)
            pass_parcel(self, dissemination_parcel(hosts, host, gap, i, true), true);
        if (is_alone && gap == 1) copy_own_block(self);
        for (int i = 1; i < radix; i++)
            pass_parcel(self, dissemination_parcel(hosts, host, gap, i, false), false);
        plan_phase(self->made);
    }
}

/* Copies each run of blocks to its place in the output. */
static void unpack(const packing *self) {
    size_t packed = 0, from = 0, to = 0, bytes = 0;
    for (int rank = 0; rank < self->task->size; rank++) {
        span block = blocks_next(&self->task->out, rank, &packed);
        size_t start = start_of(self, place_of(self, rank));
        if (block.bytes && (start != from + bytes || block.offset != to + bytes)) {
            if (bytes)
                plan_copy(self->made, port_after(self->home, from), port_at(AREA_OUT, to),
                          step_of(bytes, 1));
            from = start;
            to = block.offset;
            bytes = 0;
        }
        bytes += block.bytes;
    }
    plan_copy(self->made, port_after(self->home, from), port_at(AREA_OUT, to), step_of(bytes, 1));
}

static bool is_packed(const packing *self) {
    if (!self->starts) return self->hosts->consecutive;
    size_t packed = 0;
    for (int rank = 0; rank < self->task->size; rank++) {
        span block = blocks_next(&self->task->out, rank, &packed);
        if (block.bytes && block.offset != start_of(self, place_of(self, rank))) return false;
    }
    return true;
}

static void make_plan(call_plan *made, const task *self) {
    if (!self->out.bytes) return;
    const level *hosts = task_hosts(self);
    packing all = {made, self, .hosts = hosts};
    if (self->out.counts) {
        all.starts = calloc((size_t)self->size + 1, sizeof *all.starts);
        if ((made->out_of_memory = !all.starts)) return;
        for (int i = 0; i < self->size; i++)
            all.starts[i + 1] =
                all.starts[i] + self->out.counts[hosts->ranks[i]] * self->element_size;
    }
    all.home = is_packed(&all) ? port_at(AREA_OUT, 0) : plan_work(made, self->out.bytes);
    int host = hosts->domain_of[self->rank];
    bool is_alone = level_size(hosts, host) == 1;
    if (!is_alone && hosts->index_of[self->rank] % FAN_IN == 0) copy_own_block(&all);
    bool leads = is_alone || climb(&all);
    if (leads) disseminate(&all, is_alone);
    plan_phase(made);
    if (!is_alone)
        pass(&all, 0, self->size, port_of(LANE_SPREAD, level_leader(hosts, host)), leads);
    plan_phase(made);
    if (all.home.area == AREA_WORK) unpack(&all);
    free(all.starts);
}

static bool serves(const task *self) {
    return task_hosts(self)->domains > 1 &&
           (self->out.bytes <= WINDOW_BYTES ||
            (self->kind == OPERATION_ALLGATHER && task_hosts(self)->consecutive));
}

const algorithm leaders_algorithm = {"leaders", CALLS(ALLGATHER) | CALLS(ALLGATHERV), serves,
                                     make_plan};
