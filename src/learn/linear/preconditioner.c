#include "learn/linear/preconditioner.h"

#include "learn/agree.h"
#include "learn/linear/dependents.h"
#include "learn/linear/softmax_hessian.h"

#include <covey/collectives.h>

/* The block is estimated from the most examples that this many products allow, within limits. */
enum { MOST_PRODUCTS = 100000000, LEAST_SAMPLES = 20 * MAX_BLOCK, MOST_SAMPLES = 100000 };

/* A softmax's Hessian has at most so many rows and classes. Beside its products, a pass spends on
 * each example and class about as much as on so many more. */
enum { MOST_JOINT = 1024, MOST_JOINT_CLASSES = 100, LEAST_PASSES_APART = 4 };
enum { EXAMPLE_WORK = 400, CLASS_WORK = 30 };

/* Keeps M sound where features are exactly collinear and there is no penalty. */
#define RIDGE 1e-6
#define JOINT_RIDGE 1e-9

/* A block with a smaller share of all occurrences is out of step with the rest, and costs passes.
 */
#define LEAST_COVER 0.95

/* Smaller values, as floats, have too few digits for a near dependence to tell much. */
#define LARGE_SQUARE 1e5

/* Returns how often the chosen slots occur in all. */
static double choose_block(preconditioner *self) {
    const objective *problem = self->problem;
    const double *counts = problem->whole;
    size_t *chosen = self->block.features;
    for (size_t i = 0; i < problem->feature_count; i++) {
        if (counts[i] <= (self->block.count < MAX_BLOCK ? 0 : counts[chosen[MAX_BLOCK - 1]]))
            continue;
        size_t at = self->block.count < MAX_BLOCK ? self->block.count++ : MAX_BLOCK - 1;
        for (; at && counts[chosen[at - 1]] < counts[i]; at--) chosen[at] = chosen[at - 1];
        chosen[at] = i;
    }
    double total = 0;
    for (size_t i = 0; i < self->block.count; i++) total += counts[chosen[i]];
    return total;
}

static size_t first_feature(const preconditioner *self) {
    return (size_t)covey_rank(self->problem->group) * self->problem->slice_features;
}

/* Moves the block's part of a slice with `outputs` places a feature to `part`, on every rank. */
static covey_status collect_part(const preconditioner *self, const double *v, size_t outputs) {
    for (size_t i = 0, first = first_feature(self); i < self->block.count; i++) {
        size_t feature = self->block.features[i] - first;
        for (size_t j = 0; j < outputs; j++)
            self->part[j * self->block.count + i] =
                feature < self->problem->slice_features ? v[feature * outputs + j] : 0;
    }
    return covey_allreduce(self->problem->group, self->part, self->part,
                           self->block.count * outputs, COVEY_F64, COVEY_SUM);
}

static double dot(const double *a, const double *b, size_t count) {
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t j = 0; j < 4; j++) sums[j] += a[i + j] * b[i + j];
    for (; i < count; i++) sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Adds the penalty and the ridge. The triangle has the block's features for each of `outputs`. */
static covey_status factorise(const preconditioner *self, double *triangle, size_t outputs,
                              double ridge) {
    const size_t size = outputs * self->block.count;
    double *work = NULL;
    COVEY_TRY(
        agree(self->problem->group, array_alloc(&work, (MAX_LANES + 1) * size, sizeof *work)));
    double *extras = work + MAX_LANES * size;
    for (size_t i = 0; i < size; i++)
        extras[i] = ridge * triangle[triangle_row(i) + i] +
                    l2_of_feature(self->problem, self->block.features[i % self->block.count]);
    linear_kernels_get()->factorise(triangle, size, extras, work);
    array_free(work);
    return COVEY_OK;
}

static covey_status allocate(preconditioner *self, bool has_block) {
    const objective *problem = self->problem;
    COVEY_TRY(array_alloc(&self->diagonal, problem->slice_features, sizeof(double)));
    COVEY_TRY(array_alloc(&self->part, (self->block.count + 1) * problem->model->outputs,
                          sizeof(double)));
    return array_alloc(&self->pull, has_block ? 0 : problem->slice_features, sizeof(double));
}

static void set_diagonal(preconditioner *self, size_t i, double curvature) {
    double sum = curvature + l2_of_feature(self->problem, first_feature(self) + i);
    self->diagonal[i] = sum > 0 ? 1 / sum : 0;
}

static covey_status measure_block(preconditioner *self, objective *problem, double covered) {
    double examples = fmax(problem->sums.examples, 1),
           present = fmin(covered / examples + 1, MAX_BLOCK);
    double samples =
        fmin(fmax(2 * MOST_PRODUCTS / (present * present), LEAST_SAMPLES), MOST_SAMPLES);
    self->block.sparsity = (uint64_t)ceil(examples / samples);
    COVEY_TRY(agree(problem->group, array_alloc(&self->block.hessian,
                                                triangle_row(self->block.count), sizeof(double))));
    return objective_block(problem, &self->block);
}

/* `part` has the block's curvatures, and the objective's `whole` how often each feature occurs. */
static bool mark_large(const preconditioner *self, bool *large) {
    const objective *problem = self->problem;
    double bend = bend_at_zero(problem) * problem->sums.weight / fmax(problem->sums.examples, 1);
    bool any = false;
    for (size_t i = 0; i < self->block.count; i++)
        any |= large[i] =
            self->part[i] > LARGE_SQUARE * bend * problem->whole[self->block.features[i]];
    return any;
}

/* With the moments b and the total bend c, the Hessian is taken as a diagonal plus b b' / c, which
 * the Sherman-Morrison formula inverts. */
static covey_status make_centred(preconditioner *self, objective *problem,
                                 const double *curvature) {
    double *pull = self->pull, total = bend_at_zero(problem) * problem->sums.weight, length = 0;
    COVEY_TRY(objective_moments(problem, pull));
    for (size_t i = 0; i < problem->slice_features; i++) {
        double spread = total > 0 ? curvature[i] - pull[i] * pull[i] / total : 0;
        set_diagonal(self, i, fmax(spread, RIDGE * curvature[i]));
        length += pull[i] * pull[i] * self->diagonal[i];
    }
    COVEY_TRY(covey_allreduce(problem->group, &length, &length, 1, COVEY_F64, COVEY_SUM));
    double factor = total > 0 ? 1 / sqrt(total + length) : 0;
    for (size_t i = 0; i < problem->slice_features; i++) pull[i] *= self->diagonal[i] * factor;
    return COVEY_OK;
}

covey_status preconditioner_make(preconditioner *self, objective *problem, const double *curvature,
                                 bool *changed) {
    *self = (preconditioner){.problem = problem, .examples = problem->sums.examples};
    double covered = choose_block(self), all = 0;
    for (size_t i = 0; i < problem->feature_count; i++) all += problem->whole[i];
    bool has_block = self->block.count && covered >= LEAST_COVER * all, large[MAX_BLOCK];
    COVEY_TRY(agree(problem->group, allocate(self, has_block)));
    COVEY_TRY(collect_part(self, curvature, 1));
    bool searches = changed && mark_large(self, large);
    if (has_block || searches) COVEY_TRY(measure_block(self, problem, covered));
    if (searches) COVEY_TRY(anchor_dependents(problem, &self->block, large, changed));
    if (searches && *changed) return COVEY_OK;
    if (!has_block) {
        self->block.count = 0;
        return make_centred(self, problem, curvature);
    }
    /* The diagonal from all examples stands in where the sample fell far short. */
    for (size_t i = 0; i < self->block.count; i++) {
        double *diagonal = self->block.hessian + triangle_row(i) + i;
        if (*diagonal < self->part[i] / 2) *diagonal = self->part[i];
    }
    COVEY_TRY(factorise(self, self->block.hessian, 1, RIDGE));
    for (size_t i = 0; i < problem->slice_features; i++) set_diagonal(self, i, curvature[i]);
    return COVEY_OK;
}

covey_status preconditioner_renew(preconditioner *self, objective *problem, int passes,
                                  bool *renewed) {
    const size_t classes = problem->model->outputs, count = self->block.count,
                 size = classes * count;
    *renewed = false;
    if (!problem->model->spec.task.softmax || count != problem->feature_count ||
        size > MOST_JOINT || classes > MOST_JOINT_CLASSES || !count || passes < LEAST_PASSES_APART)
        return COVEY_OK;
    double pass_work = self->examples * (double)(2 * size + CLASS_WORK * classes + EXAMPLE_WORK);
    if (passes * pass_work < softmax_hessian_work(count, classes)) return COVEY_OK;
    if (!self->joint) {
        size_t share;
        COVEY_TRY(memory_share(problem->group, &share));
        if (share < 4 * triangle_row(size) * sizeof(double) +
                        classes * classes * triangle_row(count) * sizeof(double))
            return COVEY_OK;
        COVEY_TRY(
            agree(problem->group, array_alloc(&self->joint, triangle_row(size), sizeof(double))));
    }
    COVEY_TRY(softmax_hessian(problem, &self->block, self->joint));
    *renewed = true;
    return factorise(self, self->joint, classes, JOINT_RIDGE);
}

static covey_status apply_block(const preconditioner *self, double scale, double *v) {
    size_t outputs = self->problem->model->outputs, features = self->problem->slice_features;
    COVEY_TRY(collect_part(self, v, outputs));
    const linear_kernels *kernels = linear_kernels_get();
    if (self->joint) kernels->solve(self->joint, outputs * self->block.count, self->part);
    for (size_t j = 0; !self->joint && j < outputs; j++)
        kernels->solve(self->block.hessian, self->block.count, self->part + j * self->block.count);
    for (size_t i = 0; i < features; i++)
        for (size_t j = 0; j < outputs; j++) v[i * outputs + j] *= scale * self->diagonal[i];
    for (size_t i = 0, first = first_feature(self); i < self->block.count; i++) {
        size_t feature = self->block.features[i] - first;
        for (size_t j = 0; feature < features && j < outputs; j++)
            v[feature * outputs + j] = scale * self->part[j * self->block.count + i];
    }
    return COVEY_OK;
}

static inline covey_status apply_centred(const preconditioner *self, size_t outputs, double scale,
                                         double *restrict v) {
    size_t features = self->problem->slice_features;
    double *along = self->part;
    memset(along, 0, outputs * sizeof *along);
    if (outputs == 1) *along = dot(self->pull, v, features);
    for (size_t i = 0; outputs > 1 && i < features; i++)
        for (size_t j = 0; j < outputs; j++) along[j] += self->pull[i] * v[i * outputs + j];
    COVEY_TRY(covey_allreduce(self->problem->group, along, along, outputs, COVEY_F64, COVEY_SUM));
    for (size_t i = 0; i < features; i++)
        for (size_t j = 0; j < outputs; j++)
            v[i * outputs + j] =
                scale * (self->diagonal[i] * v[i * outputs + j] - self->pull[i] * along[j]);
    return COVEY_OK;
}

covey_status preconditioner_apply(const preconditioner *self, double scale, double *v) {
    size_t outputs = self->problem->model->outputs;
    if (self->block.count) return apply_block(self, scale, v);
    /* The constant lets the compiler drop the inner loops. */
    return outputs == 1 ? apply_centred(self, 1, scale, v) : apply_centred(self, outputs, scale, v);
}

void preconditioner_free(preconditioner *self) {
    array_free(self->diagonal);
    array_free(self->block.hessian);
    array_free(self->joint);
    array_free(self->pull);
    array_free(self->part);
    *self = (preconditioner){0};
}
