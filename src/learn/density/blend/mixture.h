/* One class's density in a view. Each component is a Student's t in the numbers, which with a
 * long `tail` is a Gaussian, times a table of shares for each feature with categories. */
#ifndef COVEY_LEARN_DENSITY_BLEND_MIXTURE_H
#define COVEY_LEARN_DENSITY_BLEND_MIXTURE_H

#include "learn/density/blend/view.h"

enum { MAX_COMPONENTS = 128 };

typedef struct mixture {
    size_t count;
    double tail;        /* the degrees of freedom */
    double *values;     /* of the components, one after another */
    double *precisions; /* of each, W^T W as a padded square; for rows with gaps */
} mixture;

/* Points into a mixture's values. */
typedef struct component {
    double *whitener; /* W, the inverse of the covariance's Cholesky factor, in padded rows */
    double *mean;
    double *log_shares; /* by cell; 0 for a missing value */
    double *log_weight, *log_det;
} component;

static inline size_t component_values(const view *in) {
    return in->dims * padded(in->dims) + padded(in->dims + in->cells + 2);
}

static inline component component_of(const view *in, const mixture *self, size_t index) {
    double *whitener = self->values + index * component_values(in);
    double *mean = whitener + in->dims * padded(in->dims), *rest = mean + in->dims + in->cells;
    return (component){whitener, mean, mean + in->dims, rest, rest + 1};
}

/* Frees what it held. */
covey_status mixture_alloc(const view *in, size_t count, double tail, mixture *self);
void mixture_free(mixture *self);

/* Sets the precisions, which rows with gaps need. */
covey_status mixture_expect_gaps(const view *in, mixture *self);

/* The log of a t density's constant factor. */
double log_t_constant(double tail, size_t dims);

/* The missing numbers of one row. */
typedef struct gaps {
    size_t count;
    uint8_t axes[MAX_DIMS];
} gaps;

/* Room for evaluating. */
typedef struct desk {
    tile tile;
    strip *centred;
    strip *shares; /* by component */
    gaps *gaps;    /* by row */
    double *factor;
} desk;

covey_status desk_alloc(pool *arrays, size_t features, desk *made);

/* The log densities of the desk's tile in the view's units, over the values that are not missing.
 * Leaves each component's share of each row on the desk. */
void mixture_evaluate(const view *in, const mixture *self, desk *at, double *log_densities);

/* Fills a row's gaps with a draw from one component, given its other numbers. `noise` has a normal
 * deviate for each gap. */
void mixture_fill(const view *in, const mixture *self, size_t index, const gaps *missing,
                  const double *noise, desk *at, double *row);

#endif
