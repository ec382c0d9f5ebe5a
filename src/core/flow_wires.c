#include "core/flow_wires.h"

#include "core/inspection.h"
#include "core/tuning.h"

static const wire_class *wires_of(const flow_set *set) {
    return set->group->family->other_hosts->wire;
}

/* A transport cannot be made to let go of memory while a peer is absent, and a deadline's error
 * must not wait for that. */
static bool may_lend(const flow_set *set) {
    return set->group->deadline == 0 && !set->may_be_dropped;
}

static bool sends_source(const flow *self) {
    return self->work == FLOW_COPY && self->ends->peer < 0;
}

/* Where the bytes that the flow sends stay, or NULL if nowhere. */
static const char *resting_place(const flow *self) {
    return sends_source(self) ? self->ends->memory : self->kept ? NULL : self->out;
}

bool wires_begin_sending(const flow_set *set, flow *self) {
    size_t bytes = self->count * self->out_size;
    const char *memory = resting_place(self);
    bool crosses = set->both_ways && !self->fold.reducer && sends_source(self) && !self->gate;
    for (flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++) {
        if (!end->writer->carrier || end->wired ||
            (bytes < WIRE_BYTES && (!bytes || self->out_size <= pipe_capacity(end->writer))))
            continue;
        if (!pipe_reserve(end->writer, 0)) return false;
        wires_of(set)->begin_sending(end->writer, set->stamp, bytes, self->out_size, memory,
                                     may_lend(set), crosses);
        self->wired = end->wired = true;
        end->lends = memory;
    }
    return true;
}

/* Behind a gate, the output is not yet the flow's to write. Any other fragment is for the flow to
 * report. */
bool wires_begin_receiving(const flow_set *set, flow *self) {
    bool any = false,
         is_direct = self->work == FLOW_COPY && !self->gate && !self->kept && may_lend(set);
    for (flow_end *end = self->ends; !self->started && end != sinks_of(self); end++) {
        const fragment *slot = end->peer < 0 || end->wired ? NULL : pipe_peek(end->reader);
        if (!slot || slot->size.kind != FRAGMENT_WIRED || slot->stamp != set->stamp ||
            slot->total != self->count * self->in_size)
            continue;
        wires_of(set)->begin_receiving(end->reader, is_direct ? self->out : NULL);
        any = self->wired = end->wired = true;
    }
    return any;
}

bool wires_do_it_all(const flow *self) {
    bool all = self->wired && sends_source(self) && !self->out;
    for (int i = 0; all && i < self->sinks; i++) all = sinks_of(self)[i].lends;
    return all;
}

bool wire_find_next(const flow_set *set, flow_end *end, bool sends, size_t *count,
                    size_t element_size) {
    size_t bytes = *count * element_size;
    end->room =
        wires_of(set)->next(sends ? end->writer->carrier : end->reader->carrier, sends, &bytes);
    *count = bytes / element_size;
    return end->room;
}

/* A source in memory goes without waiting for the flow's other sinks. A wire sends only whole
 * pieces, so a small pipe beside it could otherwise hold up the very piece that would empty it. */
static size_t ready_bytes(const flow *self, const flow_end *end) {
    return (end->lends && sends_source(self) ? flow_limit(self) : self->done) * self->out_size;
}

bool wires_advance(const flow_set *set, flow *self, bool *done) {
    const wire_class *wires = wires_of(set);
    for (const flow_end *end = self->ends; end != sinks_of(self); end++)
        if (end->wired) wires->reach(end->reader->carrier, false, self->done * self->in_size);
    size_t before = self->wired_bytes;
    self->wired_bytes = 0;
    self->released = self->done;
    for (const flow_end *end = sinks_of(self); end != sinks_of(self) + self->sinks; end++) {
        if (!end->wired) continue;
        wires->reach(end->writer->carrier, true, ready_bytes(self, end));
        size_t gone = wires->flush(end->writer->carrier);
        self->wired_bytes += gone;
        *done &= gone == self->count * self->out_size;
        if (end->lends && gone / self->out_size < self->released)
            self->released = gone / self->out_size;
    }
    /* After a failure, pieces also end by being cancelled or thrown away. */
    *done &= !family_has_failed(set->group->family);
    return self->wired_bytes != before;
}

bool wire_inspect_source(const flow_set *set, const flow_end *end, inspection *found) {
    if (wires_of(set)->next(end->reader->carrier, false, &(size_t){1})) return false;
    inspect_refresh(found, end->peer, true);
    found->moved |= wires_of(set)->is_arriving(end->reader->carrier);
    return true;
}

void wire_inspect_sink(const flow_set *set, const flow *self, const flow_end *end,
                       inspection *found) {
    if (wires_of(set)->flush(end->writer->carrier) < ready_bytes(self, end))
        inspect_wire_taker(found, end->peer);
}
