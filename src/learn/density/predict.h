/* Prediction in chunks of rows, which rank 0 supplies and all ranks share. */
#ifndef COVEY_LEARN_DENSITY_PREDICT_H
#define COVEY_LEARN_DENSITY_PREDICT_H

#include "learn/density/model.h"

/* Rank 0's part. It fills a chunk before it takes the last one's values, so chunks alternate
 * between two slots. */
typedef struct chunk_source {
    covey_status (*begin)(void *context, size_t room);
    /* Up to `room` rows, in the features' units; none at the end. */
    covey_status (*fill)(void *context, int slot, double *rows, size_t *count);
    void (*take)(void *context, int slot, const double *values, size_t count);
    void *context;
    bool densities; /* whether they are wanted */
    double seconds; /* set to the time spent in none of these */
} chunk_source;

/* Collective, unless the group is NULL. */
covey_status predict_chunks(covey_group *group, const covey_density *model, chunk_source *source);

/* From one row of values. The class that model_choose gives has the highest. */
void class_probabilities(const covey_density *model, const double *values, double *probabilities);

#endif
