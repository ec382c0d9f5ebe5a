/* What one rank's groups have in common: pending work, failure and timing.
 *
 * Pending work lives in engines. Whichever call a rank waits in, all its engines advance, so work
 * begun on one group never stalls behind a wait on another. */
#ifndef COVEY_CORE_FAMILY_H
#define COVEY_CORE_FAMILY_H

#include "core/ledger.h"
#include "node/node.h"
#include <covey/embed.h>

typedef struct engine engine;
typedef struct inspection inspection;
typedef struct network network;
typedef struct trace_pool trace_pool;

/* None of these may wait, or run the user's handlers. */
typedef struct engine_class {
    bool (*advance)(engine *self);                    /* returns whether anything moved */
    void (*inspect)(engine *self, inspection *found); /* looks at the ranks that it waits for */
    void (*abandon)(engine *self, covey_status why);  /* fails what is pending, and rests */
    void (*close)(engine *self); /* if attached: its group is about to leave. This one may wait */
} engine_class;

struct engine {
    const engine_class *class;
    covey_group *group;
    engine *next, *next_attached;
    bool awake;
};

typedef struct family {
    node *node;
    engine *engines; /* those awake */
    covey_group *groups;
    covey_group *trace_group; /* the last of `groups`, or NULL: see trace.h */
    trace_pool *trace_pool;   /* in its place on threads */
    int references;           /* groups and requests */
    /* Set where posted fragments travel only during this rank's calls: whether some still wait. */
    bool (*has_unsent)(struct family *self);
    covey_idle_fn *idle;
    void *idle_context;
    network *network;                  /* NULL unless the family was made over MPI */
    double idle_seconds, poll_seconds; /* the longest sleeps that `idle` and the network allow */
    double longest_sleep;
    double next_inspection;
    double no_yields_until;
    atomic_bool *in_use; /* if not NULL, cleared when the last group is freed */
    ledger ledger;
} family;

/* Takes over the caller's reference to `owner`, also on failure. */
family *family_create(node *owner);
void family_release(family *self);

void family_set_idle(family *self, covey_idle_fn *idle, void *context, double seconds);
void family_set_poll(family *self, double seconds);

void engine_wake(engine *self);
void engine_rest(engine *self);

/* Advances every engine once. An engine may put itself to rest meanwhile, but no other. */
static inline bool family_advance(family *self) {
    bool moved = false;
    for (engine *each = self->engines, *next; each; each = next) {
        next = each->next;
        moved |= each->class->advance(each);
    }
    return moved;
}

/* Fails the job on every rank. Safe inside an engine: the failure is met at the next stall. */
void family_fail(family *self, covey_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For a failed family: abandons pending work, sets the thread's message and returns the status. */
SLOW_PATH covey_status family_failure(family *self);

static inline covey_status family_check(family *self) {
    return node_failed(self->node) ? family_failure(self) : COVEY_OK;
}

#endif
