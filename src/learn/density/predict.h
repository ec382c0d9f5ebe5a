/* Prediction in chunks of rows, which rank 0 supplies and all ranks share. */
#ifndef COVEY_LEARN_DENSITY_PREDICT_H
#define COVEY_LEARN_DENSITY_PREDICT_H

#include "learn/density/model.h"

typedef struct predictor {
    covey_group *group; /* NULL when working alone */
    const covey_density *model;
    size_t room;           /* rows in a chunk */
    double *rows, *values; /* as model_evaluate takes and gives them */
    size_t *counts;        /* by rank */
    covey_status status;   /* of this rank's own evaluations */
} predictor;

/* Collective. Calls `lead` on rank 0, while the others help with its predictor_evaluate. */
covey_status predictor_run(covey_group *group, const covey_density *model,
                           covey_status (*lead)(predictor *self, void *context), void *context);
covey_status predictor_evaluate(predictor *self, size_t count);

/* From one row of values. The class that model_choose gives has the highest. */
void class_probabilities(const covey_density *model, const double *values, double *probabilities);

#endif
