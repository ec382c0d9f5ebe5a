/* The experts' weights and the classes' biases, from evidence on rows that were held out. */
#ifndef COVEY_LEARN_DENSITY_BLEND_WEIGHTS_H
#define COVEY_LEARN_DENSITY_BLEND_WEIGHTS_H

#include "learn/density/blend/blend.h"
#include "learn/density/blend/folds.h"

/* An expert on trial. */
typedef struct candidate {
    uint32_t view, rung; /* the view is VIEW_KINDS for the additive one */
    double weight;
    strip *evidence; /* by tile, then by class; NULL once it is rejected */
} candidate;

typedef struct panel {
    const fold_set *folds;
    size_t classes, count;
    candidate candidates[MAX_EXPERTS + 1];
    const double *shares;
    double *biases;
    double loss; /* summed over the held rows */
} panel;

/* Goes on from the weights and biases that it has. No weight is below 0. */
covey_status panel_weigh(panel *self);

/* Shrinks them if there were rows enough to show more than chance, and they did not. */
void panel_doubt(panel *self);

#endif
