/* What a table is learned with, where the user has not said. vw's one online pass suits a long
 * stream in random order, and tables are mostly short or sorted. */
#ifndef COVEY_LEARN_LINEAR_TABLE_DEFAULTS_H
#define COVEY_LEARN_LINEAR_TABLE_DEFAULTS_H

#include "learn/linear/model.h"

/* Whether a new model of a table is learned by L-BFGS. */
bool table_learns_in_batch(const covey_linear_options *options, const covey_linear_task *task);

/* Refuses COVEY_LINEAR_AUTO for a saved model, where either method might be meant. */
covey_status check_further_learning(const covey_linear_options *options, const covey_linear *model);

static inline bool is_loss_open(const covey_linear_options *options,
                                const covey_linear_task *task) {
    return task->loss == COVEY_LINEAR_SQUARED && !options->keep_loss;
}

/* For a new model whose classes were `found` in the labels, or else given. */
void choose_class_task(const covey_linear_options *options, bool found, covey_linear_task *task);

/* Replaces COVEY_LINEAR_AUTO, and gives L-BFGS its penalty. */
void choose_table_method(covey_linear_options *options, const covey_linear_spec *spec, bool fresh);

#endif
