#include "coll/steps.h"

#include "core/peers.h"
#include "core/stall.h"
#include "node/staging.h"
#include <stdlib.h>

typedef enum shortcut {
    SHORTCUT_NONE,
    SHORTCUT_SEND,    /* from memory to one pipe, and perhaps to memory */
    SHORTCUT_RECEIVE, /* from a pipe to memory */
    SHORTCUT_PAIR,    /* a simple fold of memory and a pipe, to memory */
    SHORTCUT_ANY      /* the rest */
} shortcut;

HOT_INLINE fold fold_of(const reducer *with, const step *each) {
    return (fold){with, each->divisor, each->partial_in, each->partial_out};
}

static shortcut choose_shortcut(const step *each, const port *ports, const reducer *with) {
    if (each->work == FLOW_MOVE || each->work == FLOW_SHIFT) return SHORTCUT_ANY;
    if (each->work == FLOW_UNSIZED || each->bytes > SMALLEST_FRAGMENT ||
        each->count * each->in_size > SMALLEST_FRAGMENT)
        return SHORTCUT_NONE;
    for (int i = 0; i < each->sinks; i++)
        if (each->bytes > pipe_capacity(ports[each->sources + i].pipe)) return SHORTCUT_NONE;
    fold how = fold_of(with, each);
    if (each->work == FLOW_FOLD && !each->sinks && fold_is_simple(&how, each->sources) &&
        !ports[0].area != !ports[1].area)
        return SHORTCUT_PAIR;
    if (each->work != FLOW_COPY) return SHORTCUT_ANY;
    if (each->kept.area) return SHORTCUT_NONE;
    if (ports->area) return each->sinks == 1 ? SHORTCUT_SEND : SHORTCUT_ANY;
    return each->sinks ? SHORTCUT_ANY : SHORTCUT_RECEIVE;
}

void steps_bind(covey_group *group, const reducer *with, call_plan *made) {
    for (step *each = made->steps; each != made->steps + made->step_count; each++) {
        port *ports = made->ports + each->first_port;
        for (int i = 0; i < each->sources + each->sinks; i++)
            if (!ports[i].area)
                ports[i].pipe = i < each->sources
                                    ? (void *)peer_reader(group, ports[i].lane, ports[i].peer)
                                    : (void *)peer_writer(group, ports[i].lane, ports[i].peer);
        each->bytes = each->count * each->out_size;
        each->shortcut = (int)choose_shortcut(each, ports, with);
        each->ports = ports;
    }
}

/* What shortcuts work with. */
typedef struct setting {
    const collective *call;
    uint64_t stamp;
    const uintptr_t *areas;
    bool may_wait;
} setting;

HOT_INLINE char *address_of(setting here, const port *memory) {
    return (char *)(here.areas[memory->area] + memory->offset);
}

/* Room for the whole message, or NULL. Follow with post. */
HOT_INLINE char *find_room(setting here, pipe_writer *writer, size_t bytes) {
    if (pipe_has_room(writer, bytes)) return pipe_room(writer, bytes);
    if (here.may_wait) stall_for_room(here.call->request.group, writer, bytes);
    return pipe_reserve(writer, bytes);
}

HOT_INLINE void post(setting here, pipe_writer *writer, size_t bytes) {
    pipe_post(writer, bytes, here.stamp, bytes);
    bool both_ways = here.call->in.bytes && here.call->out.bytes;
    if (!both_ways && bytes < CHOSEN_COPY_BYTES) pipe_claim_next(writer, bytes);
}

/* The whole message, or NULL. Follow with pipe_skip. */
HOT_INLINE const char *find_arrival(setting here, const port *from, size_t bytes) {
    const fragment *slot = pipe_peek(from->pipe);
    if (slot)
        pipe_look_ahead(from->pipe);
    else if (here.may_wait)
        slot = stall_briefly(here.call->request.group, from->peer, from->pipe);
    if (!slot || slot->stamp != here.stamp || slot->total != bytes || slot->size.bytes != bytes ||
        fragment_is_lent(slot))
        return NULL;
    return pipe_data(from->pipe, slot);
}

HOT_INLINE bool send(setting here, const step *each, const port *ports) {
    pipe_writer *writer = ports[1].pipe;
    size_t bytes = each->bytes;
    char *room = find_room(here, writer, bytes);
    if (!room) return false;
    stage_bytes(room, address_of(here, ports), bytes);
    post(here, writer, bytes);
    if (each->out.area)
        deliver_bytes(address_of(here, &each->out), address_of(here, ports), bytes, false);
    return true;
}

HOT_INLINE bool receive(setting here, const step *each, const port *ports) {
    const char *data = find_arrival(here, ports, each->bytes);
    if (!data) return false;
    deliver_bytes(address_of(here, &each->out), data, each->bytes, false);
    pipe_skip(ports->pipe);
    return true;
}

HOT_INLINE bool fold_pair(setting here, const step *each, const port *ports) {
    bool own_is_left = ports->area;
    const port *from = ports + own_is_left;
    const char *other = find_arrival(here, from, each->bytes);
    if (!other) return false;
    const char *own = address_of(here, ports + !own_is_left);
    if (each->count)
        here.call->reducer->combine(address_of(here, &each->out), own_is_left ? own : other,
                                    own_is_left ? other : own, each->count);
    pipe_skip(from->pipe);
    return true;
}

/* Fills the group's `fold_inputs`. */
HOT_INLINE bool find_inputs(setting here, const step *each, const port *ports) {
    const char **in = here.call->request.group->fold_inputs;
    size_t bytes = each->count * each->in_size;
    for (const port *from = ports; from != ports + each->sources; from++, in++) {
        if (from->area)
            *in = address_of(here, from);
        else if (!(*in = find_arrival(here, from, bytes)))
            return false;
    }
    return true;
}

HOT_INLINE void skip_inputs(const step *each, const port *ports) {
    for (const port *from = ports; from != ports + each->sources; from++)
        if (!from->area) pipe_skip(from->pipe);
}

static void apply_codec(const coding *coded, const step *each, const char *in, const port *sinks) {
    if (each->work == FLOW_PACK)
        coded->codec->pack(coded->context, each->part, pipe_room(sinks->pipe, each->bytes), 0,
                           each->count);
    else if (each->work == FLOW_UNPACK)
        coded->codec->unpack(coded->context, each->part, in, 0, each->count);
    else
        coded->codec->move(coded->context, each->part);
}

static bool produce(setting here, const step *each, const port *sinks) {
    covey_group *group = here.call->request.group;
    const char *result = group->fold_inputs[0];
    if (each->work == FLOW_SHIFT) {
        flow_shift(address_of(here, &each->out), result, each->bytes, &each->runs);
        return true;
    }
    if (here.call->coding && each->work >= FLOW_PACK) {
        apply_codec(here.call->coding, each, result, sinks);
        return true;
    }
    fold how = fold_of(here.call->reducer, each);
    char *out = each->out.area ? address_of(here, &each->out) : NULL;
    if (each->work == FLOW_FOLD)
        result = flow_fold_inputs(group, &how, each->sources, out, each->count);
    for (int i = 0; result && i < each->sinks; i++)
        stage_bytes(pipe_room(sinks[i].pipe, each->bytes), result, each->bytes);
    if (result && out && out != result) deliver_bytes(out, result, each->bytes, false);
    return result;
}

SLOW_PATH HOT_PATH static bool take_any(const setting *given, const step *each, const port *ports) {
    setting here = *given;
    const port *sinks = ports + each->sources;
    if (!find_inputs(here, each, ports)) return false;
    for (int i = 0; i < each->sinks; i++)
        if (!find_room(here, sinks[i].pipe, each->bytes)) return false;
    if (each->count && !produce(here, each, sinks)) return false;
    for (int i = 0; i < each->sinks; i++) post(here, sinks[i].pipe, each->bytes);
    skip_inputs(each, ports);
    return true;
}

HOT_INLINE bool take_shortcut(setting here, const step *each, const port *ports) {
    if (each->shortcut == SHORTCUT_SEND) return send(here, each, ports);
    if (each->shortcut == SHORTCUT_PAIR) return fold_pair(here, each, ports);
    if (each->shortcut == SHORTCUT_RECEIVE) return receive(here, each, ports);
    return each->shortcut == SHORTCUT_ANY &&
           take_any(&(setting){here.call, here.stamp, here.areas, here.may_wait}, each, ports);
}

HOT_PATH const step *steps_hurry(const collective *call, const call_plan *bound, uint64_t stamp) {
    uintptr_t areas[AREAS];
    areas[AREA_IN] = (uintptr_t)call->in.base;
    areas[AREA_OUT] = (uintptr_t)call->out.base;
    setting here = {call, stamp, areas, true};
    const step *each = bound->steps;
    for (int left = bound->step_count; left > 0; left--, each++)
        if (!take_shortcut(here, each, each->ports)) return each;
    return NULL;
}

/* Whether nothing that has begun must come before the step. */
static bool is_free_to_go(const flow_set *flows, const step *each, const port *ports) {
    if (!flows_are_finished(flows) && (each->trails || each->needs != each->needs_end))
        return false;
    for (int i = 0; i < each->sources + each->sinks; i++) {
        if (ports[i].area) continue;
        const pipe_turns *turns = i < each->sources ? &((pipe_reader *)ports[i].pipe)->turns
                                                    : &((pipe_writer *)ports[i].pipe)->turns;
        if (turns->drawn != turns->served) return false;
    }
    return true;
}

/* Steps up to `first` are over and have no flow. */
static void make_flow(active_call *self, setting here, const step *each, const port *ports,
                      int first) {
    flow *flows = self->flow_room, *made = self->flows.end;
    bool coded = each->work >= FLOW_PACK;
    *made = (flow){.count = each->count,
                   .in_size = each->in_size,
                   .out_size = each->out_size,
                   .ends = self->end_room + each->first_port,
                   .out = each->out.area && !coded ? address_of(here, &each->out) : NULL,
                   .kept = each->kept.area && !coded ? address_of(here, &each->kept) : NULL,
                   .gate = each->trails > first ? &flows[each->trails - 1] : NULL,
                   .needs = &flows[each->needs > first ? each->needs : first],
                   .needs_end = &flows[each->needs_end > first ? each->needs_end : first],
                   .work = each->work,
                   .fold = fold_of(here.call->reducer, each),
                   .part = each->part,
                   .runs = each->runs,
                   .lending = each->lending};
    for (const port *at = ports; at != ports + each->sources + each->sinks; at++) {
        if (at >= ports + each->sources)
            flow_to_pipe(made, at->pipe, at->peer);
        else if (at->area)
            flow_from_memory(made, address_of(here, at));
        else
            flow_from_pipe(made, at->pipe, at->peer);
    }
}

/* What the memory held is lost. NULL when out of memory. */
static void *make_room(void *memory, size_t *room, size_t bytes) {
    if (memory && bytes <= *room) return memory;
    free(memory);
    *room = bytes / 64 * 64 + 64;
    return aligned_alloc(64, *room);
}

void active_call_destroy(active_call *self) {
    free(self->flow_room);
    free(self->end_room);
    free(self->work);
}

/* To wait before this step would hold up a send that could go at once. */
static int last_free_send(const call_plan *bound) {
    int at = bound->step_count - 1;
    for (const step *each = bound->steps + at; at > 0; at--, each--)
        if (each->sinks && each->work != FLOW_FOLD && (!each->sources || each->ports->area) &&
            !each->trails && each->needs == each->needs_end)
            break;
    return at;
}

bool steps_begin(active_call *self, const call_plan *bound, int first, bool may_wait) {
    self->flow_room =
        make_room(self->flow_room, &self->flow_bytes, (size_t)bound->step_count * sizeof(flow));
    self->end_room =
        make_room(self->end_room, &self->end_bytes, (size_t)bound->port_count * sizeof(flow_end));
    self->work = make_room(self->work, &self->work_bytes, bound->work_bytes);
    if (!self->flow_room || !self->end_room || !self->work) return false;

    const collective *call = self->call;
    flow_set *flows = &self->flows;
    flows->group = call->request.group;
    flows->first = flows->end = self->flow_room + first;
    flows->codec = call->coding ? call->coding->codec : NULL;
    flows->context = call->coding ? call->coding->context : NULL;
    flows->both_ways = call->in.bytes && call->out.bytes;
    flows->detached = call->detached;
    flows->output_bytes = call->out.bytes;
    self->more = bound->more;

    uintptr_t areas[AREAS] = {0, (uintptr_t)call->in.base, (uintptr_t)call->out.base,
                              (uintptr_t)self->work};
    int waits_from = may_wait && bound->step_count ? last_free_send(bound) : bound->step_count;
    for (int i = first; i < bound->step_count; i++) {
        const step *each = &bound->steps[i];
        const port *ports = each->ports;
        /* Peers should not idle while this rank works on its own, nor it keep what could have gone.
         */
        while (each->work == FLOW_MOVE && flows_advance(flows)) continue;
        setting here = {call, flows->stamp, areas, i >= waits_from && flows_are_finished(flows)};
        if (is_free_to_go(flows, each, ports) && take_shortcut(here, each, ports))
            flows->end->finished = true;
        else
            make_flow(self, here, each, ports, first);
        flow_submit(flows);
    }
    return true;
}
