#include "core/flow.h"

#include "core/flow_wires.h"
#include "core/inspection.h"
#include "core/mismatch.h"
#include "core/tuning.h"
#include "node/staging.h"
#include "os/sizes.h"
#include <string.h>

static bool turns_have_come(const flow *self) {
    for (const flow_end *end = self->ends; end != sinks_of(self); end++)
        if (end->peer >= 0 && end->turn != end->reader->turns.served) return false;
    for (const flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++)
        if (end->turn != end->writer->turns.served) return false;
    return true;
}

static void pass_turns_on(const flow *self) {
    for (const flow_end *end = self->ends; end != sinks_of(self); end++)
        if (end->peer >= 0) end->reader->turns.served++;
    for (const flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++)
        end->writer->turns.served++;
}

/* Each fragment costs a round of latency. But where data goes one way only, the reader would idle
 * through the whole of a single one. */
static size_t choose_stride(const flow_set *set, const flow *self) {
    size_t total = self->count * self->out_size, bytes = LARGEST_FRAGMENT;
    if (self->sinks && !self->lent) {
        bool is_local = !sinks_of(self)->writer->carrier; /* a packet costs more than that */
        while (is_local && !set->both_ways && bytes > SMALLEST_FRAGMENT && bytes * 4 > total)
            bytes /= 2;
        for (const flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++)
            if (!end->wired) bytes = smaller(bytes, pipe_capacity(end->writer));
    }
    return total <= bytes ? self->count : bytes < self->out_size ? 1 : bytes / self->out_size;
}

/* Lends the source to every sink, if that pays. Returns false while a sink has no room. */
static bool offer_loans(flow_set *set, flow *self) {
    const char *memory = self->ends[0].memory;
    size_t bytes = self->count * self->in_size;
    uint64_t loan = 0;
    fragment_kind kind = FRAGMENT_STAGED;
    for (const flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++) {
        kind = pipe_reach(end->writer, memory, bytes, &loan);
        if (kind == FRAGMENT_STAGED) return true;
        /* The kernel copies at half the speed of staging, but needs nothing of the sender. */
        if (kind == FRAGMENT_PULL && (self->lending != LEND_ANY || !set->detached)) return true;
        if (!pipe_reserve(end->writer, 0)) return false;
    }
    for (const flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++)
        pipe_lend(end->writer, kind, loan, bytes, set->stamp, bytes);
    self->lent = self->owed = self->started = true;
    if (!self->out) self->done = self->count;
    return true;
}

static bool may_begin(flow *self) {
    while (self->needs != self->needs_end && self->needs->finished) self->needs++;
    return self->needs == self->needs_end && turns_have_come(self);
}

/* Another call's fragment counts as empty, and is then reported like any other. */
static bool learn_size(flow_set *set, flow *self) {
    const fragment *slot = pipe_peek(self->ends->reader);
    if (!slot) return false;
    self->count = set->output_bytes = slot->stamp == set->stamp ? slot->total : 0;
    self->out = set->codec->allocate(set->context, self->count);
    if (self->out) self->work = FLOW_COPY;
    return self->out;
}

static bool admit(flow_set *set, flow *self) {
    if (!may_begin(self) || (self->work == FLOW_UNSIZED && !learn_size(set, self))) return false;
    if (self->lending != LEND_NEVER && self->sinks && self->count * self->in_size >= LEND_BYTES &&
        !offer_loans(set, self))
        return false;
    if (set->group->remote && !wires_begin_sending(set, self)) return false;
    bool at_once = self->work == FLOW_SHIFT || self->work == FLOW_MOVE || wires_do_it_all(self);
    self->stride = at_once ? self->count : choose_stride(set, self);
    return self->admitted = true;
}

static bool fail_locally(flow_set *set, covey_status status) {
    family_fail(set->group->family, status, "rank %d: %s",
                group_job_rank(set->group, set->group->rank), covey_error());
    return false;
}

/* Lowers *count to what every source has. Returns false if one has nothing. */
static bool sources_ready(flow_set *set, const flow *self, size_t *count, bool *borrowed) {
    for (flow_end *end = self->ends; end != sinks_of(self); end++) {
        if (end->peer < 0) continue;
        if (end->wired) {
            if (!wire_find_next(set, end, false, count, self->in_size)) return false;
            continue;
        }
        const fragment *slot = pipe_peek(end->reader);
        if (!slot) return false;
        if (slot->stamp != set->stamp || slot->total != self->count * self->in_size) {
            mismatch_in_fragment(set->group, end->peer, slot, set->call, set->stamp,
                                 self->count * self->in_size);
            return false;
        }
        if (slot->size.kind == FRAGMENT_WIRED) return false; /* it has only just come */
        size_t available = slot->size.bytes - end->reader->offset;
        if (available < *count * self->in_size) *count = available / self->in_size;
        *borrowed |= fragment_is_lent(slot);
    }
    return true;
}

/* Lowers *count to what every wire has room for. Returns false if a sink has none. */
static bool sinks_ready(flow_set *set, const flow *self, int sink_count, size_t *count) {
    flow_end *sinks = sinks_of(self);
    for (flow_end *end = sinks; self->wired && end != sinks + sink_count; end++)
        if (end->wired && !end->lends && !wire_find_next(set, end, true, count, self->out_size))
            return false;
    size_t bytes = *count * self->out_size;
    for (flow_end *end = sinks; end != sinks + sink_count; end++) {
        if (end->wired) continue;
        if (bytes <= pipe_capacity(end->writer))
            end->room = pipe_reserve(end->writer, bytes);
        else if (pipe_reserve_spill(end->writer, bytes, &end->room) != COVEY_OK)
            return fail_locally(set, COVEY_ERR_MEMORY);
        if (!end->room) return false;
    }
    return true;
}

static bool pull(flow_set *set, const flow *self, size_t bytes) {
    const flow_end *source = self->ends;
    if (pipe_pull(source->reader, pipe_peek(source->reader),
                  self->out + self->done * self->out_size, bytes))
        return true;
    covey_group *group = set->group;
    family_fail(group->family, COVEY_ERR_RANK_LOST,
                "rank %d died, or closed its memory, while rank %d read from it",
                group_job_rank(group, source->peer), group_job_rank(group, group->rank));
    return false;
}

const char *flow_fold_inputs(covey_group *group, const fold *how, int inputs, char *out,
                             size_t count) {
    const char *const *in = group->fold_inputs;
    size_t own_bytes = fold_scratch_bytes(how, inputs);
    char *scratch = group_scratch(group, own_bytes + (out ? 0 : count * fold_out_size(how)));
    if (!scratch) return NULL;
    if (!out) out = scratch + own_bytes;
    if (fold_is_simple(how, inputs))
        how->reducer->combine(out, in[0], in[1], count);
    else
        fold_inputs(how, out, in, inputs, count, scratch);
    return out;
}

void flow_shift(char *out, const char *in, size_t bytes, const flow_runs *runs) {
    size_t each = runs->bytes ? runs->bytes : bytes;
    for (ptrdiff_t i = 0; bytes > 0; i++, bytes -= each)
        memmove(out + i * runs->out_gap, in + i * runs->in_gap, each);
}

/* Produces `count` elements from the sources, into memory and into the sinks' rooms. */
static bool produce(flow_set *set, flow *self, int sink_count, size_t count) {
    const char **in = set->group->fold_inputs;
    size_t bytes = count * self->out_size;
    for (int i = 0; i < self->sources; i++) {
        const flow_end *end = &self->ends[i];
        if (end->peer < 0 || end->wired) {
            in[i] = end->wired ? end->room : end->memory + self->done * self->in_size;
            continue;
        }
        const fragment *slot = pipe_peek(end->reader);
        if (slot->size.kind == FRAGMENT_PULL) return pull(set, self, bytes);
        in[i] = pipe_data(end->reader, slot);
        if (!in[i]) return fail_locally(set, COVEY_ERR_MEMORY);
    }
    flow_end *sinks = sinks_of(self);
    switch (self->work) {
    case FLOW_SHIFT: flow_shift(self->out, in[0], bytes, &self->runs); return true;
    case FLOW_PACK:
        set->codec->pack(set->context, self->part, sinks->room, self->done, count);
        return true;
    case FLOW_UNPACK:
        set->codec->unpack(set->context, self->part, in[0], self->done, count);
        return true;
    case FLOW_MOVE: set->codec->move(set->context, self->part); return true;
    default: break;
    }

    char *out = self->out ? self->out + self->done * self->out_size : NULL;
    bool streaming = set->output_bytes >= STREAM_BYTES;
    char *straight_to = out ? (streaming ? NULL : out) : sinks->wired ? sinks->room : NULL;
    const char *result = in[0];
    if (self->work == FLOW_FOLD)
        result = flow_fold_inputs(set->group, &self->fold, self->sources, straight_to, count);
    if (!result) return false;
    const char *kept = self->kept ? self->kept + self->done * self->out_size : result;
    bool delivers = out && out != kept,
         together = delivers && sink_count && !sinks->wired && !streaming;
    if (together) stage_and_deliver(sinks->room, result, out, kept, bytes);
    for (int i = together; i < sink_count; i++)
        if (!sinks[i].lends && sinks[i].room != result) stage_bytes(sinks[i].room, result, bytes);
    if (delivers && !together) deliver_bytes(out, kept, bytes, streaming);
    return true;
}

static bool move_fragment(flow_set *set, flow *self) {
    size_t count = smaller(flow_limit(self) - self->done, self->stride);
    if (count == 0 && self->gate && !self->gate->finished) return false;
    bool borrowed = false;
    int sink_count = self->lent ? 0 : self->sinks;
    if (!sources_ready(set, self, &count, &borrowed)) return false;
    if (!sinks_ready(set, self, sink_count, &count)) return false;
    size_t bytes = count * self->out_size;

    if (count > 0) {
        epoch current = set->group->family->epoch;
        if (borrowed && !epoch_borrow_begin(current)) return false;
        bool produced = produce(set, self, sink_count, count);
        if ((borrowed && !epoch_borrow_end(current)) || !produced) return false;
    }
    uint64_t total = self->count * self->out_size;
    for (const flow_end *end = sinks_of(self); end != sinks_of(self) + sink_count; end++) {
        if (end->wired) continue;
        if (bytes <= pipe_capacity(end->writer)) {
            pipe_post(end->writer, bytes, set->stamp, total);
        } else {
            pipe_post_spill(end->writer, bytes, set->stamp, total);
            self->owed = true;
        }
    }
    for (const flow_end *end = self->ends; end != sinks_of(self); end++)
        if (end->peer >= 0 && !end->wired)
            pipe_consume(end->reader, pipe_peek(end->reader), count * self->in_size);
    self->done += count;
    return self->started = true;
}

static inline bool has_more_to_move(const flow *self) {
    return self->done < self->count || !self->started;
}

static bool loans_returned(const flow *self) {
    for (int i = 0; i < self->sinks; i++)
        if (!sinks_of(self)[i].writer->carrier && !pipe_drained(sinks_of(self)[i].writer))
            return false;
    return true;
}

static bool advance(flow_set *set, flow *self) {
    bool moved = !self->admitted;
    if (moved && !admit(set, self)) return false;
    if (set->group->remote) moved |= wires_begin_receiving(set, self);
    if (has_more_to_move(self)) moved |= move_fragment(set, self);
    bool wires_are_done = true;
    if (self->wired)
        moved |= wires_advance(set, self, &wires_are_done);
    else
        self->released = self->done;
    if (has_more_to_move(self) || !wires_are_done || (self->owed && !loans_returned(self)))
        return moved;
    pass_turns_on(self);
    return self->finished = true;
}

static void pass_finished(flow_set *set) {
    while (set->first != set->end && set->first->finished) set->first++;
}

void flow_submit(flow_set *set) {
    flow *added = set->end++;
    if (!added->finished) advance(set, added);
    pass_finished(set);
}

bool flows_advance(flow_set *set) {
    bool moved = false;
    for (flow *each = set->first; each != set->end; each++)
        if (!each->finished) moved |= advance(set, each);
    pass_finished(set);
    return moved;
}

/* Of several ranks that must all act, any one explains a wait. The one that has itself waited
 * longest is the likeliest to be deadlocked. */
typedef struct blocker {
    int peer; /* -1 for none */
    double since;
} blocker;

static void consider(blocker *best, blocker other) {
    if (other.peer >= 0 && (best->peer < 0 || other.since < best->since)) *best = other;
}

static blocker inspect_sources(const flow_set *set, const flow *self, inspection *found) {
    blocker best = {.peer = -1};
    for (const flow_end *end = self->ends; end != sinks_of(self); end++)
        if (end->peer >= 0 && (end->wired ? wire_inspect_source(set, end, found)
                                          : inspect_reader(found, end->peer, end->reader)))
            consider(&best, (blocker){end->peer, peer_waits_since(set->group, end->peer)});
    return best;
}

/* Then what one source does can help no other rank. */
static bool only_receive(const flow_set *set) {
    for (flow *each = set->first; each != set->end; each++)
        if (!each->finished && (each->sinks || each->sources != 1 || !may_begin(each) ||
                                (each->gate && !each->gate->finished)))
            return false;
    return true;
}

/* A flow that waits for another flow of this rank leaves the naming of ranks to that one. */
void flows_inspect(const flow_set *set, bool is_last, inspection *found) {
    bool one_will_do = is_last && only_receive(set);
    blocker of_all = {.peer = -1};
    for (flow *each = set->first; each != set->end; each++) {
        if (each->finished || !may_begin(each)) continue;
        bool moving = has_more_to_move(each);
        bool gated =
            moving && each->gate && !each->gate->finished && flow_limit(each) == each->done;
        blocker source = moving ? inspect_sources(set, each, found) : (blocker){.peer = -1};
        consider(&of_all, source);
        if (source.peer >= 0 && !gated && !one_will_do) inspect_blocker(found, source.peer, false);
        for (const flow_end *end = sinks_of(each); end != sinks_of(each) + each->sinks; end++) {
            if (end->wired) wire_inspect_sink(set, each, end, found);
            inspect_writer(found, end->peer, end->writer, !end->wired && source.peer < 0 && !gated);
        }
    }
    if (one_will_do && of_all.peer >= 0) inspect_blocker(found, of_all.peer, false);
}
