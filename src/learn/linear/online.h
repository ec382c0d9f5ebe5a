/* Predicts a batch's examples in order, and learns from each. */
#ifndef COVEY_LEARN_LINEAR_ONLINE_H
#define COVEY_LEARN_LINEAR_ONLINE_H

#include "learn/linear/dual.h"
#include "learn/linear/walk.h"

/* All doubles, so that one call sums it over the ranks. Losses are weighted by importance. */
typedef struct tally {
    double examples, features, weight, labelled_weight, label_sum, loss, log_loss;
    double holdout_weight, holdout_loss;
} tally;

typedef struct online {
    covey_linear *model;
    const covey_linear_options *options;
    model_state state; /* the model's, as it is now; a test does not write it back */

    /* What a pass does, set by its caller. */
    bool learning, printing, reporting;
    bool read_only; /* the batches */
    int pass;
    holdout holdout;
    double rate, l1, l2;
    uint64_t *touched; /* a bit for each slot that an update used, or NULL */
    uint64_t *named;   /* a bit for each slot that the model has a name for, or NULL */

    tally tally, last_report;
    double next_report; /* in summed importance, with a step or a factor */
    update_rule rule;
    bool predicts_first; /* as vw does for some flags: before the example has changed anything */
    dual_rule dual_rule;
    float least_score, most_score; /* the task's; NaN leaves that end to the labels */
    walker walker;
    gathered gathered;
    struct repeat *repeats;
    size_t gathered_capacity;
    buffer work;
    float *scores; /* by output; the raw ones follow the clamped */
} online;

covey_status online_init(online *self, covey_linear *model, const covey_linear_options *options);
void online_free(online *self);

/* After a failure, walker.line tells the example. */
covey_status online_batch(online *self, batch *examples);

/* Notes the labels, as learning would. */
covey_status online_survey(online *self, batch *examples);

#endif
