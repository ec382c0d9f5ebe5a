/* An example while it is being read, and its way into a batch. */
#ifndef COVEY_LEARN_LINEAR_DRAFT_H
#define COVEY_LEARN_LINEAR_DRAFT_H

#include "learn/linear/batch.h"
#include "learn/linear/class_names.h"
#include "learn/linear/columns.h"
#include "learn/linear/kernels.h"

#include <covey/linear.h>

/* The square of a larger value is no 32-bit float. */
#define MAX_VALUE 1e19F

/* From here on, a float rounds away more than a four-thousandth. */
#define LARGE_VALUE 4096.0F

enum { LEAST_DENSE = 8 }; /* consecutive hashes, to be stored as one */

typedef enum label_kind { ANY_LABELS, SIGNS, SIGNS_OR_BITS, CLASSES, COUNTS } label_kind;

typedef struct feature_columns {
    size_t capacity;
    buffer memory;
    uint32_t *hashes, *starts, *lengths;
    uint32_t *names; /* offsets into the draft's `names` */
    float *values;
    uint8_t *groups;
} feature_columns;

/* What shapes a batch, besides the model. */
typedef struct draft_rules {
    bool keep_names;
    bool keep_remainders;
    bool known_indices; /* drop the LIBSVM indices that have no slot of their own */
} draft_rules;

typedef struct draft {
    _Alignas(16) record head; /* a store across cache lines would stall the loads after it */
    const covey_linear_features *features;
    const linear_kernels *kernels;
    label_kind labels;
    const class_names *class_names;
    const model_columns *columns;
    bool keep_names, keep_remainders, known_indices, has_ngrams, keeps_runs;
    uint32_t last_place;

    const char *tag;
    feature_columns read, grouped;
    buffer names;
    buffer remainders; /* until draft_emit, with a feature's place in `read` for its hash */
} draft;

void draft_init(draft *self, const covey_linear *model, draft_rules rules);
void draft_free(draft *self);

/* Makes room for `count` features. What was there is lost. */
covey_status columns_reserve(feature_columns *self, size_t count);

/* For the feature at this place in `read`, whose value there may have lost digits of `exact`. */
covey_status draft_note_remainder(draft *self, uint32_t feature, double exact);

/* Sets the label to the class of this name. */
covey_status draft_name_label(draft *self, const char *name, size_t length);

/* Checks the label and the importance. These two fail with COVEY_ERR_DATA for a bad example. */
covey_status draft_check_head(const draft *self);

/* Adds the n-grams, and appends the example to the batch in `out`. */
covey_status draft_emit(draft *self, buffer *out);

#endif
