/* The state of one blend's fit.
 *
 * Every rank of the crew has the sample and takes the same decisions. A piece of work, such as one
 * class of one fold's ladder, is done whole by its owner. The ranks then add up scores of which
 * each is 0 on all but one, so the blend has the same bits on any number of them. */
#ifndef COVEY_LEARN_DENSITY_BLEND_TRIAL_H
#define COVEY_LEARN_DENSITY_BLEND_TRIAL_H

#include "learn/density/blend/weights.h"

/* The ladders of one view. */
typedef struct ascent {
    bool goes_on;
    int misses;      /* rungs on which the held rows' density did not rise */
    double best_fit; /* their summed log density */
    ladder *ladders; /* by fold, and then the one on all rows */
    int *owners;     /* by fold, then by class */
} ascent;

typedef struct trial {
    covey_group *crew;
    const covey_density_options *options;
    row_sample sample;
    profile *profiles;
    fold_set folds;
    blend *blend;
    panel panel;
    desk desk;
    ascent ascents[VIEW_KINDS];
    candidate densest;
    double *densest_logs, *logs; /* of each held row, in its own class */
    pool arrays;
} trial;

/* Collective. Makes `scores`, by tile of held rows and class, the sum of all ranks'. */
covey_status trial_pool_scores(trial *self, covey_status status, strip *scores);

/* Tells the caller of a step, and lets it end the fit. */
covey_status trial_report(const trial *self, int step, size_t part, size_t parts);

/* Adds a candidate, with room for its scores. */
covey_status trial_nominate(trial *self, size_t kind, size_t rung, strip **scores);

/* Collective. Each adds its candidates to the panel. */
covey_status try_additive(trial *self, covey_density_result *result);
covey_status try_mixtures(trial *self);

/* Collective. Fits the blend's experts on all rows, and brings them to rank 0. */
covey_status finish_mixtures(trial *self);

#endif
