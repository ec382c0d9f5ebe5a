/* Choosing the points that each class's grid gains and loses. */
#ifndef COVEY_LEARN_DENSITY_REFINE_H
#define COVEY_LEARN_DENSITY_REFINE_H

#include "learn/density/sums.h"

/* For the data-based score. Gives, laid out as summer_sum_classes does, how many rows in each
 * point's closed box have a high density both in the class and in another, once per other. */
covey_status count_overlaps(summer *sums, const covey_density *model, const batch *rows,
                            double *out);

/* Takes one step on a prepared model, which it leaves to be prepared again. New points have
 * coefficients of 0, and their sums are left unset. `overlaps` is for the data-based score. */
covey_status refine_step(covey_density *model, const covey_density_refinement *how,
                         const double *overlaps, bool *changed);

/* Sets a class's sums from id `first` on, as if its rows so far had had exactly the density of
 * `from`; to 0 if that is NULL. So a point that missed rows does not disturb the others. */
covey_status impute_sums(const covey_density *model, const density_class *from, size_t first,
                         double *sums);

#endif
