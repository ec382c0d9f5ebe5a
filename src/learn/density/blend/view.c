#include "learn/density/blend/view.h"

#include "learn/density/stretch.h"

#include <float.h>
#include <math.h>

enum { TRIAL_VALUES = 4 * TILE };

#define FARTHEST 1e50 /* from the centre; its square must not overflow */
#define LEAST_VARIANCE 1e-10
#define WORTH_BENDING 0.02 /* gain in log likelihood per value */

static inline double scaled(const axis *self, double x) {
    const double u = (x - self->centre) / self->scale;
    return u > FARTHEST ? FARTHEST : u < -FARTHEST ? -FARTHEST : u;
}

/* The median step between neighbouring values that differ. */
static double usual_step(const double *sorted, size_t count) {
    double steps[PROFILE_VALUES];
    size_t found = 0;
    for (size_t i = 1; i < count; i++)
        if (sorted[i] > sorted[i - 1]) steps[found++] = sorted[i] - sorted[i - 1];
    sort_values(steps, found);
    return found ? steps[(found - 1) / 2] : 0;
}

/* Completes the axis, and returns the mean log likelihood of a normal curve on it. */
static double try_bend(axis *trial, const profile *feature) {
    double values[TRIAL_VALUES];
    strip log_slopes = {0};
    for (size_t i = 0; i < TRIAL_VALUES; i++)
        values[i] = scaled(trial, feature->sorted[i * (feature->count - 1) / (TRIAL_VALUES - 1)]);
    for (size_t i = 0; i < TRIAL_VALUES; i += TILE)
        blend_kernels_here()->bend(values + i, log_slopes);
    if (!(values[TRIAL_VALUES - 1] > values[0])) return -INFINITY;
    const moments bent = moments_of(values, TRIAL_VALUES);
    trial->mean = bent.mean;
    trial->deviation = bent.deviation;
    double sum = 0;
    for (size_t i = 0; i < TILE; i++) sum += log_slopes[i];
    return sum / TRIAL_VALUES - log(trial->scale) - log(bent.deviation);
}

/* Johnson's curves: asinh is straight near its centre, and like a logarithm far from it. */
static void choose_bend(axis *best, const profile *feature) {
    static const double centres[] = {0, 0.1, 0.5, 0.9, 1}, scales[] = {2, 1, 0.5, 0.25, 0.1, 0.03};
    const double *sorted = feature->sorted, last = (double)(feature->count - 1);
    const double bulk = sorted[(size_t)(0.9 * last)] - sorted[(size_t)(0.1 * last)];
    const double spread = bulk > 0 ? fmin(best->scale, bulk / 2) : best->scale;
    const double step = fmax(usual_step(sorted, feature->count), DBL_MIN);
    axis straight = *best;
    straight.scale = fmin(1e3 * straight.scale, DBL_MAX);
    double highest = try_bend(&straight, feature) + WORTH_BENDING;
    for (size_t i = 0; i < sizeof centres / sizeof *centres; i++)
        for (size_t j = 0; j < sizeof scales / sizeof *scales; j++) {
            axis trial = {.feature = best->feature,
                          .centre = sorted[(size_t)(centres[i] * last)],
                          .scale = fmax(spread * scales[j], step)};
            const double fit = try_bend(&trial, feature);
            if (!(fit > highest)) continue;
            highest = fit;
            *best = trial;
        }
}

static void follow_axis(const axis *self, double *values, double *log_slopes) {
    if (self->deviation == 0) return;
    blend_kernels_here()->bend(values, log_slopes);
    for (size_t i = 0; i < TILE; i++) values[i] = (values[i] - self->mean) / self->deviation;
}

/* Without it, a component would shrink onto one of a rounded feature's values. */
static double variance_floor(const axis *self, const profile *feature) {
    double values[PROFILE_VALUES] = {0};
    strip log_slopes = {0};
    for (size_t i = 0; i < feature->count; i++) values[i] = scaled(self, feature->sorted[i]);
    for (size_t i = 0; i < feature->count; i += TILE) follow_axis(self, values + i, log_slopes);
    const double step = usual_step(values, feature->count);
    return step * step / 6 + LEAST_VARIANCE;
}

static void add_number(view *self, uint32_t k, const profile *feature, bool may_bend) {
    const moments plain = moments_of(feature->sorted, feature->count);
    axis *own = &self->axes[self->width];
    *own = (axis){.feature = k, .centre = plain.mean, .scale = plain.deviation};
    if (may_bend && feature->ruler.knots > 2) choose_bend(own, feature);
    self->floors[self->width++] = variance_floor(own, feature);
    self->dims++;
}

static void add_categories(view *self, uint32_t k, const profile *feature) {
    self->shares[self->width] = feature->shares;
    self->axes[self->width++] = (axis){.feature = k, .categories = feature->ruler.categories};
    self->cells += feature->ruler.categories + 1;
}

bool view_choose(view_kind kind, const profile *profiles, size_t features, view *made) {
    size_t varying = 0, telling = 0;
    for (size_t k = 0; k < features; k++) {
        varying += profiles[k].varies;
        telling += profiles[k].varies && profiles[k].telling;
    }
    made->dims = made->width = made->cells = 0;
    if (kind == VIEW_TELLING && (!telling || 4 * telling > 3 * varying)) return false;
    for (int numbers = 1; numbers >= 0; numbers--)
        for (uint32_t k = 0; k < features; k++) {
            const profile *own = &profiles[k];
            if (!own->varies || (kind == VIEW_TELLING && !own->telling)) continue;
            if (numbers && !own->ruler.categories) add_number(made, k, own, kind != VIEW_PLAIN);
            if (!numbers && own->ruler.categories) add_categories(made, k, own);
        }
    for (size_t k = 0; k < made->dims; k++)
        if (made->axes[k].deviation > 0) return true;
    return kind != VIEW_BENT;
}

void view_rows(const view *self, const double *rows, size_t features, const uint32_t *which,
               size_t count, tile *made) {
    const double *own[TILE];
    for (size_t i = 0; i < TILE; i++) own[i] = rows + which[smaller(i, count - 1)] * features;
    made->count = count;
    made->has_gaps = false;
    memset(made->log_slopes, 0, sizeof made->log_slopes);
    for (size_t k = 0; k < self->dims; k++) {
        const axis each = self->axes[k];
        const double log_slope = -log(each.scale) - (each.deviation > 0 ? log(each.deviation) : 0);
        double *restrict values = made->values[k];
        for (size_t i = 0; i < TILE; i++) values[i] = scaled(&each, own[i][each.feature]);
        for (size_t i = 0; i < TILE; i++) {
            made->has_gaps |= isnan(values[i]);
            made->log_slopes[i] += isnan(values[i]) ? 0 : log_slope;
        }
        follow_axis(&each, values, made->log_slopes);
    }
    for (size_t k = self->dims, cell = 0; k < self->width; cell += self->axes[k++].categories + 1)
        for (size_t i = 0; i < TILE; i++)
            made->values[k][i] = (double)(cell + category_of(own[i][self->axes[k].feature],
                                                             self->axes[k].categories));
}
