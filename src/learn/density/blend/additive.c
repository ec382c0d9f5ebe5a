#include "learn/density/blend/additive.h"

#include "learn/density/blend/descent.h"

#include <math.h>

enum { STEPS = 12 };

/* The sizes of the functions, which all coefficients' one penalty weighs against each other. */
#define CONSTANT_SIZE 10.0
#define HAT_SIZE 1.5
#define FINER_HAT 0.6
#define CATEGORY_SIZE 2.0

size_t additive_slots(const ruler *rulers, size_t features) {
    return rulers[features - 1].first + ruler_slots(&rulers[features - 1]);
}

size_t additive_table_values(const ruler *rulers, size_t features, size_t classes) {
    return (additive_slots(rulers, features) + 1) * padded(classes);
}

void additive_measure(const ruler *rulers, size_t features, const double *rows, size_t count,
                      const entry_rows *made) {
    size_t next = 0;
    for (size_t i = 0; i < count; made->starts[++i] = next)
        for (size_t k = 0; k < features; k++) {
            const table_entry own = ruler_measure(&rulers[k], rows[i * features + k]);
            made->entries[next] = (table_entry){own.slot + rulers[k].first, own.share};
            next += own.slot != rulers[k].usual || own.share != 0;
        }
}

static void add_term(additive_basis *self, size_t slot, double factor) {
    if (factor != 0)
        self->terms[self->term_count++] =
            (term){(uint32_t)self->coefficients, (uint32_t)slot, factor};
}

static moments moments_at_knots(const profile *feature, const double *values) {
    const size_t knots = feature->ruler.knots;
    const double known = 1 - feature->shares[knots];
    double mean = 0, variance = 0;
    for (size_t s = 0; s < knots; s++) mean += feature->shares[s] * values[s] / known;
    for (size_t s = 0; s < knots; s++)
        variance += feature->shares[s] * (values[s] - mean) * (values[s] - mean);
    return (moments){mean, sqrt(variance)};
}

/* Takes a function's values at the knots. It is centred, so a missing value gets its mean. */
static void add_function(additive_basis *self, const profile *feature, double *values) {
    const ruler *cut = &feature->ruler;
    const moments own = moments_at_knots(feature, values);
    values[cut->knots] = own.mean;
    add_term(self, 0, values[cut->usual] - own.mean);
    for (size_t s = 0; s <= cut->knots; s++)
        add_term(self, cut->first + s, values[s] - values[cut->usual]);
    self->variances[self->coefficients++] = own.deviation * own.deviation;
}

static void add_hats(additive_basis *self, const profile *feature, size_t left, size_t right,
                     double size) {
    if (right - left < 2) return;
    const double *at = feature->ruler.at;
    const size_t top = (left + right) / 2;
    double values[RULER_KNOTS + 1] = {0};
    for (size_t s = left + 1; s < right; s++)
        values[s] = size * (s <= top ? (at[s] - at[left]) / (at[top] - at[left])
                                     : (at[right] - at[s]) / (at[right] - at[top]));
    add_function(self, feature, values);
    add_hats(self, feature, left, top, size * FINER_HAT);
    add_hats(self, feature, top, right, size * FINER_HAT);
}

/* The trend is straight but for far tails. Of a feature with two values it is -1 and 1. */
static void add_trend(additive_basis *self, const profile *feature) {
    const ruler *cut = &feature->ruler;
    const double median = feature->sorted[feature->count / 2];
    const double deviation = moments_of(feature->sorted, feature->count).deviation;
    double values[RULER_KNOTS + 1] = {-1, 1};
    for (size_t s = 0; cut->knots > 2 && s < cut->knots; s++)
        values[s] = asinh((cut->at[s] - median) / deviation / 2);
    const double size = moments_at_knots(feature, values).deviation;
    for (size_t s = 0; cut->knots > 2 && size > 0 && s < cut->knots; s++) values[s] /= size;
    add_function(self, feature, values);
}

static void add_missing(additive_basis *self, const profile *feature) {
    const ruler *cut = &feature->ruler;
    const size_t last = ruler_slots(cut) - 1;
    const double share = feature->shares[last];
    add_term(self, 0, CATEGORY_SIZE * ((cut->usual == last) - share));
    for (size_t s = 0; s <= last; s++)
        add_term(self, cut->first + s, CATEGORY_SIZE * ((s == last) - (cut->usual == last)));
    self->variances[self->coefficients++] = CATEGORY_SIZE * CATEGORY_SIZE * share * (1 - share);
}

/* Each is centred, and 0 where the category is missing. */
static void add_categories(additive_basis *self, const profile *feature) {
    const ruler *cut = &feature->ruler;
    for (size_t s = 0; s < cut->categories; s++) {
        const double share = feature->shares[s] / (1 - feature->shares[cut->categories]);
        add_term(self, 0, -CATEGORY_SIZE * share);
        add_term(self, cut->first + s, CATEGORY_SIZE);
        add_term(self, cut->first + cut->categories, CATEGORY_SIZE * share);
        self->variances[self->coefficients++] = CATEGORY_SIZE * CATEGORY_SIZE * share * (1 - share);
    }
}

covey_status additive_prepare(const row_sample *sample, const profile *profiles,
                              const ruler *rulers, pool *arrays, additive_basis *made) {
    const size_t features = sample->dims, slots = additive_slots(rulers, features);
    *made =
        (additive_basis){.classes = sample->classes,
                         .table_values = additive_table_values(rulers, features, sample->classes)};
    POOL_ALLOC(arrays, made->terms, 5 * slots + features * RULER_KNOTS * (RULER_KNOTS + 2));
    POOL_ALLOC(arrays, made->variances, slots);
    POOL_ALLOC(arrays, made->rows.entries, sample->count * features);
    POOL_ALLOC(arrays, made->rows.starts, sample->count + 1);
    POOL_ALLOC(arrays, made->truths, sample->count);
    POOL_ALLOC(arrays, made->table, made->table_values);
    POOL_ALLOC(arrays, made->slopes, made->table_values);
    POOL_ALLOC(arrays, made->scores, made->classes);
    additive_measure(rulers, features, sample->rows, sample->count, &made->rows);
    for (uint32_t c = 0, row = 0; c < sample->classes; c++)
        for (size_t i = 0; i < sample->strata[c].count; i++) made->truths[row++] = c;
    add_term(made, 0, CONSTANT_SIZE);
    made->variances[made->coefficients++] = CONSTANT_SIZE * CONSTANT_SIZE;
    for (size_t k = 0; k < features; k++) {
        const profile *own = &profiles[k];
        if (own->ruler.categories) add_categories(made, own);
        if (own->ruler.knots > 1) {
            add_trend(made, own);
            add_hats(made, own, 0, own->ruler.knots - 1, HAT_SIZE);
        }
        if (own->has_gaps) add_missing(made, own);
    }
    return COVEY_OK;
}

void additive_tabulate(additive_basis *basis, const double *x) {
    const size_t classes = basis->classes;
    memset(basis->table, 0, basis->table_values * sizeof *basis->table);
    for (const term *each = basis->terms; each < basis->terms + basis->term_count; each++) {
        double *slot = basis->table + each->slot * padded(classes);
        for (size_t c = 0; c < classes; c++)
            slot[c] += each->factor * x[each->coefficient * classes + c];
    }
}

typedef struct problem {
    additive_basis *basis;
    const uint32_t *which;
    size_t count;
    double penalty;
} problem;

static double penalised_loss(void *context, const double *x, double *gradient) {
    const blend_kernels *kernels = blend_kernels_here();
    const problem *self = context;
    additive_basis *basis = self->basis;
    const size_t classes = basis->classes;
    double loss = 0;
    additive_tabulate(basis, x);
    memset(basis->slopes, 0, basis->table_values * sizeof *basis->slopes);
    for (size_t first = 0; first < self->count; first += TILE) {
        const uint32_t *which = self->which + first;
        const size_t count = smaller(TILE, self->count - first);
        uint32_t truths[TILE];
        for (size_t i = 0; i < TILE; i++)
            truths[i] = i < count ? basis->truths[which[i]] : NO_CLASS;
        kernels->look_up(basis->table, classes, &basis->rows, which, count, basis->scores);
        loss += score_loss(basis->scores, classes, truths);
        kernels->spread_out(basis->slopes, classes, &basis->rows, which, count, basis->scores);
    }
    for (size_t i = 0; i < basis->coefficients * classes; i++) {
        gradient[i] = self->penalty * x[i];
        loss += gradient[i] * x[i] / 2;
    }
    for (const term *each = basis->terms; each < basis->terms + basis->term_count; each++) {
        const double *slot = basis->slopes + each->slot * padded(classes);
        for (size_t c = 0; c < classes; c++)
            gradient[each->coefficient * classes + c] += each->factor * slot[c];
    }
    return loss;
}

covey_status additive_fit(additive_basis *basis, const uint32_t *which, size_t count,
                          double penalty, double *x) {
    const size_t classes = basis->classes, size = basis->coefficients * classes;
    double *curvatures;
    COVEY_TRY(array_alloc(&curvatures, size, sizeof *curvatures));
    for (size_t i = 0; i < size; i++)
        curvatures[i] =
            penalty + 0.5 * (double)count / (double)classes * basis->variances[i / classes];
    problem self = {basis, which, count, penalty};
    covey_status status =
        descend(&(descent){penalised_loss, &self, size, curvatures, STEPS, 5e-4}, x);
    array_free(curvatures);
    return status;
}
