/* The blend's one expert that is no density: each class's log odds are a sum of one function of
 * each feature. For a number, that is a trend plus hierarchical hats on its quantiles, which makes
 * the whole a sparse grid's axes. Finer hats are held closer to 0. */
#ifndef COVEY_LEARN_DENSITY_BLEND_ADDITIVE_H
#define COVEY_LEARN_DENSITY_BLEND_ADDITIVE_H

#include "learn/density/blend/profile.h"

/* The slots of all features; and the values in a table of them, which has a spare slot at its end.
 */
size_t additive_slots(const ruler *rulers, size_t features);
size_t additive_table_values(const ruler *rulers, size_t features, size_t classes);

/* Lists the entries of `count` rows. There must be room for one entry per value. */
void additive_measure(const ruler *rulers, size_t features, const double *rows, size_t count,
                      const entry_rows *made);

/* A coefficient adds so much of itself to a slot. */
typedef struct term {
    uint32_t coefficient, slot;
    double factor;
} term;

/* What the folds share. */
typedef struct additive_basis {
    size_t classes, coefficients, term_count, table_values;
    term *terms;
    double *variances; /* of each coefficient's function over the rows */
    entry_rows rows;   /* the sample's */
    uint32_t *truths;
    double *table, *slopes;
    strip *scores;
} additive_basis;

covey_status additive_prepare(const row_sample *sample, const profile *profiles,
                              const ruler *rulers, pool *arrays, additive_basis *made);

/* Improves `x`, which has a value for each coefficient and class, on the sample's rows `which`. */
covey_status additive_fit(additive_basis *basis, const uint32_t *which, size_t count,
                          double penalty, double *x);

/* Sets the basis's table. */
void additive_tabulate(additive_basis *basis, const double *x);

#endif
