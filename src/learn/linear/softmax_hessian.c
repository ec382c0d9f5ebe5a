/* An example with the probabilities p adds, for each pair of classes k and l,
 *
 *     p[k] p[l] (e[k] - e[l]) (e[k] - e[l])' (x) x x'.
 *
 * These terms are sampled by their weights. Each is positive semidefinite, so the estimate is too.
 */
#include "learn/linear/softmax_hessian.h"

#include "learn/agree.h"
#include "learn/linear/anchored_weights.h"

#include <covey/collectives.h>

enum { SAMPLES_PER_WEIGHT = 30 };

typedef struct sampler {
    objective *problem;
    size_t count, classes;
    double unit; /* the weight that one sample stands for */
    double
        *pairs; /* a triangle for each pair of classes, and a last one for what all classes add */
    size_t places[MAX_BLOCK]; /* in the block, by feature */
    double values[MAX_BLOCK];
} sampler;

double softmax_hessian_work(size_t features, size_t classes) {
    double size = (double)(features * classes);
    return size * size * size / 6 + SAMPLES_PER_WEIGHT * size * 2 * (double)triangle_row(features);
}

static double *pair_of(const sampler *self, size_t k, size_t l) {
    size_t high = k > l ? k : l, low = k > l ? l : k;
    return self->pairs + (high * (high - 1) / 2 + low) * triangle_row(self->count);
}

/* From 0 to 1. It follows from the example's number alone, so any number of ranks draws the same.
 */
static double offset_of(uint64_t number) {
    return (double)(number * 0x9e3779b97f4a7c15U >> 11) * 0x1p-53;
}

static void spread_values(sampler *self, const feature_list *list) {
    memset(self->values, 0, self->count * sizeof *self->values);
    for (size_t i = 0; i < list->count; i++)
        self->values[self->places[objective_place_of(self->problem, list->slots[i]) /
                                  self->classes]] += list->values[i];
}

/* Lays the pairs' weights end to end, and takes a sample at each whole unit. */
static covey_status add_samples(const example *current, void *context) {
    sampler *self = context;
    objective *problem = self->problem;
    const linear_kernels *kernels = problem->walker.kernels;
    double importance = objective_importance(problem, current), *p = problem->scores, most;
    if (importance == 0) return COVEY_OK;
    kernels->score(&problem->cells, &current->features, p);
    double rest = kernels->exponentiate(p, self->classes, &most),
           factor = importance / (rest * rest * self->unit);
    double reached = offset_of(current->number);
    bool spread = false;
    for (size_t k = 0; k + 1 < self->classes; k++) {
        rest -= p[k];
        if (reached + factor * p[k] * rest < 1) {
            reached += factor * p[k] * rest;
            continue;
        }
        if (!spread) spread_values(self, &current->features);
        spread = true;
        for (size_t l = k + 1; l < self->classes; l++) {
            if ((reached += factor * p[k] * p[l]) < 1) continue;
            double samples = floor(reached);
            kernels->add_square(pair_of(self, k, l), samples * self->unit, self->values,
                                self->count);
            reached -= samples;
        }
    }
    return COVEY_OK;
}

/* Each class gets one average example, which stands in for those that the sample has missed. */
static void add_average(const sampler *self, const double *factor, double *shared) {
    const objective *problem = self->problem;
    const double share = self->unit / (bend_at_zero(problem) * problem->sums.weight);
    double column[MAX_BLOCK] = {0};
    for (size_t j = 0; j < self->count; j++) {
        for (size_t i = j + 1; i < self->count; i++) column[i] = factor[triangle_row(i) + j];
        column[j] = 1 / factor[triangle_row(j) + j];
        problem->walker.kernels->add_square(shared, share, column, self->count);
        column[j] = 0;
    }
}

static void assemble(const sampler *self, const double *shared, double *hessian) {
    const size_t count = self->count;
    for (size_t k = 0; k < self->classes; k++)
        for (size_t i = 0; i < count; i++) {
            double *row = hessian + triangle_row(k * count + i), *own = row + k * count;
            memcpy(own, shared + triangle_row(i), (i + 1) * sizeof *own);
            for (size_t l = 0; l < self->classes; l++) {
                if (l == k) continue;
                const double *pair = pair_of(self, k, l);
                for (size_t j = 0; j <= i; j++) own[j] += pair[triangle_row(i) + j];
                for (size_t j = 0; l < k && j < count; j++)
                    row[l * count + j] =
                        -(j <= i ? pair[triangle_row(i) + j] : pair[triangle_row(j) + i]);
            }
        }
}

static covey_status estimate(sampler *self, const hessian_block *block, size_t size,
                             double *hessian) {
    objective *problem = self->problem;
    COVEY_TRY(agree(problem->group, objective_walk(problem, add_samples, self)));
    COVEY_TRY(
        covey_allreduce(problem->group, self->pairs, self->pairs, size, COVEY_F64, COVEY_SUM));
    double *shared = self->pairs + size;
    add_penalty_block(problem, block, shared);
    add_average(self, block->hessian, shared);
    assemble(self, shared, hessian);
    return COVEY_OK;
}

covey_status softmax_hessian(objective *problem, const hessian_block *block, double *hessian) {
    const size_t classes = problem->model->outputs, triangle = triangle_row(block->count);
    const size_t size = classes * (classes - 1) / 2 * triangle;
    /* The pairs' weights add up to about half the loss, and to half the importance at most. */
    double total =
        fmin(fmax(problem->sums.loss, 1e-9 * problem->sums.weight), problem->sums.weight) / 2;
    sampler self = {.problem = problem,
                    .count = block->count,
                    .classes = classes,
                    .unit = total / (double)(SAMPLES_PER_WEIGHT * classes * block->count)};
    for (size_t i = 0; i < block->count; i++) self.places[block->features[i]] = i;
    covey_status status =
        agree(problem->group, array_alloc(&self.pairs, size + triangle, sizeof(double)));
    if (status == COVEY_OK) status = estimate(&self, block, size, hessian);
    array_free(self.pairs);
    return status;
}
