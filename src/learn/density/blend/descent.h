/* Minimises a smooth function by L-BFGS. */
#ifndef COVEY_LEARN_DENSITY_BLEND_DESCENT_H
#define COVEY_LEARN_DENSITY_BLEND_DESCENT_H

#include <covey/status.h>
#include <stddef.h>

typedef struct descent {
    double (*function)(void *context, const double *x, double *gradient);
    void *context;
    size_t count;
    const double *curvatures; /* a guess at the Hessian's diagonal */
    int steps;                /* at most */
    double tolerance;         /* it stops when a step gains less than this share of the value */
} descent;

covey_status descend(const descent *how, double *x);

#endif
