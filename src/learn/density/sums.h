/* Sums of the basis functions over a batch's rows. */
#ifndef COVEY_LEARN_DENSITY_SUMS_H
#define COVEY_LEARN_DENSITY_SUMS_H

#include "learn/density/supply.h"

/* Start from {0}. It keeps its layout from one batch to the next. */
typedef struct summer {
    layout layout;
    void *scratch;
    double *slots;
    /* Called every few hundred rows. */
    void (*pause)(void *context);
    void *context;
} summer;

/* Readies it for the model's points from id `first` on. */
covey_status summer_prepare(summer *self, const covey_density *model, size_t first);
void summer_free(summer *self);

/* Gives a sum for each of those points, over rows[order[i]]. */
void summer_sum(summer *self, const covey_density *model, shape kind, const double *rows,
                const uint32_t *order, size_t count, double *sums);

/* Lists a batch's rows class by class: class c's are order[starts[c]] up to order[starts[c + 1]].
 * The caller frees `*starts` with array_free, which frees `*order` too. */
covey_status batch_sort(const batch *rows, size_t classes, uint32_t **starts, uint32_t **order);

/* For each class, its count of rows and then its sums. */
covey_status summer_sum_classes(summer *self, const covey_density *model, const batch *rows,
                                double *out);

#endif
