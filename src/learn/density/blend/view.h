/* A view is a choice of features and of their scales, in which mixtures are fitted. */
#ifndef COVEY_LEARN_DENSITY_BLEND_VIEW_H
#define COVEY_LEARN_DENSITY_BLEND_VIEW_H

#include "learn/density/blend/profile.h"
#include "learn/density/points.h"

typedef enum view_kind {
    VIEW_PLAIN,   /* standardised */
    VIEW_BENT,    /* with skew and long tails drawn in */
    VIEW_TELLING, /* likewise, but only the features in which the classes differ */
    VIEW_KINDS
} view_kind;

/* A number x becomes u = (x - centre) / scale, and with a deviation (asinh u - mean) / deviation.
 */
typedef struct axis {
    uint32_t feature, categories;
    double centre, scale, mean, deviation;
} axis;

typedef struct view {
    size_t dims, width; /* of the axes, the first `dims` are numbers, and the rest categories */
    size_t cells;       /* for each category, and for each such feature's missing values */
    axis axes[MAX_DIMS];

    /* For fitting only. */
    double floors[MAX_DIMS];        /* the least variance, from the steps in which a number comes */
    const double *shares[MAX_DIMS]; /* of the categories */
} view;

/* False if it would add nothing to the kinds before it. */
bool view_choose(view_kind kind, const profile *profiles, size_t features, view *made);

/* Up to TILE rows in a view. */
typedef struct tile {
    size_t count;
    strip *values;    /* by axis: a number or NaN, or the number of a cell */
    strip log_slopes; /* from the features' units to the view's */
    bool has_gaps;
} tile;

/* Takes rows[which[i]], which have `features` values. Spare places repeat the last row. */
void view_rows(const view *self, const double *rows, size_t features, const uint32_t *which,
               size_t count, tile *made);

#endif
