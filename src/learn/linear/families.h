/* Features that occur together, each with nearly the same value every time, form a family: a date
 * and the constant, or a date's product with a category and that category. One of them anchors the
 * others. A small sample shows them, among any number of features. */
#ifndef COVEY_LEARN_LINEAR_FAMILIES_H
#define COVEY_LEARN_LINEAR_FAMILIES_H

#include "learn/linear/anchors.h"
#include "learn/linear/store.h"

/* What the choice of an anchor depends on: the penalty over the loss's summed curvature. */
typedef struct anchor_penalty {
    double weights, constant;
} anchor_penalty;

/* Collective; the lowest rank that has a `sample` decides. There `scratch` is a zeroed table of the
 * model's shape, and is left so. Beside a date, the constant's penalty becomes 0: the intercept has
 * to cancel the date's offset, so a penalty on it would hold the date's weight at 0. */
covey_status anchor_families(anchors *found, covey_group *group, const store *sample, walker *walk,
                             void *scratch, anchor_penalty *penalty);

#endif
