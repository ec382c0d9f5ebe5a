/* Cross-validation of one lambda. */
#ifndef COVEY_LEARN_DENSITY_VALIDATE_H
#define COVEY_LEARN_DENSITY_VALIDATE_H

#include "learn/density/sums.h"

typedef struct validation {
    double lambda;
    size_t folds;
    covey_density_loss loss;
    bool sample_only; /* the model's sums do not hold each row of the sample once */
} validation;

/* Each fold of the sample is held out in turn, by taking its sums from the model's. */
covey_status cross_validate(const covey_density *model, const batch *sample, const validation *how,
                            double *loss);

#endif
