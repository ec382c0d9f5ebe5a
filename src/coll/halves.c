#include "coll/halves.h"

enum { ALL_MEMBERS = -1 };

int halves_widest(const task *self, int radix) {
    int size = task_partials(self), widest = size >= 2 * radix ? radix : 2;
    while (size / widest > radix * radix / 2) widest *= radix;
    return widest;
}

int halves_rails(const task *self) {
    if (!task_folds_by_host(self)) return 1;
    size_t slices = self->in.bytes / SMALLEST_SLICE;
    int smallest = route_host_sizes(self).smallest;
    return slices >= (size_t)smallest ? smallest : slices ? (int)slices : 1;
}

bool halves_owners_can_collect(const task *self, int sources) {
    team all = route_team(self, 0);
    size_t packed = 0, run = 0, longest = 0;
    for (int i = 0; i < self->in.count; i++) {
        if (i && team_index(&all, task_owner(self, i)) != team_index(&all, task_owner(self, i - 1)))
            run = 0;
        run += blocks_next(&self->in, i, &packed).bytes;
        if (run > longest) longest = run;
    }
    return longest * (size_t)(sources - 1) <= 2 * self->in.bytes + (size_t)4 * SMALLEST_SLICE;
}

static int band_width(const halves *self, int index) {
    int digit = 1 << (31 - __builtin_clz((unsigned)(index ^ self->team.size)));
    return digit < self->widest ? digit : self->widest;
}

static int widest_bands(const halves *self) { return self->team.size / self->widest; }

/* The nearest neighbours divide first, so a member's part is its number with the bits reversed. */
static int reversed(int index, int width) {
    int result = 0;
    for (int bit = 1; bit < width; bit *= 2) result = 2 * result + ((index & bit) != 0);
    return result;
}

/* What a member holds once that many have shared out. */
static range held_by(const halves *self, int index, int width) {
    return range_part(self->slice, reversed(index, width), width);
}

range halves_held(const halves *self) {
    int index = self->team.index;
    return self->on_rail ? held_by(self, index, band_width(self, index)) : (range){0};
}

/* The member of the band from `first` that holds one of the slice's `widest` parts. */
static int holder_of(const halves *self, int first, int part) {
    int width = band_width(self, first);
    return first + reversed(part / (self->widest / width), width);
}

static span span_of(const task *self, range part) {
    size_t count = range_count(part), size = self->element_size;
    return (span){part.first * size, count, count * size};
}

static void send(const halves *self, store from, range part, int to) {
    if (range_count(part) && to != self->task->rank)
        route_send(self->made, store_at(from, part), to,
                   step_of(range_count(part), from.element_size));
}

static void receive(const halves *self, store into, range part, int from) {
    if (range_count(part) && from != self->task->rank)
        route_receive(self->made, from, store_at(into, part),
                      step_of(range_count(part), into.element_size));
}

static store new_store(const halves *self, range part, size_t size) {
    return (store){plan_work(self->made, range_count(part) * size), part.first, size};
}

static void fold_host(halves *self) {
    const task *call = self->task;
    partial own = {port_at(AREA_IN, span_of(call, self->slice).offset), 0};
    if (self->rails == 1 && !self->raw)
        own = route_climb(self->made, call, span_of(call, self->slice));
    for (int rail = 0; self->rails > 1 && rail < self->rails; rail++) {
        span slice = span_of(call, range_part(self->window, rail, self->rails));
        if (!slice.count) continue;
        partial folded = route_fold_host(
            self->made, call, level_ranks(self->team.hosts, self->team.index)[rail], slice);
        if (rail == self->team.rail) own = folded;
    }
    self->value =
        (store){own.where, self->slice.first, self->raw ? call->element_size : call->wide_size};
}

/* Members that are `gap` apart, within a subtree of `width`, meet in a round. */
static int neighbour(int index, int gap, int width, int which) {
    return index - index % width + (index + which * gap) % width;
}

static void share_out(halves *self, int gap, int width) {
    int index = self->team.index;
    for (int i = 1; i < width / gap; i++) {
        int other = neighbour(index, gap, width, i);
        send(self, self->value, held_by(self, other, width), team_rank(&self->team, other));
    }
    range kept = held_by(self, index, width);
    if (!range_count(kept)) return;
    port own = store_at(self->value, kept);
    if (own.area != AREA_WORK) self->value = new_store(self, kept, self->task->wide_size);
    plan_step(self->made, route_fold_step(self->task, range_count(kept), true, true));
    for (int i = 0, first = index - index % width + index % gap; i < width / gap; i++)
        route_input(self->made, self->task, LANE_COLLECTIVE,
                    team_rank(&self->team, first + i * gap), own);
    plan_sink(self->made, store_at(self->value, kept));
}

/* Whole elements, so that no rail's slice is rounded up past it. */
static size_t rail_window_bytes(const task *self) {
    size_t size = self->wide_size;
    return size < WINDOW_BYTES ? WINDOW_BYTES / size * size : size;
}

halves halves_begin(call_plan *made, const task *self, int rails, int radix, int widest) {
    team all = route_team(self, 0);
    if (all.hosts) all.rail = all.hosts->index_of[self->rank];
    halves begun = {made,   self, .rails = rails,   radix,
                    widest, all,  all.rail < rails, .raw = widest == 1 && !all.hosts};
    span whole = {0, self->in.bytes / self->element_size, self->in.bytes};
    span window = route_window(made, self, whole, (size_t)rails * rail_window_bytes(self));
    begun.window.first = window.offset / self->element_size;
    begun.window.end = begun.window.first + window.count;
    begun.slice = range_part(begun.window, begun.on_rail ? all.rail : 0, rails);
    if (window.count) fold_host(&begun);
    plan_phase(made);
    for (int gap = 1, band = band_width(&begun, all.index); begun.on_rail && gap < band;
         gap *= radix) {
        share_out(&begun, gap, gap * radix < band ? gap * radix : band);
        plan_phase(made);
    }
    return begun;
}

void halves_offer(const halves *self, range piece, int collector) {
    send(self, self->value, piece, collector);
}

static port offer_from(const halves *self, int rail, int first, int part, range piece) {
    team holders = self->team;
    holders.rail = rail;
    int rank = team_rank(&holders, holder_of(self, first, part));
    return rank == self->task->rank ? store_at(self->value, piece) : port_of(LANE_COLLECTIVE, rank);
}

void halves_collect(const halves *self, int rail, int part, range piece) {
    size_t count = range_count(piece);
    /* The narrower bands are one subtree, which nests to the right. */
    partial rest = {0};
    int first = self->team.size;
    while (first % self->widest) {
        first &= first - 1;
        port band = offer_from(self, rail, first, part, piece);
        if (first == (self->team.size & (self->team.size - 1))) {
            rest.where = band;
            continue;
        }
        step folding = route_fold_step(self->task, count, true, true);
        folding.trails = rest.step;
        folding.out = rest.step ? rest.where : plan_work(self->made, count * folding.out_size);
        rest.step = plan_step(self->made, folding);
        plan_source(self->made, band);
        plan_source(self->made, rest.where);
        rest.where = folding.out;
    }
    step folding = route_fold_step(self->task, count, !self->raw, false);
    folding.trails = rest.step;
    plan_step(self->made, folding);
    for (int at = 0; at < first; at += self->widest)
        plan_source(self->made, offer_from(self, rail, at, part, piece));
    if (first < self->team.size) plan_source(self->made, rest.where);
}

/* What the member of a widest band collects. In a reduce of one round, the root's link has to take
 * the whole result, so its host collects nothing; but of two hosts, it collects all. */
static range piece_of(const halves *self, range slice, int index, int target) {
    int band = index / self->widest, bands = widest_bands(self);
    range part = range_part(slice, reversed(index, self->widest), self->widest);
    if (self->widest > 1 || target == ALL_MEMBERS) return range_part(part, band, bands);
    if ((bands == 2) != (index == target)) return (range){0};
    return bands == 2 ? part : range_part(part, band - (band > target), bands - 1);
}

/* The members that collect from this one. Each band begins with another, to spread the load. */
static int collector_count(const halves *self) {
    return widest_bands(self) * (self->widest / band_width(self, self->team.index));
}

static int collector(const halves *self, int which) {
    int index = self->team.index, width = band_width(self, index), bands = widest_bands(self);
    int band = (index / self->widest + 1 + which) % bands;
    return band * self->widest + which / bands * width + index % width;
}

static bool wants(int index, int width, int target) {
    return target == ALL_MEMBERS || index / width == target / width;
}

static void double_back(const halves *self, store results, range piece, int target) {
    int index = self->team.index, band = band_width(self, index);
    for (int first = 0; first < self->team.size; first += band_width(self, first)) {
        int at = (first + index - index % self->widest) % (widest_bands(self) * self->widest);
        if (first >= widest_bands(self) * self->widest) at = first;
        if (wants(at, band_width(self, at), target))
            send(self, results, piece,
                 team_rank(&self->team, holder_of(self, at, reversed(index, self->widest))));
    }
    for (int i = 0; wants(index, band, target) && i < collector_count(self); i++)
        receive(self, results, piece_of(self, self->slice, collector(self, i), target),
                team_rank(&self->team, collector(self, i)));

    int gap = 1;
    while (gap * self->radix < band) gap *= self->radix;
    for (int width = band; width > 1 && wants(index, width, target);
         width = gap, gap /= self->radix) {
        plan_phase(self->made);
        for (int i = 1; i < width / gap; i++) {
            int other = neighbour(index, gap, width, i);
            if (wants(other, gap, target))
                send(self, results, held_by(self, index, width), team_rank(&self->team, other));
        }
        for (int i = 1; wants(index, gap, target) && i < width / gap; i++) {
            int other = neighbour(index, gap, width, width / gap - i);
            receive(self, results, held_by(self, other, width), team_rank(&self->team, other));
        }
    }
}

static int rank_beside(const halves *self, int rail, int index) {
    return self->team.hosts ? level_ranks(self->team.hosts, index)[rail] : index;
}

static void spread_on_host(const halves *self, store results) {
    if (!self->team.hosts || level_size(self->team.hosts, self->team.index) == 1) return;
    for (int i = 0; i < self->rails; i++) {
        int rail = (self->team.rail + i) % self->rails;
        range slice = range_part(self->window, rail, self->rails);
        port pipe = port_of(LANE_SPREAD, rank_beside(self, rail, self->team.index));
        port memory = store_at(results, slice);
        bool sends = pipe.peer == self->task->rank;
        if (range_count(slice))
            plan_copy(self->made, sends ? memory : pipe, sends ? pipe : memory,
                      step_of(range_count(slice), results.element_size));
    }
}

static void deliver_on_host(const halves *self, store results, store output, range own) {
    const task *call = self->task;
    size_t packed = 0;
    for (int i = 0; self->on_rail && results.start.area == AREA_WORK && i < call->in.count; i++) {
        size_t count = blocks_next(&call->in, i, &packed).count;
        range part = range_within((range){packed - count, packed}, self->slice);
        int owner = task_owner(call, i);
        if (team_index(&self->team, owner) != self->team.index) continue;
        send(self, results, part, owner);
        if (owner == call->rank && range_count(part))
            plan_copy(self->made, store_at(results, part), store_at(output, part),
                      step_of(range_count(part), call->element_size));
    }
    for (int rail = 0; rail < self->rails; rail++)
        receive(self, output, range_within(own, range_part(self->window, rail, self->rails)),
                rank_beside(self, rail, self->team.index));
}

/* In a reduce of one round, results go to the root as they are folded. */
static void stream_to_root(const halves *self, store output, range piece, int target) {
    const task *call = self->task;
    bool is_root = call->rank == call->root;
    if (range_count(piece))
        plan_sink(self->made,
                  is_root ? store_at(output, piece) : port_of(LANE_COLLECTIVE, call->root));
    for (int rail = 0; is_root && rail < self->rails; rail++)
        for (int index = 0; index < self->team.size; index++)
            receive(self, output,
                    piece_of(self, range_part(self->window, rail, self->rails), index, target),
                    rank_beside(self, rail, index));
}

void halves_reduce(call_plan *made, const task *self, int radix, int widest) {
    halves work = halves_begin(made, self, halves_rails(self), radix, widest);
    size_t size = self->element_size;
    bool to_all = self->kind == OPERATION_ALLREDUCE;
    span block = to_all ? blocks_at(&self->in, 0) : route_own_block(self);
    range own = {block.offset / size, block.offset / size + block.count}, piece = {0};
    store output = {route_output(self, block, block.offset), own.first, size};
    int index = work.team.index;
    int target = self->kind == OPERATION_REDUCE ? team_index(&work.team, self->root) : ALL_MEMBERS;

    for (int i = 0; work.on_rail && i < collector_count(&work); i++)
        halves_offer(&work, piece_of(&work, work.slice, collector(&work, i), target),
                     team_rank(&work.team, collector(&work, i)));
    if (work.on_rail && index < widest_bands(&work) * widest)
        piece = piece_of(&work, work.slice, index, target);
    if (range_count(piece)) halves_collect(&work, work.team.rail, reversed(index, widest), piece);
    if (widest == 1 && target != ALL_MEMBERS) {
        stream_to_root(&work, output, piece, target);
        return;
    }
    bool keeps_slice = range_count(range_within(own, work.slice)) == range_count(work.slice);
    store results = keeps_slice || !work.on_rail ? output : new_store(&work, work.slice, size);
    if (range_count(piece)) plan_sink(made, store_at(results, piece));
    plan_phase(made);
    if (work.on_rail) double_back(&work, results, piece, target);
    plan_phase(made);
    if (to_all)
        spread_on_host(&work, results);
    else
        deliver_on_host(&work, results, output, own);
    route_shift(made, self);
}

void halves_broadcast(call_plan *made, const task *self, int radix, int widest) {
    range all = {0, self->out.bytes}, piece = {0};
    int index = (self->rank + self->size - self->root - 1) % self->size;
    team others = {NULL, 0, self->size - 1, index, self->root + 1};
    halves work = {made, self, all, 1, radix, widest, others, true, .slice = all};
    store data = {port_at(AREA_OUT, 0), 0, 1};
    int collectors = widest_bands(&work) * widest;
    if (self->rank == self->root) {
        for (int i = 0; i < collectors; i++)
            send(&work, data, piece_of(&work, all, i, ALL_MEMBERS), team_rank(&others, i));
        return;
    }
    if (index < collectors) piece = piece_of(&work, all, index, ALL_MEMBERS);
    receive(&work, data, piece, self->root);
    plan_phase(made);
    double_back(&work, data, piece, ALL_MEMBERS);
}
