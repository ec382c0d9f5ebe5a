/* The mean and covariance of one or two rows are those rows. So a class that has no more is fitted
 * with noise in its numbers, seeded by the whole sample, which a model's reader does not have. */
#ifndef COVEY_LEARN_DENSITY_BLEND_BLUR_H
#define COVEY_LEARN_DENSITY_BLEND_BLUR_H

#include "learn/density/blend/sample.h"

/* `made` is a view of the sample, with rows of its own if it needs them. */
covey_status blur_lone_rows(const row_sample *sample, const bool *categorical, row_sample *made);

#endif
