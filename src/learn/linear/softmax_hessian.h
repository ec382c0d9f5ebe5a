/* The Hessian of a softmax near its optimum, among all classes and the block's features. There each
 * example confuses only a few classes, which the Hessian at 0 cannot know. */
#ifndef COVEY_LEARN_LINEAR_SOFTMAX_HESSIAN_H
#define COVEY_LEARN_LINEAR_SOFTMAX_HESSIAN_H

#include "learn/linear/objective.h"

/* About how many multiplications it takes, with its factorisation. */
double softmax_hessian_work(size_t features, size_t classes);

/* Collective. Estimates it from a sample, at the weights that were last evaluated, with what the
 * anchors add to the penalty. Its rows go by class and then by feature. `block` has every feature,
 * and in place of its Hessian the factor of that at 0. */
covey_status softmax_hessian(objective *problem, const hessian_block *block, double *hessian);

#endif
