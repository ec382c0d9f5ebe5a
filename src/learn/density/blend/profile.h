/* What the sample shows of each feature alone. */
#ifndef COVEY_LEARN_DENSITY_BLEND_PROFILE_H
#define COVEY_LEARN_DENSITY_BLEND_PROFILE_H

#include "learn/density/blend/kernels.h"
#include "learn/density/blend/sample.h"

enum { PROFILE_VALUES = 512, RULER_KNOTS = 17 };

#define NO_SLOT UINT32_MAX

/* Cuts a feature into slots: one for each knot or category, and a last for missing values. */
typedef struct ruler {
    uint32_t categories; /* 0 for a number */
    uint32_t knots;      /* 0 for categories */
    uint32_t first;      /* slot, in a table of all features */
    uint32_t usual; /* a slot, from `first`, that a table leaves at 0 so that rows can skip it */
    double at[RULER_KNOTS];
} ruler;

static inline size_t ruler_slots(const ruler *self) { return self->categories + self->knots + 1; }

/* A category's number; or `categories` for a missing value, or one that came after the fit. */
static inline uint32_t category_of(double value, uint32_t categories) {
    return value >= 0 && value < categories ? (uint32_t)value : categories;
}

/* The slot is counted from `first`. Beyond the knots, a value counts as the last. */
static inline table_entry ruler_measure(const ruler *self, double value) {
    const size_t knots = self->knots;
    if (!knots) return (table_entry){category_of(value, self->categories), 0};
    if (value <= self->at[0]) return (table_entry){0, 0};
    if (!(value < self->at[knots - 1])) return (table_entry){self->knots - (value == value), 0};
    size_t low = 0;
    for (size_t left = knots - 1; left > 1; left -= left / 2)
        low += (size_t)(value >= self->at[low + left / 2]) * (left / 2);
    return (table_entry){(uint32_t)low,
                         (float)((value - self->at[low]) / (self->at[low + 1] - self->at[low]))};
}

typedef struct profile {
    ruler ruler;
    bool varies; /* otherwise the blend does not use its values */
    bool has_gaps;
    bool telling; /* the classes differ in it by more than chance */
    size_t count; /* of a number's values, which include the least and the most: */
    double *sorted;
    double *shares; /* of the rows, by slot; none is 0 */
} profile;

/* `categories` has each feature's count, or 0 for a number, whose range must be finite. */
covey_status profile_features(const row_sample *sample, const uint32_t *categories, pool *arrays,
                              profile *all);

typedef struct moments {
    double mean, deviation;
} moments;

/* Of values that are not all equal, whatever their size. */
moments moments_of(const double *sorted, size_t count);

#endif
