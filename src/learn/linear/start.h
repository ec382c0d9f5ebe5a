/* What a model holds before its first example. */
#ifndef COVEY_LEARN_LINEAR_START_H
#define COVEY_LEARN_LINEAR_START_H

#include "learn/linear/model.h"

static inline bool has_start(const covey_linear_options *options) {
    const covey_linear_start *start = &options->start;
    return start->weight != 0 || start->constant != 0 || start->spread || start->examples != 0;
}

/* Does nothing to a model that has learned online. */
void apply_start(covey_linear *model, const covey_linear_start *start);

#endif
