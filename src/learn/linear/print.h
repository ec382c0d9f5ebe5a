/* An example's predictions, and vw's ways of writing them. */
#ifndef COVEY_LEARN_LINEAR_PRINT_H
#define COVEY_LEARN_LINEAR_PRINT_H

#include "learn/linear/walk.h"

#include <locale.h>

typedef struct outcome {
    const covey_linear_spec *spec;
    const model_state *state;
    const class_names *class_names;
    const float *scores, *raw_scores; /* by output */
    const float *class_scores;        /* whichever of those a class is picked by */
} outcome;

/* The class, the sign, or the score through its link. */
float prediction_of(const outcome *result);
double log_loss_of(const outcome *result, float label);

/* Makes this thread print numbers with a point. Returns what to give to uselocale afterwards. */
locale_t use_plain_numbers(void);

/* After each batch, so that a reader need not wait for more input. Fails once a stream has, so that
 * a full disk ends a long run. A reader that has left a pipe is no failure, since the model may
 * still be wanted. */
covey_status flush_printing(const covey_linear_options *options);

void print_example(const covey_linear_options *options, const outcome *result, const record *r);

/* `table` starts at the output's first slot. */
covey_status print_audit(FILE *out, const example *current, const slot *table, size_t output,
                         const model_state *state, float score, bool with_squares);

#endif
