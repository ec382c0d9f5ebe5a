/* Ever richer mixtures of the classes in one view, on one set of training rows.
 *
 * On the first rung the classes share a covariance, and on the second each has its own. Each
 * further rung cuts the components in two and fits them by expectation and maximisation. */
#ifndef COVEY_LEARN_DENSITY_BLEND_LADDER_H
#define COVEY_LEARN_DENSITY_BLEND_LADDER_H

#include "learn/density/blend/cloud.h"

enum { RUNG_SHARED, RUNG_SINGLE, RUNGS = 9 };

_Static_assert(MAX_COMPONENTS == 1 << (RUNGS - 2), "each rung doubles the components");

/* Set the first three, and zero the rest. */
typedef struct ladder {
    const view *view;
    size_t classes;
    desk *desk;
    cloud *clouds;     /* by class */
    mixture *mixtures; /* by rung, then by class */
    double *shared;    /* the covariance within the classes */
    pool arrays;
} ladder;

static inline mixture *ladder_at(const ladder *self, size_t rung, size_t c) {
    return &self->mixtures[rung * self->classes + c];
}

/* Fits the first rung. Class c's rows are which[starts[c]] up to which[starts[c + 1]]. */
covey_status ladder_start(ladder *self, const row_sample *sample, const uint32_t *which,
                          const uint32_t *starts);

/* Fits one class's next rung. */
covey_status ladder_climb(ladder *self, size_t rung, size_t c);

/* Fits a rung above the first from another ladder's mixture, which had most of these rows. */
covey_status ladder_adopt(ladder *self, size_t rung, size_t c, const mixture *from);

/* For a class that another rank goes on with. */
void ladder_drop(ladder *self, size_t c);
void ladder_free(ladder *self);

#endif
