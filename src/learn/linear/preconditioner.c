#include "learn/linear/preconditioner.h"

#include "learn/agree.h"

#include <covey/collectives.h>
#include <float.h>

/* The block is estimated from the most examples that this many products allow, within limits. */
enum { MOST_PRODUCTS = 100000000, LEAST_SAMPLES = 20 * MAX_BLOCK, MOST_SAMPLES = 100000 };

/* Keeps the factor sound where features are exactly collinear and there is no penalty. */
#define RIDGE 1e-6

/* A block with a smaller share of all occurrences is out of step with the rest, and costs passes.
 */
#define LEAST_COVER 0.95

/* Returns how often the chosen slots occur in all. */
static double choose_block(preconditioner *self) {
    const objective *problem = self->problem;
    const double *counts = problem->whole;
    size_t *chosen = self->positions;
    for (size_t i = 0; i < problem->used.count; i += problem->model->outputs) {
        if (counts[i] <= (self->count < MAX_BLOCK ? 0 : counts[chosen[MAX_BLOCK - 1]])) continue;
        size_t at = self->count < MAX_BLOCK ? self->count++ : MAX_BLOCK - 1;
        for (; at && counts[chosen[at - 1]] < counts[i]; at--) chosen[at] = chosen[at - 1];
        chosen[at] = i;
    }
    double total = 0;
    for (size_t i = 0; i < self->count; i++) total += counts[chosen[i]];
    return total;
}

/* Where this rank's slice has element `index` of `part`; the slice's width or more if it does not.
 */
static size_t place_in_slice(const preconditioner *self, size_t index) {
    size_t first = (size_t)covey_rank(self->problem->group) * self->problem->width;
    size_t count = self->count ? self->count : 1;
    return self->positions[index % count] + index / count - first;
}

static size_t part_size(const preconditioner *self) {
    return self->count * self->problem->model->outputs;
}

static covey_status collect_part(const preconditioner *self, const double *v) {
    for (size_t i = 0; i < part_size(self); i++) {
        size_t place = place_in_slice(self, i);
        self->part[i] = place < self->problem->width ? v[place] : 0;
    }
    return covey_allreduce(self->problem->group, self->part, self->part, part_size(self), COVEY_F64,
                           COVEY_SUM);
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* `exact` is the diagonal from all examples, which stands in where the sample fell far short. */
static void factorise(const preconditioner *self, const double *exact) {
    double *matrix = self->factor;
    for (size_t i = 0, count = self->count; i < count; i++) {
        double *row = matrix + i * count, l2 = l2_at(self->problem, self->positions[i]);
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - dot(row, matrix + j * count, j)) / matrix[j * count + j];
        double diagonal = row[i] < exact[i] / 2 ? exact[i] : row[i];
        row[i] = sqrt(fmax(diagonal - dot(row, row, i), 0) + RIDGE * diagonal + l2);
    }
}

static void solve(const double *factor, size_t count, double *v) {
    for (size_t i = 0; i < count; i++)
        v[i] = (v[i] - dot(factor + i * count, v, i)) / factor[i * count + i];
    for (size_t i = count; i--;) {
        v[i] /= factor[i * count + i];
        for (size_t j = 0; j < i; j++) v[j] -= factor[i * count + j] * v[i];
    }
}

static covey_status allocate(preconditioner *self) {
    COVEY_TRY(array_alloc(&self->diagonal, self->problem->width, sizeof(float)));
    COVEY_TRY(array_alloc(&self->factor, self->count * self->count, sizeof(double)));
    return array_alloc(&self->part, part_size(self), sizeof(double));
}

covey_status preconditioner_make(preconditioner *self, objective *problem,
                                 const double *curvature) {
    self->problem = problem;
    double examples = fmax(problem->sums.examples, 1), l2 = problem->options->l2;
    double covered = choose_block(self), all = 0;
    for (size_t i = 0; i < problem->used.count; i++) all += problem->whole[i];
    if (covered < LEAST_COVER * all) self->count = 0;
    self->first_scale = self->count || all == 0 ? 1 : examples / all;
    double present = fmin(covered / examples + 1, MAX_BLOCK);
    double samples =
        fmin(fmax(2 * MOST_PRODUCTS / (present * present), LEAST_SAMPLES), MOST_SAMPLES);
    COVEY_TRY(agree(problem->group, allocate(self)));
    if (self->count)
        COVEY_TRY(objective_block(problem, self->positions, self->count,
                                  (uint64_t)ceil(examples / samples), self->factor));
    COVEY_TRY(collect_part(self, curvature));
    factorise(self, self->part);

    for (size_t i = 0; i < problem->width; i++)
        if (curvature[i] + l2 > 0)
            self->diagonal[i] = (float)fmin(fmax(1 / (curvature[i] + l2), FLT_MIN), FLT_MAX);
    return COVEY_OK;
}

covey_status preconditioner_apply(const preconditioner *self, double scale, double *v) {
    size_t width = self->problem->width;
    COVEY_TRY(collect_part(self, v));
    for (size_t i = 0; i < part_size(self); i += self->count)
        solve(self->factor, self->count, self->part + i);
    for (size_t i = 0; i < width; i++) v[i] *= scale * self->diagonal[i];
    for (size_t i = 0; i < part_size(self); i++)
        if (place_in_slice(self, i) < width) v[place_in_slice(self, i)] = scale * self->part[i];
    return COVEY_OK;
}

void preconditioner_free(preconditioner *self) {
    array_free(self->diagonal);
    array_free(self->factor);
    array_free(self->part);
}
