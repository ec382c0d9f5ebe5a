/* L-BFGS's first guess at the inverse Hessian, which at first all outputs share.
 *
 * Where a few features make up nearly all of the data, it is exact among those and diagonal for the
 * rest. They are where data is collinear, as the values of a category are with the constant.
 *
 * Otherwise it takes the features to be uncorrelated about their means: a diagonal, and one term
 * for the means. Counts and categories are never negative, so without that term one direction has
 * far more curvature than the others, and L-BFGS needs several times the passes.
 *
 * A small softmax later gets the Hessian among all its classes, at the weights that it has reached.
 *
 * All calls but the last are collective, on this rank's slice of a vector. */
#ifndef COVEY_LEARN_LINEAR_PRECONDITIONER_H
#define COVEY_LEARN_LINEAR_PRECONDITIONER_H

#include "learn/linear/objective.h"

typedef struct preconditioner {
    const objective *problem;
    double *diagonal;    /* by feature; unused within the block */
    hessian_block block; /* its Hessian becomes the lower factor by Cholesky; the count may be 0 */
    double *joint;       /* once renewed, the factor for all outputs */
    double examples;
    double *pull; /* without a block, by feature: M is the diagonal less pull pull' */
    double *part; /* by output: the block's part of a vector, or its product with `pull` */
} preconditioner;

/* Just after objective_start, which gave `curvature`. Unless `changed` is NULL, this may instead
 * change the variables and set it. Then free this, and start again from objective_recount. */
covey_status preconditioner_make(preconditioner *self, objective *problem, const double *curvature,
                                 bool *changed);

/* Renews a softmax's, if the `passes` since the last time have cost more than that would. The
 * latest evaluation must be at the current weights. */
covey_status preconditioner_renew(preconditioner *self, objective *problem, int passes,
                                  bool *renewed);

/* v = scale * M v */
covey_status preconditioner_apply(const preconditioner *self, double scale, double *v);
void preconditioner_free(preconditioner *self);

#endif
