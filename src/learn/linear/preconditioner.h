/* L-BFGS's first guess at the inverse Hessian: exact among the most frequent slots, and diagonal
 * for the rest. Frequent features are where data is collinear, as the values of a category are with
 * the constant, and a diagonal alone takes hundreds of passes to settle those directions. All calls
 * but the last are collective, on this rank's slice of a vector. */
#ifndef COVEY_LEARN_LINEAR_PRECONDITIONER_H
#define COVEY_LEARN_LINEAR_PRECONDITIONER_H

#include "learn/linear/objective.h"

typedef struct preconditioner {
    const objective *problem;
    float *diagonal; /* unused within the block */
    size_t count, positions[MAX_BLOCK];
    double *factor;     /* Cholesky's, lower triangular, shared by all outputs */
    double *part;       /* the block's part of a vector, by output */
    double first_scale; /* under a diagonal, the steps of features that occur together add up */
} preconditioner;

/* Just after objective_start, which gave `curvature`. */
covey_status preconditioner_make(preconditioner *self, objective *problem, const double *curvature);

/* v = scale * M v */
covey_status preconditioner_apply(const preconditioner *self, double scale, double *v);
void preconditioner_free(preconditioner *self);

#endif
