#ifndef COVEY_LEARN_LINEAR_LBFGS_H
#define COVEY_LEARN_LINEAR_LBFGS_H

#include "learn/linear/objective.h"

/* Collective. Minimises the loss plus l2 / 2 |w|^2 from the model's weights, and sets the result's
 * objective, passes, best_pass, converged and slots_exchanged. */
covey_status lbfgs_minimise(objective *problem, covey_linear_result *result);

/* About what a host's vectors take if every slot is used; for planning. */
size_t lbfgs_most_bytes(const covey_linear *model, const covey_linear_options *options,
                        size_t host_ranks);

#endif
