#ifndef COVEY_LEARN_LINEAR_MODEL_H
#define COVEY_LEARN_LINEAR_MODEL_H

#include "learn/linear/class_names.h"
#include "learn/linear/columns.h"
#include "learn/linear/hash.h"
#include "learn/linear/kernels.h"

#include <covey/linear.h>
#include <math.h>

/* What training has found besides the weights. It is saved as it is. */
typedef struct model_state {
    float least_label, most_label; /* scores are clamped to these */
    /* Penalties not yet applied: a weight counts as contraction * (w moved `gravity` toward 0). */
    double contraction, gravity;
    double importance_seen;       /* from -1: plain SGD's clock is one ahead of it */
    uint32_t saw_zero, saw_other; /* the label 0; and the last class, or the label -1 */
} model_state;

/* The normalised update's sums, for one output. */
typedef struct normalizer {
    double norms, importance;
} normalizer;

/* See undo.h. */
typedef struct undo_log {
    bool kept;
    bool whole;           /* `slots` is all of the table, and there are no `firsts` */
    uint64_t *noted;      /* a bit for each of `firsts` */
    buffer firsts, slots; /* each feature's first slot, and what its slots held */
    buffer normalizers;
    model_state state;
} undo_log;

/* What a float has rounded off a weight. */
typedef struct weight_remainder {
    uint32_t slot;
    float rest;
} weight_remainder;

struct covey_linear {
    covey_linear_spec spec;
    slot_map map;
    size_t outputs, slot_count;
    slot *table; /* with spare slots after `slot_count` */
    slot *duals; /* see dual.h; NULL under gradient descent */
    normalizer *normalizers;
    model_state state;
    buffer remainders;   /* by rising slot, for weights that nearly cancel; see anchors.h */
    bool clamps_classes; /* a model of format version 1 picks its class among clamped scores */
    class_names class_names;
    model_columns columns;
    buffer names; /* see names.h */
    undo_log undo;
};

covey_status check_spec(const covey_linear_spec *spec);

/* Any run that has seen a label other than 0 leaves a range. */
static inline bool is_new(const covey_linear *model) {
    return model->state.least_label == 0 && model->state.most_label == 0;
}

static inline bool is_batch_method(const covey_linear_options *options) {
    return options->method == COVEY_LINEAR_LBFGS || options->method == COVEY_LINEAR_HYBRID;
}

/* Gives the model an empty table for these features. Its task, labels, class names and columns
 * stay. */
covey_status replace_table(covey_linear *model, const covey_linear_features *features);

/* The bits that tell an example's classes apart. */
uint32_t class_bits(uint32_t classes);

static inline uint32_t constant_hash_of(const covey_linear_features *features) {
    return features->last_constant ? UINT32_MAX : CONSTANT_HASH;
}

static inline uint32_t first_slot(const slot_map *map, uint32_t hash) {
    return hash << map->shift & map->mask;
}

/* The bits of a hash that choose its slots. */
uint32_t last_place_of(const covey_linear_features *features);

static inline float effective_weight(const model_state *state, float weight) {
    float excess = fabsf(weight) - (float)state->gravity;
    return excess <= 0 ? 0 : copysignf(excess, weight) * (float)state->contraction;
}

/* The effective weight, with its remainder. */
double exact_weight(const covey_linear *model, const model_state *state, size_t index);

/* Applies the pending penalties to every weight. */
void fold_penalties(covey_linear *model, model_state *state);

/* Class c of 1 to k has output c - 1, and class 0 of 0 to k - 1 has the last. Training thus needs
 * no foresight of which numbering a file has. This gives the output of the index-th class. */
static inline size_t output_of(const model_state *state, size_t outputs, size_t index) {
    return !state->saw_zero ? index : index ? index - 1 : outputs - 1;
}

/* Fails if the labels seen so far cannot be of one numbering. */
covey_status check_numbering(const model_state *state, uint32_t classes);

/* Checks a label against those before it. */
static inline covey_status note_label(model_state *state, const covey_linear_spec *spec,
                                      float label) {
    uint32_t classes = spec->features.classes;
    if (!classes && spec->task.loss != COVEY_LINEAR_LOGISTIC &&
        spec->task.loss != COVEY_LINEAR_HINGE)
        return COVEY_OK;
    state->saw_zero |= label == 0;
    state->saw_other |= label == (classes ? (float)classes : -1);
    return state->saw_zero && state->saw_other ? check_numbering(state, classes) : COVEY_OK;
}

/* What an output should predict for a label. */
static inline float target_of(const covey_linear_spec *spec, float label, size_t output) {
    if (spec->features.classes)
        return (label != 0 ? label : (float)spec->features.classes) == (float)(output + 1) ? 1 : -1;
    bool signs = spec->task.loss == COVEY_LINEAR_LOGISTIC || spec->task.loss == COVEY_LINEAR_HINGE;
    return label - (float)(signs & (label == 0));
}

static inline void widen_range(model_state *state, float target) {
    state->least_label = target < state->least_label ? target : state->least_label;
    state->most_label = target > state->most_label ? target : state->most_label;
}

covey_status values_too_large(void);

/* Adding 1 to an exponent of all ones carries into the sign's place. A mark is far too small to. */
static inline bool slots_are_finite(const slot *slots, size_t count) {
    uint32_t carries[4] = {0}, fields[4];
    for (const slot *s = slots; s < slots + count; s++) {
        memcpy(fields, s, sizeof fields);
        for (size_t i = 0; i < 4; i++) carries[i] |= (fields[i] & 0x7f800000U) + 0x00800000U;
    }
    return !((carries[0] | carries[1] | carries[2] | carries[3]) >> 31);
}

bool normalizers_are_finite(const covey_linear *model);

/* Fails if a weight or its state has overflowed. */
covey_status check_finite(const covey_linear *model);

/* `to` has the spec of `from`. Its names and remainders are left alone. */
void copy_model(covey_linear *to, const covey_linear *from);

/* Before a table is first written. That of a rank that only parses takes no memory. */
covey_status claim_table(covey_linear *model);

#endif
