/* A fit by the default method: rank 0 draws the sample, and a crew of ranks fits the blend. */
#ifndef COVEY_LEARN_DENSITY_BLENDING_H
#define COVEY_LEARN_DENSITY_BLENDING_H

#include "learn/density/supply.h"

/* For rank 0. Makes a model with the new sample, and says how many ranks should fit its blend:
 * none where the earlier one will still do. */
covey_status start_blending(supply *rows, const covey_density_rows *given,
                            const covey_density_options *options, const covey_density *earlier,
                            int ranks, covey_density **model, int *crew);

/* Collective, with the model on rank 0. */
covey_status finish_blending(covey_group *group, int crew, const covey_density_options *options,
                             covey_density *model, covey_density_result *result);

#endif
