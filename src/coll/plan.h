/* A plan is what one rank does in a collective call, as data: a list of steps that name ranks and
 * offsets, and no address. Making one runs nothing, so a plan can be kept, replayed and checked.
 *
 * A step streams elements from its sources, through a copy or a fold, to its sinks. Steps advance
 * side by side, except that those which share a pipe use it in their order in the list. A call that
 * would need much working memory has several windows, each with a plan that begins when the last
 * has finished. */
#ifndef COVEY_COLL_PLAN_H
#define COVEY_COLL_PLAN_H

#include "core/flow.h"

typedef enum area { AREA_NONE, AREA_IN, AREA_OUT, AREA_WORK, AREAS } area;

/* Memory, or else the pipe from or to a peer. All zero is no port. */
typedef struct port {
    uint8_t area, lane;
    int peer;
    size_t offset;
    void *pipe; /* for whoever runs the plan to fill in */
} port;

static inline port port_at(area which, size_t offset) {
    return (port){.area = which, .offset = offset};
}

static inline port port_of(lane which, int peer) { return (port){.lane = which, .peer = peer}; }

static inline port port_after(port memory, size_t bytes) {
    return port_at(memory.area, memory.offset + bytes);
}

/* Steps are numbered from 1, so that 0 is none. */
typedef struct step {
    flow_work work;
    size_t count; /* elements. A step of none still sends one fragment */
    size_t in_size, out_size;
    port out;  /* a sink in memory */
    port kept; /* if set, `out` is a copy of this, not of the source; or what a codec reads */
    bool partial_in, partial_out; /* as in a fold */
    int divisor;
    flow_lending lending;
    int trails;           /* it never gets ahead of that step */
    int needs, needs_end; /* it begins when the steps after `needs`, up to `needs_end`, are over */
    bool early;           /* it does not wait for the last phase */
    int part;             /* for a codec */

    int first_port, sources, sinks; /* set by the functions below */
    int shortcut;                   /* for whoever runs the plan to fill in */
    size_t bytes;                   /* likewise */
    const port *ports;              /* likewise */
    flow_runs runs;                 /* of a shift */
} step;

/* Starts as all zero. */
typedef struct call_plan {
    step *steps;
    port *ports; /* each step's sources, then its sinks that are pipes */
    int step_count, port_count, step_room, port_room;
    int last_phase, phase; /* the steps before each */
    size_t work_bytes;     /* complete after plan_check */
    bool more;             /* another window follows */
    bool out_of_memory;
} call_plan;

void plan_clear(call_plan *self);
void plan_destroy(call_plan *self);

/* To add a step: begin it, add its sources, add its sinks. Returns its number. */
int plan_step(call_plan *self, step begun);
void plan_source(call_plan *self, port from);
void plan_sink(call_plan *self, port to);

/* The steps that follow begin when those of the phase so far are over, unless they are early or
 * name their own needs. Phases cannot deadlock if both ends of each message are in the same one. */
void plan_phase(call_plan *self);

/* Working memory that no earlier step uses, if all get theirs here. */
port plan_work(call_plan *self, size_t bytes);

/* A step that copies from one port to another. */
int plan_copy(call_plan *self, port from, port to, step begun);

/* A step that copies that many runs from memory to memory, unless they are empty. */
void plan_runs(call_plan *self, port from, port to, size_t count, flow_runs runs);

static inline step step_of(size_t count, size_t element_size) {
    return (step){.count = count, .in_size = element_size, .out_size = element_size};
}

/* The same step, to begin when that one alone is over; at once if that is 0. */
static inline step step_after(step begun, int needed) {
    begun.needs = needed - (needed > 0);
    begun.needs_end = needed;
    begun.early = true;
    return begun;
}

typedef struct plan_bounds {
    int ranks;
    size_t in_bytes, out_bytes, most_work_bytes;
} plan_bounds;

/* Checks that a finished plan stays within the call's buffers, ranks and steps. */
covey_status plan_check(call_plan *self, plan_bounds bounds);

#endif
