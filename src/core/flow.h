/* A flow streams elements from its sources, through a copy or a fold, to its sinks. Each source and
 * sink is local memory or a pipe. Every collective is a handful of flows that advance side by side,
 * a fragment at a time, so none needs memory that grows with the message.
 *
 * Flows that share a pipe use it in the order in which they were made. If all ranks make theirs in
 * one global order, the earliest unfinished one can always advance, so there is no deadlock. */
#ifndef COVEY_CORE_FLOW_H
#define COVEY_CORE_FLOW_H

#include "core/family.h"
#include "kernel/fold.h"
#include "node/mesh.h"

typedef struct flow_end {
    union {
        const char *memory;
        pipe_reader *reader;
        pipe_writer *writer;
    };
    char *room; /* of a sink, during a step */
    int peer;   /* -1 for memory */
    uint32_t turn;
} flow_end;

/* Stands in for memory that is not one run of elements. A flow with `pack` has no source and one
 * sink; a flow with `unpack` has one source and no sink. */
typedef struct flow_codec {
    void (*pack)(void *context, void *to, size_t first, size_t count);
    void (*unpack)(void *context, const void *from, size_t first, size_t count);
} flow_codec;

/* How far a flow may go beyond staging, when it sends one run of memory as it is. */
typedef enum flow_lending {
    LEND_NEVER,    /* the memory is overwritten as the flow advances */
    LEND_READABLE, /* the readers need an address: they fold, unpack or pass it on */
    LEND_ANY       /* the readers only copy it to memory */
} flow_lending;

typedef struct flow {
    size_t count, done; /* elements. A flow of none still sends one fragment */
    size_t in_size, out_size;
    flow_end *ends; /* sources, then sinks */
    int sources, sinks;
    char *out;               /* a sink in memory, or NULL */
    const char *kept;        /* if set, `out` is a copy of this, not of the source */
    const struct flow *gate; /* this flow never gets ahead of that one */
    fold fold;               /* `reducer` is NULL for a copy */
    const flow_codec *codec;
    void *context;
    flow_lending lending;
    bool only_waits; /* for its one source's next fragment, which it leaves in the pipe */
    bool admitted, started, lent, owed, finished;
    size_t step; /* elements at a time */
} flow;

/* The owner provides the two arrays, large enough for all flows between two calls of flows_clear.
 */
typedef struct flow_set {
    covey_group *group;
    flow *flows;
    flow_end *ends;
    int flow_count, end_count, unfinished;
    uint64_t stamp;      /* that fragments carry, and must carry */
    bool may_wait;       /* planning may wait briefly for a small message, and so need no flow */
    bool both_ways;      /* this rank sends and receives, so it has work while its peers write */
    bool detached;       /* the caller goes on with other work, so peers should not depend on it */
    size_t output_bytes; /* of the whole call on this rank */
} flow_set;

static inline void flows_clear(flow_set *set) {
    set->flow_count = set->end_count = set->unfinished = 0;
}

/* To make a flow: begin, add the sources, add the sinks, set any other field, submit. */
static inline flow *flow_begin(flow_set *set, size_t count, size_t element_size) {
    flow *made = &set->flows[set->flow_count];
    *made = (flow){.count = count,
                   .in_size = element_size,
                   .out_size = element_size,
                   .ends = &set->ends[set->end_count]};
    return made;
}

static inline void flow_from_memory(flow *self, const void *memory) {
    self->ends[self->sources++] = (flow_end){.memory = memory, .peer = -1};
}

static inline void flow_from_pipe(flow *self, pipe_reader *reader, int peer) {
    self->ends[self->sources++] =
        (flow_end){.reader = reader, .peer = peer, .turn = reader->turns.drawn++};
}

static inline void flow_to_pipe(flow *self, pipe_writer *writer, int peer) {
    self->ends[self->sources + self->sinks++] =
        (flow_end){.writer = writer, .peer = peer, .turn = writer->turns.drawn++};
}

/* Takes the first step at once. Returns the flow, for use as a gate, or NULL if that finished it.
 */
SLOW_PATH const flow *flow_submit(flow_set *set, flow *self);

/* One step of each flow. Returns whether any moved. */
bool flows_advance(flow_set *set);

/* Folds the group's `fold_inputs` into `out` or, if that is NULL, into scratch memory. Returns the
 * result's place; NULL if the family failed. */
const char *flows_fold(flow_set *set, const fold *how, int inputs, char *out, size_t count);

void flows_inspect(flow_set *set, inspection *found);

#endif
