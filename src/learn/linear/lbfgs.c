/* Preconditioned L-BFGS with a backtracking line search. Every rank takes the same decisions, since
 * they rest on reductions alone. */
#include "learn/linear/lbfgs.h"

#include "learn/agree.h"
#include "learn/linear/preconditioner.h"

#include <covey/collectives.h>

enum { SMALL_GAINS_TO_STOP = 3, MOST_BACKTRACKS = 30, DOUBLE_VECTORS = 6 };

#define SUFFICIENT_DECREASE 1e-4

typedef struct point {
    double *weights, *gradient;
    double value, holdout_loss;
} point;

typedef struct solver {
    objective *problem;
    const covey_linear_options *options;
    size_t width, history;
    int passes, renewed_at;
    double *doubles;
    point here, trial;
    double *direction, *best;

    /* The history is in floats, which halves its memory and costs the steps nothing. */
    float *floats;
    size_t remembered; /* in all; pair i lies at i % (history + 1) */
    size_t oldest;
    double inverse_curvature[COVEY_LINEAR_MAX_HISTORY + 1];
    preconditioner preconditioner;
    double scale; /* of the preconditioner */
} solver;

static size_t place_of(const solver *self, size_t pair) { return pair % (self->history + 1); }

static float *step_of(const solver *self, size_t pair) {
    return self->floats + 2 * place_of(self, pair) * self->width;
}

static float *change_of(const solver *self, size_t pair) {
    return step_of(self, pair) + self->width;
}

static covey_status sum_over_ranks(const solver *self, double *values, size_t count) {
    return covey_allreduce(self->problem->group, values, values, count, COVEY_F64, COVEY_SUM);
}

static size_t floats_for(size_t history) { return 2 * history + 2; }

size_t lbfgs_most_bytes(const covey_linear *model, const covey_linear_options *options,
                        size_t host_ranks) {
    const size_t each_rank = sizeof(uint32_t) + sizeof(double);
    return model->slot_count * (floats_for((size_t)options->history) * sizeof(float) +
                                DOUBLE_VECTORS * sizeof(double) + host_ranks * each_rank);
}

/* It comes last, and takes what is left. A shorter one takes more passes to the same optimum. */
static covey_status allocate_history(solver *self, covey_linear_result *result) {
    enum { LEAST_HISTORY = 3 };
    const size_t wanted = smaller((size_t)self->options->history, (size_t)self->options->passes);
    covey_group *group = self->problem->group;
    size_t share;
    COVEY_TRY(memory_share(group, &share));
    for (self->history = wanted; self->history > LEAST_HISTORY; self->history--)
        if (floats_for(self->history) * self->width * sizeof(float) <= share / 8 * 7) break;
    if (self->history < wanted)
        snprintf(result->warning, sizeof result->warning,
                 "for lack of memory L-BFGS remembers %zu steps, not %zu", self->history, wanted);
    return agree(
        group, array_alloc(&self->floats, floats_for(self->history) * self->width, sizeof(float)));
}

static covey_status allocate(solver *self) {
    size_t width = self->width;
    COVEY_TRY(array_alloc(&self->doubles, DOUBLE_VECTORS * width, sizeof(double)));
    double **vectors[DOUBLE_VECTORS] = {&self->here.weights,  &self->here.gradient,
                                        &self->trial.weights, &self->trial.gradient,
                                        &self->direction,     &self->best};
    for (size_t i = 0; i < DOUBLE_VECTORS; i++) *vectors[i] = self->doubles + i * width;
    return COVEY_OK;
}

static covey_status evaluate(solver *self, point *at) {
    COVEY_TRY(objective_evaluate(self->problem, at->weights, at->gradient));
    size_t first = (size_t)covey_rank(self->problem->group) * self->width;
    double squares = 0;
    for (size_t i = 0; i < self->width; i++) {
        double pull = l2_at(self->problem, first + i) * at->weights[i];
        at->gradient[i] += pull;
        squares += pull * at->weights[i];
    }
    COVEY_TRY(sum_over_ranks(self, &squares, 1));
    const evaluation *sums = &self->problem->sums;
    at->value = sums->loss + squares / 2;
    at->holdout_loss = sums->holdout_weight > 0 ? sums->holdout_loss / sums->holdout_weight : NAN;
    self->passes++;
    return COVEY_OK;
}

/* The two-loop recursion. Each change to the direction waits to share a sweep with the next dot
 * product. *slope is the objective's along the direction. */
static covey_status choose_direction(solver *self, double *slope) {
    const linear_kernels *kernels = linear_kernels_get();
    double *v = self->direction, alphas[COVEY_LINEAR_MAX_HISTORY + 1] = {0}, amount = 0;
    const float *pending = self->floats;
    for (size_t i = 0; i < self->width; i++) v[i] = -self->here.gradient[i];
    for (size_t pair = self->remembered; pair-- > self->oldest;) {
        double dot = kernels->shift_and_dot(v, amount, pending, step_of(self, pair), self->width);
        COVEY_TRY(sum_over_ranks(self, &dot, 1));
        alphas[place_of(self, pair)] = dot * self->inverse_curvature[place_of(self, pair)];
        amount = -alphas[place_of(self, pair)];
        pending = change_of(self, pair);
    }
    kernels->shift_and_dot(v, amount, pending, pending, self->width);
    COVEY_TRY(preconditioner_apply(&self->preconditioner, self->scale, v));
    amount = 0;
    for (size_t pair = self->oldest; pair < self->remembered; pair++) {
        double dot = kernels->shift_and_dot(v, amount, pending, change_of(self, pair), self->width);
        COVEY_TRY(sum_over_ranks(self, &dot, 1));
        amount = alphas[place_of(self, pair)] - dot * self->inverse_curvature[place_of(self, pair)];
        pending = step_of(self, pair);
    }
    kernels->shift_and_dot(v, amount, pending, pending, self->width);
    *slope = 0;
    for (size_t i = 0; i < self->width; i++) *slope += v[i] * self->here.gradient[i];
    return sum_over_ranks(self, slope, 1);
}

/* Tries a step of 1, and then the least point of the parabola through what is known. */
static covey_status search_line(solver *self, double slope, bool *found) {
    double step = 1;
    *found = false;
    for (int tries = 0; tries < MOST_BACKTRACKS && self->passes < self->options->passes; tries++) {
        for (size_t i = 0; i < self->width; i++)
            self->trial.weights[i] = self->here.weights[i] + step * self->direction[i];
        COVEY_TRY(evaluate(self, &self->trial));
        double rise = self->trial.value - self->here.value;
        *found = rise <= SUFFICIENT_DECREASE * step * slope;
        if (*found) break;
        double fraction = -step * slope / (2 * (rise - step * slope));
        step *= fraction > 0.5 ? 0.5 : fraction > 0.01 ? fraction : 0.01;
    }
    return COVEY_OK;
}

/* Moves to the trial point, and remembers the step if it showed curvature. */
static covey_status advance(solver *self) {
    float *step = step_of(self, self->remembered), *change = change_of(self, self->remembered);
    double curvature = 0, *stretched = self->direction;
    for (size_t i = 0; i < self->width; i++) {
        step[i] = (float)(self->trial.weights[i] - self->here.weights[i]);
        change[i] = (float)(self->trial.gradient[i] - self->here.gradient[i]);
        curvature += (double)step[i] * change[i];
        stretched[i] = change[i];
    }
    COVEY_TRY(preconditioner_apply(&self->preconditioner, 1, stretched));
    double dots[] = {
        curvature, linear_kernels_get()->shift_and_dot(stretched, 0, change, change, self->width)};
    COVEY_TRY(sum_over_ranks(self, dots, 2));
    if (!isfinite(dots[0] + dots[1])) return values_too_large();
    if (dots[0] > 0 && dots[1] > 0) {
        self->inverse_curvature[place_of(self, self->remembered++)] = 1 / dots[0];
        self->oldest += self->remembered - self->oldest > self->history;
        self->scale = dots[0] / dots[1];
    }
    point left = self->here;
    self->here = self->trial;
    self->trial = left;
    return COVEY_OK;
}

static covey_status precondition(solver *self, bool *changed) {
    COVEY_TRY(objective_start(self->problem, self->here.weights, self->direction));
    return preconditioner_make(&self->preconditioner, self->problem, self->direction, changed);
}

/* An outlier makes its feature look far stiffer than it is once that example is fitted. The gains
 * then dwindle for some dozens of steps, before they come back. */
static double least_gain(const solver *self) {
    enum { PATIENT_PASSES = 100 };
    bool patient = self->problem->has_outliers && self->passes < PATIENT_PASSES &&
                   self->problem->model->spec.task.loss == COVEY_LINEAR_LOGISTIC;
    return self->options->termination * self->here.value * (patient ? 1e-6 : 1);
}

static covey_status start(solver *self) {
    bool changed = false;
    COVEY_TRY(precondition(self, &changed));
    if (changed) {
        preconditioner_free(&self->preconditioner);
        COVEY_TRY(objective_recount(self->problem));
        COVEY_TRY(precondition(self, NULL));
    }
    self->scale = 1;
    COVEY_TRY(evaluate(self, &self->here));
    return isfinite(self->here.value) ? COVEY_OK : values_too_large();
}

/* What was remembered is out of date beside a fresh Hessian. */
static covey_status renew(solver *self) {
    bool renewed;
    COVEY_TRY(preconditioner_renew(&self->preconditioner, self->problem,
                                   self->passes - self->renewed_at, &renewed));
    if (!renewed) return COVEY_OK;
    self->renewed_at = self->passes;
    self->oldest = self->remembered;
    self->scale = 1;
    return COVEY_OK;
}

static void report(const solver *self) {
    const covey_linear_options *options = self->options;
    const evaluation *sums = &self->problem->sums;
    covey_linear_progress progress = {.pass = self->passes,
                                      .loss = self->here.value / sums->weight,
                                      .holdout_loss = self->here.holdout_loss};
    if (options->progress && !covey_rank(self->problem->group))
        options->progress(&progress, options->context);
}

static covey_status iterate(solver *self, covey_linear_result *result) {
    const covey_linear_options *options = self->options;
    double best_holdout = INFINITY;
    for (int small_gains = 0, without_gain = 0;;) {
        report(self);
        if (self->here.holdout_loss >= best_holdout) {
            if (++without_gain == options->early_terminate) break;
        } else {
            without_gain = 0;
            best_holdout = self->here.holdout_loss;
            result->best_pass = self->passes;
            result->objective = self->here.value / self->problem->sums.weight;
            memcpy(self->best, self->here.weights, self->width * sizeof *self->best);
        }
        result->converged = small_gains == SMALL_GAINS_TO_STOP;
        if (result->converged || self->passes >= options->passes) break;

        double slope;
        bool found = false;
        COVEY_TRY(renew(self));
        COVEY_TRY(choose_direction(self, &slope));
        if (!isfinite(slope)) return values_too_large();
        /* A gain below the rounding of the sum could not be told from a loss. */
        if (-slope > 1e-14 * self->here.value) COVEY_TRY(search_line(self, slope, &found));
        result->converged = !found && self->passes < options->passes;
        if (!found) break;
        bool small = self->here.value - self->trial.value < least_gain(self);
        small_gains = small ? small_gains + 1 : 0;
        COVEY_TRY(advance(self));
    }
    return objective_finish(self->problem, self->best);
}

covey_status lbfgs_minimise(objective *problem, covey_linear_result *result) {
    COVEY_TRY(objective_prepare(problem));
    solver self = {.problem = problem, .options = problem->options, .width = problem->width};
    covey_status status = agree(problem->group, allocate(&self));
    if (status == COVEY_OK) status = start(&self);
    if (status == COVEY_OK) status = allocate_history(&self, result);
    if (status == COVEY_OK) status = iterate(&self, result);
    result->passes += self.passes;
    result->slots_exchanged = problem->used.count;
    preconditioner_free(&self.preconditioner);
    array_free(self.floats);
    array_free(self.doubles);
    return status;
}
