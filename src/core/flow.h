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
    char *room; /* of a sink or a wire, while a fragment moves */
    int peer;   /* -1 for memory */
    uint32_t turn;
    bool wired;
    bool lends; /* a wired sink that sends from the flow's own memory */
} flow_end;

/* Stands in for memory that is not one run of elements, or does not exist yet. Each function gets
 * the set's context and the flow's part. */
typedef struct flow_codec {
    void (*pack)(void *context, int part, void *to, size_t first, size_t count);
    void (*unpack)(void *context, int part, const void *from, size_t first, size_t count);
    void (*move)(void *context, int part);
    char *(*allocate)(void *context, size_t bytes); /* NULL once it has failed the family */
} flow_codec;

typedef enum flow_work {
    FLOW_COPY,
    FLOW_FOLD,
    FLOW_SHIFT,   /* a copy within memory that may overlap */
    FLOW_PACK,    /* from the codec to one sink */
    FLOW_UNPACK,  /* from one source to the codec */
    FLOW_MOVE,    /* from the codec to the codec */
    FLOW_UNSIZED, /* a copy of as many bytes as the source sends, to the codec's new memory */
} flow_work;

/* A shift may move runs of bytes that lie apart, and then must not overlap. */
typedef struct flow_runs {
    size_t bytes;              /* of each; 0 if all is one run */
    ptrdiff_t in_gap, out_gap; /* from the start of one to that of the next */
} flow_runs;

void flow_shift(char *out, const char *in, size_t bytes, const flow_runs *runs);

/* How far a flow may go beyond staging, when it sends one run of memory as it is. */
typedef enum flow_lending {
    LEND_NEVER,    /* the memory is overwritten as the flow advances */
    LEND_READABLE, /* the readers need an address: they fold, unpack or pass it on */
    LEND_ANY       /* the readers only copy it to memory */
} flow_lending;

typedef struct flow {
    size_t count, done; /* elements. A flow of none still sends one fragment */
    size_t released;    /* those done that no wire still reads */
    size_t wired_bytes; /* that the transport is done with, over all sinks */
    size_t in_size, out_size;
    flow_end *ends; /* sources, then sinks */
    int sources, sinks;
    char *out;                            /* a sink in memory, or NULL */
    const char *kept;                     /* if set, `out` is a copy of this, not of the source */
    const struct flow *gate;              /* this flow never gets ahead of that one */
    const struct flow *needs, *needs_end; /* and begins only when these have finished */
    flow_work work;
    fold fold;
    int part;
    flow_lending lending;
    bool admitted, started, lent, owed, wired, finished;
    size_t stride; /* elements at a time */
    flow_runs runs;
} flow;

/* The owner provides the flows and their ends, and fills them in. */
typedef struct flow_set {
    covey_group *group;
    flow *first, *end; /* all before `first` have finished */
    uint64_t call;     /* its number, if the flows are a collective's */
    uint64_t stamp;    /* that fragments carry, and must carry */
    const flow_codec *codec;
    void *context;
    bool both_ways;      /* this rank sends and receives, so it has work while its peers write */
    bool detached;       /* the caller goes on with other work, so peers should not depend on it */
    bool may_be_dropped; /* with their memory, even if the family has not failed */
    size_t output_bytes; /* of the whole call on this rank */
} flow_set;

static inline flow_end *sinks_of(const flow *self) { return self->ends + self->sources; }

/* How many elements its gate lets it have done. */
static inline size_t flow_limit(const flow *self) {
    bool is_held = self->gate && !self->gate->finished && self->gate->released < self->count;
    return is_held ? self->gate->released : self->count;
}

/* To make a flow: set its fields, with `ends` pointing at room for them; add the sources; add the
 * sinks. It is then the set's to submit. */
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

/* Adds the flow at `end` to the set, and moves its first fragment. */
void flow_submit(flow_set *set);

static inline bool flows_are_finished(const flow_set *set) { return set->first == set->end; }

/* One fragment of each flow. Returns whether any moved. */
bool flows_advance(flow_set *set);

/* Folds the group's `fold_inputs` into `out` or, if that is NULL, into scratch memory. Returns the
 * result's place; NULL if the family failed. */
const char *flow_fold_inputs(covey_group *group, const fold *how, int inputs, char *out,
                             size_t count);

/* Call inspect_work first. `is_last` says that nothing else of this rank waits for these flows, or
 * for their pipes. */
void flows_inspect(const flow_set *set, bool is_last, inspection *found);

#endif
