/* Anchors for large features that are nearly a combination of others: the end of a trip and its
 * start, or a date that is 0 where it is missing and the column that says so. The Hessian among the
 * most frequent features shows them. */
#ifndef COVEY_LEARN_LINEAR_DEPENDENTS_H
#define COVEY_LEARN_LINEAR_DEPENDENTS_H

#include "learn/linear/objective.h"

/* Collective. `large` tells, by the block's features, which may be anchored. The block is as
 * objective_block left it. If *changed, so are the variables, and the census is out of date. */
covey_status anchor_dependents(objective *problem, const hessian_block *block, const bool *large,
                               bool *changed);

#endif
