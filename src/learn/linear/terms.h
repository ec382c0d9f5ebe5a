/* A model's interactions as a list of terms, with wildcards filled in and repeats dropped. */
#ifndef COVEY_LEARN_LINEAR_TERMS_H
#define COVEY_LEARN_LINEAR_TERMS_H

#include "learn/linear/buffer.h"

#include <covey/linear.h>

typedef struct term {
    uint8_t groups[COVEY_LINEAR_MAX_ORDER + 1]; /* ends with 0 */
    uint8_t sorted[COVEY_LINEAR_MAX_ORDER + 1];
    size_t position;
} term;

/* Fills `terms` with those that the `known` groups can form. Their order does not depend on which
 * other groups are known. */
covey_status list_terms(const covey_linear_features *features, const bool known[256],
                        buffer *terms);

#endif
