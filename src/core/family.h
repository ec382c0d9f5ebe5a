/* What one rank's groups have in common: pending work, failure and the account of time.
 *
 * Pending work lives in engines. Whichever call a rank waits in, all its engines advance, so work
 * begun on one group never stalls behind a wait on another. */
#ifndef COVEY_CORE_FAMILY_H
#define COVEY_CORE_FAMILY_H

#include "core/ledger.h"
#include "node/epoch.h"
#include <covey/embed.h>

typedef struct engine engine;
typedef struct family family;
typedef struct inspection inspection;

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

/* What a later layer keeps for a family. Parts end, latest first, once the program has freed its
 * last group. They may wait, and fail the family. */
typedef struct family_part {
    void (*end)(struct family_part *self, family *owner);
    struct family_part *next;
} family_part;

struct family {
    epoch epoch;
    node *node;
    engine *engines;     /* those awake */
    covey_group *groups; /* those not yet freed, latest first */
    covey_group *first;  /* its memory lasts until the parts have ended */
    int program_groups;  /* of `groups`, those that no part has taken for itself */
    int references;      /* groups and requests */
    family_part *parts;
    const struct other_hosts *other_hosts; /* NULL if the family lies on one host */
    struct network *network;               /* NULL unless the family has a transport */
    /* Takes in what stuck senders of tagged messages have. Returns whether anything moved. */
    bool (*relieve)(covey_group *group);
    covey_idle_fn *idle;
    void *idle_context;
    double idle_seconds, poll_seconds; /* the longest sleeps that `idle` and the network allow */
    double longest_sleep;
    double next_inspection;
    uint64_t last_glance; /* in ticks: when a busy rank last read the clock */
    double no_yields_until;
    struct deadlock_search *search; /* made at the first long wait */
    atomic_bool *in_use;            /* if not NULL, cleared when the last group is freed */
    ledger ledger;
};

/* Takes over the caller's reference to the epoch's node, also on failure, which gives NULL. */
family *family_create(epoch born, bool (*relieve)(covey_group *));
void family_release(family *self);

void family_add_part(family *self, family_part *part);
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

/* Whether a call may wait briefly without advancing other work. */
static inline bool family_is_idle(const family *self) {
    return !self->engines || (self->other_hosts && !self->engines->next);
}

static inline bool family_has_failed(const family *self) { return epoch_failed(self->epoch); }

/* Fails the job on every rank. Safe inside an engine: the failure is met at the next stall. */
void family_fail(family *self, covey_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For a failed family: abandons pending work, sets the thread's message and returns the status. */
SLOW_PATH covey_status family_failure(family *self);

static inline covey_status family_check(family *self) {
    return family_has_failed(self) ? family_failure(self) : COVEY_OK;
}

#endif
