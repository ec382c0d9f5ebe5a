/* Goes through a batch's examples with their interactions multiplied out. It works a few examples
 * ahead, so that their slots are in the CPU's cache when their turn comes. */
#ifndef COVEY_LEARN_LINEAR_WALK_H
#define COVEY_LEARN_LINEAR_WALK_H

#include "learn/linear/batch.h"
#include "learn/linear/model.h"

enum { WALK_RING = 4 };

typedef struct example {
    record *record;
    uint64_t number; /* within the shard, from 1 */
    feature_list features;
    buffer slots, values;
    buffer names; /* with `named`, a string for each feature */
} example;

typedef struct walker {
    const covey_linear *model;
    const linear_kernels *kernels;
    bool named, prefetching, drops_linear;
    uint32_t line; /* in its batch, of the example at which a walk failed */

    bool known[256];
    buffer terms, name_offsets;
    uint32_t starts[256], counts[256]; /* of each group in the example at hand */
    example ring[WALK_RING];
    const slot *table;
    const uint32_t *unfetched, *unfetched_end; /* slots of a coming example */
} walker;

typedef covey_status example_fn(const example *current, void *context);

void walker_init(walker *self, const covey_linear *model, bool named);
void walker_free(walker *self);

/* `table` has the model's shape, with 16 bytes to a slot. */
covey_status walk_batch(walker *self, batch *examples, const void *table, example_fn *visit,
                        void *context);

/* Ends a list that was changed by hand, as kernels.h asks. */
static inline void pad_features(const feature_list *list, const slot_map *map) {
    for (size_t i = list->count; i < round_to_lanes(list->count); i++) {
        list->slots[i] = map->mask + 1;
        list->values[i] = 0;
    }
}

/* One example out of turn, which lasts until the walker's next use. */
covey_status walk_record(walker *self, record *r, const example **expanded);

/* Asks for some of a coming example's slots. A visit calls this where it waits for its own
 * arithmetic, so that the two overlap; the walk asks for the rest. */
static inline void walk_prefetch(walker *self) {
    const uint32_t *slots = self->unfetched;
    if (slots >= self->unfetched_end) return;
#pragma GCC unroll 16
    for (size_t i = 0; i < MAX_LANES; i++)
        __builtin_prefetch((const void *)((uintptr_t)self->table + slots[i] * sizeof(slot)));
    self->unfetched += MAX_LANES;
}

/* Which examples are scored but never learned from. All zeros means none. */
typedef struct holdout {
    uint64_t period, after;
} holdout;

static inline bool is_held_out(holdout rule, uint64_t number) {
    return rule.after ? number > rule.after : rule.period && number % rule.period == 0;
}

/* The importance of an example that is learned from, with its class's weight. */
static inline float importance_of(const covey_linear_options *options,
                                  const covey_linear_spec *spec, const record *r) {
    for (size_t i = options->class_weight_count; i--;) {
        float label = (float)options->class_weights[i].label;
        if (spec->features.classes ? label == r->label
                                   : target_of(spec, label, 0) == target_of(spec, r->label, 0))
            return r->importance * (float)options->class_weights[i].factor;
    }
    return r->importance;
}

/* An output's score, in doubles and with all remainders, for a model that has any. */
double exact_score(const covey_linear *model, const model_state *state, const example *current,
                   size_t output);

#endif
