/* The loss and its gradient, summed over all ranks' examples, as a function of the slots in use,
 * in the variables of anchors.h. Each rank holds an equal slice of every vector. All calls but
 * objective_free are collective. */
#ifndef COVEY_LEARN_LINEAR_OBJECTIVE_H
#define COVEY_LEARN_LINEAR_OBJECTIVE_H

#include "learn/linear/anchors.h"
#include "learn/linear/slot_set.h"
#include "learn/linear/store.h"

/* Sums over examples, weighted by importance. */
typedef struct evaluation {
    double loss, examples, weight, holdout_loss, holdout_weight;
} evaluation;

typedef struct objective {
    covey_group *group;
    covey_linear *model;
    const covey_linear_options *options;
    bool holds_model; /* whether this rank's model has the start and gets the result */
    holdout holdout;
    uint64_t examples; /* on this rank's shard */
    const store *store;
    size_t first_batch, batch_step; /* this rank's part of the store */

    anchors anchors;
    size_t *member_places; /* in `used` */
    double *member_work;   /* a number for each member, for each output and one more */
    void *context;
    example_fn *visit; /* of the walk at hand, which gets the new variables */
    slot_list used;
    bool constant_is_free;         /* of the penalty */
    size_t first_free, free_count; /* the places in `used` that bear no penalty */
    size_t feature_count;          /* each has a place for every output */
    size_t slice_features,
        width;      /* of a slice: its features, a multiple of MAX_LANES; its places */
    size_t *widths; /* room for one for each rank */
    double *whole;  /* room for all slices */
    cell_table cells;
    double *scores; /* of one example */
    walker walker;
    buffer scratch;
    evaluation sums;
    double product; /* its logarithm is still to be added to sums.loss */
    struct block_sum *block;
    bool has_outliers; /* some value is out of all scale with its feature's others */
} objective;

/* The loss's second derivative at a score of 0. */
static inline double bend_at_zero(const objective *self) {
    const covey_linear_task *task = &self->model->spec.task;
    if (task->softmax) return 1 / (double)self->model->outputs;
    return task->loss == COVEY_LINEAR_LOGISTIC    ? 0.25
           : task->loss == COVEY_LINEAR_EXPECTILE ? 1
                                                  : 2;
}

static inline double l2_at(const objective *self, size_t place) {
    return place - self->first_free < self->free_count ? 0 : self->options->l2;
}

static inline double l2_of_feature(const objective *self, size_t feature) {
    return l2_at(self, feature * self->model->outputs);
}

static inline uint32_t first_slot_of(const objective *self, size_t feature) {
    return self->used.slots[feature * self->model->outputs];
}

/* The fields down to batch_step are set. Finds the slots in use, and the sums but for the losses.
 */
covey_status objective_prepare(objective *self);
void objective_free(objective *self);

/* Takes the census again, for objective_start in new variables. */
covey_status objective_recount(objective *self);

/* Once for each census: the model's weights, and by feature the diagonal of the Hessian at
 * 0. Leaves in `whole` how often each feature occurs. One of the next two calls may follow. */
covey_status objective_start(objective *self, double *weights, double *curvature);

/* By feature, the sum of its values, weighted as in that Hessian. */
covey_status objective_moments(objective *self, double *moments);

enum { MAX_BLOCK = 256 };

typedef struct hessian_block {
    size_t count, features[MAX_BLOCK];
    uint64_t sparsity; /* one example in so many is used */
    double *hessian;   /* the lower triangle, laid out by triangle_row */
    double
        rounding[MAX_BLOCK]; /* how much of its diagonal may be rounding, for anchored features */
} hessian_block;

/* Estimates the Hessian at 0, with what the anchors add to a penalty on these variables. */
covey_status objective_block(objective *self, hessian_block *block);

/* The next three are not collective. This rank's examples, in the new variables. */
covey_status objective_walk(objective *self, example_fn *visit, void *context);

/* 0 for an example that is not learned from. */
double objective_importance(const objective *self, const example *current);

/* Where a slot stands in `used`, or else the first that is greater. */
size_t objective_place_of(const objective *self, uint32_t wanted);

/* Sets `sums` too. Its loss includes what the anchors add to a penalty on these variables. */
covey_status objective_evaluate(objective *self, const double *weights, double *gradient);
covey_status objective_finish(objective *self, const double *weights);

#endif
