#include "coll/plan.h"

#include <limits.h>
#include <stdlib.h>

void plan_clear(call_plan *self) {
    self->step_count = self->port_count = self->last_phase = self->phase = 0;
    self->work_bytes = 0;
    self->more = self->out_of_memory = false;
}

void plan_destroy(call_plan *self) {
    free(self->steps);
    free(self->ports);
}

/* NULL, with the plan marked, when out of memory. */
static void *enlarge(call_plan *self, void *array, int *room, size_t size) {
    int wanted = *room ? 2 * *room : 4;
    void *larger = *room <= INT_MAX / 2 ? realloc(array, (size_t)wanted * size) : NULL;
    if (larger) *room = wanted;
    self->out_of_memory |= !larger;
    return larger;
}

int plan_step(call_plan *self, step begun) {
    if (self->step_count == self->step_room) {
        step *steps = enlarge(self, self->steps, &self->step_room, sizeof *steps);
        if (!steps) return 0;
        self->steps = steps;
    }
    if (!begun.early && !begun.needs_end) {
        begun.needs = self->last_phase;
        begun.needs_end = self->phase;
    }
    begun.first_port = self->port_count;
    self->steps[self->step_count] = begun;
    return ++self->step_count;
}

void plan_phase(call_plan *self) {
    if (self->step_count == self->phase) return;
    self->last_phase = self->phase;
    self->phase = self->step_count;
}

port plan_work(call_plan *self, size_t bytes) {
    port start = port_at(AREA_WORK, (self->work_bytes + 63) / 64 * 64);
    if (bytes) self->work_bytes = start.offset + bytes;
    return start;
}

/* Returns the step that the port now belongs to, or NULL. */
static step *add_port(call_plan *self, port added) {
    if (self->out_of_memory) return NULL;
    if (self->port_count == self->port_room) {
        port *ports = enlarge(self, self->ports, &self->port_room, sizeof *ports);
        if (!ports) return NULL;
        self->ports = ports;
    }
    self->ports[self->port_count++] = added;
    return &self->steps[self->step_count - 1];
}

void plan_source(call_plan *self, port from) {
    step *latest = add_port(self, from);
    assert(!latest || latest->sinks == 0);
    if (latest) latest->sources++;
}

void plan_sink(call_plan *self, port to) {
    if (to.area != AREA_NONE) {
        if (!self->out_of_memory) self->steps[self->step_count - 1].out = to;
        return;
    }
    step *latest = add_port(self, to);
    if (latest) latest->sinks++;
}

int plan_copy(call_plan *self, port from, port to, step begun) {
    int number = plan_step(self, begun);
    plan_source(self, from);
    plan_sink(self, to);
    return number;
}

void plan_runs(call_plan *self, port from, port to, size_t count, flow_runs runs) {
    step shift = step_of(count * runs.bytes, 1);
    shift.work = FLOW_SHIFT;
    shift.runs = runs;
    if (shift.count) plan_copy(self, from, to, shift);
}

static bool is_in_bounds(call_plan *self, const plan_bounds *bounds, port where, size_t count,
                         size_t size) {
    if (where.area == AREA_NONE)
        return where.lane < LANES && where.peer >= 0 && where.peer < bounds->ranks;
    size_t end, limits[AREAS] = {0, bounds->in_bytes, bounds->out_bytes, bounds->most_work_bytes};
    if (where.area >= AREAS || __builtin_mul_overflow(count, size, &end) ||
        __builtin_add_overflow(end, where.offset, &end) || (count && end > limits[where.area]))
        return false;
    if (where.area == AREA_WORK && end > self->work_bytes) self->work_bytes = end;
    return true;
}

static bool has_right_ports(const step *each, int ranks) {
    switch (each->work) {
    case FLOW_FOLD: return each->sources >= 1 && each->sources <= ranks;
    case FLOW_PACK: return each->sources == 0 && each->sinks == 1;
    case FLOW_MOVE: return each->sources == 0 && each->sinks == 0;
    default: return each->sources == 1 && each->in_size == each->out_size;
    }
}

/* The first run and the last. An offset below 0 wraps round, and is then out of bounds. */
static bool runs_are_in_bounds(call_plan *self, const plan_bounds *bounds, const step *each,
                               port where, ptrdiff_t gap) {
    size_t bytes = each->runs.bytes, last = (each->count / bytes - 1) * (size_t)gap;
    return each->count % bytes == 0 && is_in_bounds(self, bounds, where, bytes, 1) &&
           is_in_bounds(self, bounds, port_after(where, last), bytes, 1);
}

static bool is_sound(call_plan *self, const plan_bounds *bounds, int earlier) {
    const step *each = &self->steps[earlier];
    bool sound = has_right_ports(each, bounds->ranks) && each->trails >= 0 &&
                 each->trails <= earlier && each->needs >= 0 && each->needs <= each->needs_end &&
                 each->needs_end <= earlier;
    if (sound && each->runs.bytes)
        return runs_are_in_bounds(self, bounds, each, each->out, each->runs.out_gap) &&
               runs_are_in_bounds(self, bounds, each, self->ports[each->first_port],
                                  each->runs.in_gap);
    sound = sound && is_in_bounds(self, bounds, each->out, each->count, each->out_size) &&
            is_in_bounds(self, bounds, each->kept, each->count, each->out_size);
    for (int i = 0; i < each->sources + each->sinks; i++)
        sound &= is_in_bounds(self, bounds, self->ports[each->first_port + i], each->count,
                              each->in_size);
    return sound;
}

covey_status plan_check(call_plan *self, plan_bounds bounds) {
    if (self->out_of_memory) return error_no_memory();
    for (int i = 0; i < self->step_count; i++)
        if (!is_sound(self, &bounds, i))
            return covey_set_error(COVEY_ERR_SYSTEM, "step %d of its plan is out of bounds", i + 1);
    return COVEY_OK;
}
