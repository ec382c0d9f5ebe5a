#include "learn/density/blend/profile.h"

#include "learn/density/stretch.h"

#include <float.h>
#include <math.h>

enum { TESTED_ROWS = 2048 /* of each class */, KNOTS_PER_BIN = 2 };

#define TELLING_SCORE 4.0 /* standard deviations, which none of 256 features reaches by chance */

moments moments_of(const double *sorted, size_t count) {
    const double range = sorted[count - 1] - sorted[0];
    double mean = 0, variance = 0;
    for (size_t i = 0; i < count; i++) mean += (sorted[i] - sorted[0]) / range / (double)count;
    for (size_t i = 0; i < count; i++) {
        const double offset = (sorted[i] - sorted[0]) / range - mean;
        variance += offset * offset / (double)count;
    }
    return (moments){sorted[0] + mean * range, fmax(sqrt(variance) * range, DBL_MIN)};
}

typedef struct extent {
    double least, most;
    size_t count, step, wait; /* of the values; and between those that are taken */
} extent;

static void draw_values(const row_sample *sample, extent *extents, profile *all) {
    const size_t dims = sample->dims;
    const double *end = sample->rows + sample->count * dims;
    for (size_t k = 0; k < dims; k++) extents[k] = (extent){.least = INFINITY, .most = -INFINITY};
    for (const double *row = sample->rows; row < end; row += dims)
        for (size_t k = 0; k < dims; k++) {
            extents[k].least = row[k] < extents[k].least ? row[k] : extents[k].least;
            extents[k].most = row[k] > extents[k].most ? row[k] : extents[k].most;
            extents[k].count += !isnan(row[k]);
        }
    for (size_t k = 0; k < dims; k++) extents[k].step = divide_up(extents[k].count, PROFILE_VALUES);
    for (const double *row = sample->rows; row < end; row += dims)
        for (size_t k = 0; k < dims; k++)
            if (!isnan(row[k]) && !extents[k].wait--) {
                all[k].sorted[all[k].count++] = row[k];
                extents[k].wait = extents[k].step - 1;
            }
    for (size_t k = 0; k < dims; k++) {
        const double least = extents[k].least, most = extents[k].most;
        all[k].has_gaps = extents[k].count < sample->count;
        if (!(all[k].varies = least < most)) continue;
        sort_values(all[k].sorted, all[k].count);
        all[k].sorted[0] = least;
        all[k].sorted[all[k].count - 1] = most;
    }
}

/* A value that only one row has is not stored: its knot lies halfway to the next. */
static double knot_near(const profile *self, double value) {
    size_t i = 0;
    while (self->sorted[i] < value) i++;
    if (!i || i + 1 == self->count) return value;
    return value + (self->sorted[i + 1] - value) / 2;
}

/* At quantiles. A value that many rows share counts for no more than a step between knots, so that
 * the others still get theirs. */
static void place_knots(profile *self) {
    const double *sorted = self->sorted;
    double kept[PROFILE_VALUES] = {0};
    size_t count = self->count;
    for (size_t most = SIZE_MAX; most > 1 + count / (RULER_KNOTS - 1);) {
        most = 1 + count / (RULER_KNOTS - 1);
        count = 0;
        for (size_t i = 0; i < self->count; i++)
            if (i < most || sorted[i] != sorted[i - most]) kept[count++] = sorted[i];
    }
    ruler *own = &self->ruler;
    const size_t steps = smaller(RULER_KNOTS - 1, 1 + self->count / 3);
    for (size_t i = 0; count && i <= steps; i++) {
        const double at = knot_near(self, kept[i * (count - 1) / steps]);
        if (!own->knots || at > own->at[own->knots - 1]) own->at[own->knots++] = at;
    }
}

/* Pearson's test of classes against bins, as a normal score by Wilson and Hilferty's rule. `all`
 * has the bins' counts, and `own` is room for one class's. */
static double telling_score(const row_sample *sample, size_t k, const ruler *cut, const double *all,
                            double *own) {
    const size_t slots = ruler_slots(cut), step = cut->knots > 8 ? KNOTS_PER_BIN : 1;
    double total = 0, square = 0, bins = 0;
    for (size_t s = 0; s < slots; s++) total += all[s];
    const double *rows = sample->rows + k;
    for (size_t c = 0; c < sample->classes; rows += sample->strata[c++].count * sample->dims) {
        const size_t count = smaller(sample->strata[c].count, TESTED_ROWS);
        memset(own, 0, slots * sizeof *own);
        for (size_t i = 0; i < count; i++) own[ruler_measure(cut, rows[i * sample->dims]).slot]++;
        double found = 0, expected = 0;
        for (size_t s = 0; s < slots; s++) {
            found += own[s];
            expected += all[s] * (double)count / total;
            if (((s + 1) % step && s + 2 < slots) || expected == 0) continue;
            square += (found - expected) * (found - expected) / expected;
            bins += !c;
            found = expected = 0;
        }
    }
    const double freedom = (bins - 1) * (double)(sample->classes - 1), variance = 2 / (9 * freedom);
    return freedom > 0 ? (cbrt(square / freedom) - 1 + variance) / sqrt(variance) : 0;
}

static covey_status count_slots(const row_sample *sample, size_t k, pool *arrays, profile *self) {
    ruler *cut = &self->ruler;
    const size_t slots = ruler_slots(cut);
    POOL_ALLOC(arrays, self->shares, 2 * slots);
    double total = 0;
    const double *rows = sample->rows + k;
    for (size_t c = 0; c < sample->classes; rows += sample->strata[c++].count * sample->dims)
        for (size_t i = 0; i < smaller(sample->strata[c].count, TESTED_ROWS); i++, total++)
            self->shares[ruler_measure(cut, rows[i * sample->dims]).slot]++;
    self->telling =
        telling_score(sample, k, cut, self->shares, self->shares + slots) > TELLING_SCORE;
    for (uint32_t s = 0; s < slots; s++) {
        self->shares[s] = (self->shares[s] + 0.5) / (total + 0.5 * (double)slots);
        if (self->shares[s] > self->shares[cut->usual]) cut->usual = s;
    }
    if (cut->categories) cut->usual = NO_SLOT;
    return COVEY_OK;
}

covey_status profile_features(const row_sample *sample, const uint32_t *categories, pool *arrays,
                              profile *all) {
    extent *extents;
    POOL_ALLOC(arrays, extents, sample->dims);
    for (size_t k = 0; k < sample->dims; k++)
        POOL_ALLOC(arrays, all[k].sorted, smaller(sample->count, PROFILE_VALUES));
    draw_values(sample, extents, all);
    for (size_t k = 0, slot = 1; k < sample->dims; slot += ruler_slots(&all[k++].ruler)) {
        all[k].ruler = (ruler){.categories = categories[k], .first = (uint32_t)slot};
        if (!categories[k]) place_knots(&all[k]);
        COVEY_TRY(count_slots(sample, k, arrays, &all[k]));
    }
    return COVEY_OK;
}
