/* A Hessian in doubles resolves a dependence to some six digits only. So a suspect first loses the
 * combination that it shows, and the Hessian is taken again. What is then left of the suspect is
 * either a real difference or mere rounding, and in that case it stays as it was. */
#include "learn/linear/dependents.h"

#include "learn/agree.h"
#include "learn/linear/anchored_weights.h"

enum { MOST_SUSPECTS = 32 };

/* Shares of a feature's curvature that the features before it leave unexplained. */
#define SUSPECT_SHARE 1e-7
#define NO_SHARE 1e-11

typedef struct suspect {
    size_t feature; /* in the block */
    double curvature, rest;
    double ratios[MAX_BLOCK]; /* by the block's features */
} suspect;

typedef struct search {
    objective *problem;
    hessian_block block; /* with a Hessian of its own */
    size_t order[MAX_BLOCK], suspect_count;
    double *factor; /* Cholesky's, in `order`; a row that adds nothing has 0 on the diagonal */
    suspect *suspects;
} search;

static double entry_of(const search *self, const double *hessian, size_t a, size_t b) {
    double value = a < b ? hessian[triangle_row(b) + a] : hessian[triangle_row(a) + b];
    return a == b ? value + l2_of_feature(self->problem, self->block.features[a]) : value;
}

/* Fills a row of the factor, but for its diagonal. Returns the square of that. */
static double factor_row(const search *self, const double *hessian, size_t i) {
    double *row = self->factor + triangle_row(i),
           rest = entry_of(self, hessian, self->order[i], self->order[i]);
    for (size_t j = 0; j < i; j++) {
        const double *earlier = self->factor + triangle_row(j);
        double sum = entry_of(self, hessian, self->order[i], self->order[j]);
        for (size_t k = 0; k < j; k++) sum -= row[k] * earlier[k];
        row[j] = earlier[j] > 0 ? sum / earlier[j] : 0;
        rest -= row[j] * row[j];
    }
    return rest;
}

/* Adds the combination of the earlier features that comes nearest to the i-th. */
static void add_regression(const search *self, size_t i, double *ratios) {
    double left[MAX_BLOCK];
    memcpy(left, self->factor + triangle_row(i), i * sizeof *left);
    for (size_t j = i; j--;) {
        const double *row = self->factor + triangle_row(j),
                     ratio = row[j] > 0 ? left[j] / row[j] : 0;
        for (size_t k = 0; k < j; k++) left[k] -= row[k] * ratio;
        ratios[self->order[j]] += ratio;
    }
}

static void find_suspects(search *self, const double *hessian, const bool *large) {
    for (size_t i = 0; i < self->block.count; i++) {
        size_t feature = self->order[i];
        double rest = factor_row(self, hessian, i), all = entry_of(self, hessian, feature, feature);
        bool suspected =
            large[feature] && rest < SUSPECT_SHARE * all && self->suspect_count < MOST_SUSPECTS;
        self->factor[triangle_row(i) + i] = !suspected && rest > NO_SHARE * all ? sqrt(rest) : 0;
        if (!suspected) continue;
        suspect *found = &self->suspects[self->suspect_count++];
        found->feature = feature;
        found->curvature = all;
        add_regression(self, i, found->ratios);
    }
}

/* With the second Hessian. Leaves a `rest` of 0 to the suspects that are exact combinations. */
static void judge_suspects(search *self) {
    const hessian_block *block = &self->block;
    suspect *next = self->suspects;
    for (size_t i = 0; i < block->count; i++) {
        size_t feature = self->order[i];
        double rest = factor_row(self, block->hessian, i);
        double least = NO_SHARE * entry_of(self, block->hessian, feature, feature);
        if (next < self->suspects + self->suspect_count && next->feature == feature) {
            least = fmax(least, 4 * block->rounding[feature] + 1e-27 * next->curvature);
            add_regression(self, i, next->ratios);
            next++->rest = rest > least ? rest : 0;
        }
        self->factor[triangle_row(i) + i] = rest > least ? sqrt(rest) : 0;
    }
}

/* An anchor that explains no more than the suspect's rest is not worth its time in every example.
 */
static covey_status add_steps(const search *self, const suspect *own, const double *hessian) {
    objective *problem = self->problem;
    for (size_t j = 0; j < self->block.count; j++)
        if (own->ratios[j] * own->ratios[j] * entry_of(self, hessian, j, j) > own->rest)
            COVEY_TRY(anchors_subtract(&problem->anchors, &problem->model->map,
                                       first_slot_of(problem, self->block.features[own->feature]),
                                       first_slot_of(problem, self->block.features[j]),
                                       own->ratios[j]));
    return COVEY_OK;
}

static covey_status anchor_suspects(const search *self, const double *hessian, bool judged) {
    covey_status status = COVEY_OK;
    for (size_t i = 0; i < self->suspect_count && status == COVEY_OK; i++)
        if (!judged || self->suspects[i].rest > 0)
            status = add_steps(self, &self->suspects[i], hessian);
    return agree(self->problem->group, status == COVEY_OK ? place_anchors(self->problem) : status);
}

static covey_status settle_suspects(search *self, const double *hessian, bool *changed) {
    anchors *change = &self->problem->anchors;
    const size_t members = change->count, steps = change->step_count;
    COVEY_TRY(anchor_suspects(self, hessian, false));
    COVEY_TRY(objective_block(self->problem, &self->block));
    judge_suspects(self);
    anchors_truncate(change, members, steps);
    COVEY_TRY(anchor_suspects(self, self->block.hessian, true));
    *changed = change->step_count > steps;
    return COVEY_OK;
}

static covey_status allocate(search *self) {
    size_t size = triangle_row(self->block.count);
    COVEY_TRY(array_alloc(&self->factor, size, sizeof(double)));
    COVEY_TRY(array_alloc(&self->block.hessian, size, sizeof(double)));
    return array_alloc(&self->suspects, MOST_SUSPECTS, sizeof(suspect));
}

covey_status anchor_dependents(objective *problem, const hessian_block *block, const bool *large,
                               bool *changed) {
    search *self = calloc(1, sizeof *self);
    if (!self) return covey_abort(problem->group, "out of memory");
    self->problem = problem;
    self->block = *block;
    self->block.hessian = NULL;
    for (size_t last = 0, placed = 0; last < 2; last++)
        for (size_t i = 0; i < block->count; i++)
            if (large[i] == last) self->order[placed++] = i;
    covey_status status = agree(problem->group, allocate(self));
    if (status == COVEY_OK) find_suspects(self, block->hessian, large);
    if (status == COVEY_OK && self->suspect_count)
        status = settle_suspects(self, block->hessian, changed);
    array_free(self->factor);
    array_free(self->block.hessian);
    array_free(self->suspects);
    free(self);
    return status;
}
