/* The additive expert's penalty falls until the held rows' loss does not. Its table is the mean of
 * the folds'. */
#include "learn/agree.h"
#include "learn/density/blend/trial.h"

#include <covey/collectives.h>
#include <math.h>

enum { PENALTIES = 7 };

#define FIRST_PENALTY 256.0  /* each is a quarter of the last */
#define WORTH_GOING_ON 0.003 /* of the loss */

typedef struct search {
    trial *trial;
    additive_basis basis;
    size_t size;      /* of one fold's coefficients */
    double *x, *best; /* by fold */
    strip *scores, *best_scores;
    pool arrays;
} search;

static int owner_of(const search *self, size_t f) {
    return (int)(f % (size_t)covey_size(self->trial->crew));
}

static covey_status prepare(search *self) {
    trial *job = self->trial;
    blend *made = job->blend;
    COVEY_TRY(trial_nominate(job, VIEW_KINDS, 0, &self->best_scores));
    POOL_ALLOC(&self->arrays, self->scores, job->folds.tiles * made->classes);
    self->basis.table_values = additive_table_values(made->rulers, made->features, made->classes);
    POOL_ALLOC(&made->arrays, made->table, self->basis.table_values);
    if ((size_t)covey_rank(job->crew) >= job->folds.count)
        return pool_alloc(&self->arrays, &self->basis.table, self->basis.table_values,
                          sizeof(double));
    COVEY_TRY(
        additive_prepare(&job->sample, job->profiles, made->rulers, &self->arrays, &self->basis));
    self->size = self->basis.coefficients * made->classes;
    POOL_ALLOC(&self->arrays, self->x, job->folds.count * self->size);
    POOL_ALLOC(&self->arrays, self->best, job->folds.count * self->size);
    return COVEY_OK;
}

static covey_status fit_folds(search *self, double penalty) {
    const fold_set *folds = &self->trial->folds;
    const size_t classes = self->trial->blend->classes;
    memset(self->scores, 0, folds->tiles * classes * sizeof *self->scores);
    for (size_t f = 0; f < folds->count; f++) {
        if (owner_of(self, f) != covey_rank(self->trial->crew)) continue;
        const fold *own = &folds->folds[f];
        double *x = self->x + f * self->size;
        COVEY_TRY(additive_fit(&self->basis, own->training, own->starts[classes], penalty, x));
        additive_tabulate(&self->basis, x);
        for (size_t first = 0; first < own->held_count; first += TILE)
            blend_kernels_here()->look_up(self->basis.table, classes, &self->basis.rows,
                                          own->held + first, smaller(TILE, own->held_count - first),
                                          self->scores +
                                              (own->first_tile + first / TILE) * classes);
        COVEY_TRY(trial_report(self->trial, 0, f, folds->count));
    }
    return COVEY_OK;
}

/* Turns the scores into evidence, and returns their loss. */
static double judge_scores(search *self) {
    const trial *job = self->trial;
    const size_t classes = job->blend->classes;
    double loss = 0;
    for (size_t t = 0; t < job->folds.tiles; t++) {
        strip *own = self->scores + t * classes;
        to_evidence(own, job->blend->shares, classes, true);
        for (size_t i = 0; i < TILE; i++) {
            const uint32_t truth = job->folds.truths[t * TILE + i];
            if (truth != NO_CLASS) loss -= own[truth][i] + log(job->blend->shares[truth]);
        }
    }
    return fmax(loss, 0);
}

static covey_status average_folds(search *self) {
    const trial *job = self->trial;
    additive_basis *basis = &self->basis;
    for (size_t f = 0; f < job->folds.count; f++) {
        if (owner_of(self, f) == covey_rank(job->crew))
            additive_tabulate(basis, self->best + f * self->size);
        COVEY_TRY(covey_broadcast(job->crew, basis->table, basis->table_values, COVEY_F64,
                                  owner_of(self, f)));
        for (size_t i = 0; i < basis->table_values; i++)
            job->blend->table[i] += basis->table[i] / (double)job->folds.count;
    }
    return COVEY_OK;
}

static covey_status run_search(search *self, covey_density_result *result) {
    trial *job = self->trial;
    COVEY_TRY(agree(job->crew, prepare(self)));
    double lowest = INFINITY;
    for (int i = 0; i < PENALTIES; i++) {
        const double penalty = ldexp(FIRST_PENALTY, -2 * i), before = lowest;
        COVEY_TRY(trial_pool_scores(job, fit_folds(self, penalty), self->scores));
        const double loss = judge_scores(self);
        result->lambdas[result->lambda_count] = penalty;
        result->losses[result->lambda_count++] = loss / fmax((double)job->folds.held_count, 1);
        if (loss >= lowest) break;
        job->panel.loss = lowest = loss;
        job->blend->penalty = penalty;
        memcpy(self->best_scores, self->scores,
               job->folds.tiles * job->blend->classes * sizeof(strip));
        if (self->x) memcpy(self->best, self->x, job->folds.count * self->size * sizeof *self->x);
        if (loss > before * (1 - WORTH_GOING_ON)) break;
    }
    return average_folds(self);
}

covey_status try_additive(trial *self, covey_density_result *result) {
    search job = {.trial = self};
    covey_status status = run_search(&job, result);
    pool_free(&job.arrays);
    return status;
}
