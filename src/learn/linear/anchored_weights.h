/* What the objective's anchors mean for its weights and their penalty. Nothing here is collective.
 */
#ifndef COVEY_LEARN_LINEAR_ANCHORED_WEIGHTS_H
#define COVEY_LEARN_LINEAR_ANCHORED_WEIGHTS_H

#include "learn/linear/objective.h"

/* After a change to the anchors, among slots in use. */
covey_status place_anchors(objective *self);

/* Takes the weights in `whole` to the new variables, or back. */
void convert_weights(objective *self, void (*convert)(const anchors *, double *));

/* The penalty falls on the model's weights, and the solver puts it on the variables in `whole`.
 * Returns the difference, and leaves its gradient in `member_work`, by output and member. */
double note_anchor_penalties(objective *self);

/* These add that difference's Hessian: to this rank's slice of the diagonal, or to a triangle over
 * the block's features. */
void add_penalty_diagonal(objective *self, double *curvature);
void add_penalty_block(objective *self, const hessian_block *block, double *triangle);

/* Once the model has the weights in `whole`. The members' terms nearly cancel, so a float is too
 * short for their weights. */
covey_status keep_remainders(const objective *self);

#endif
