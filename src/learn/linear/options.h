#ifndef COVEY_LEARN_LINEAR_OPTIONS_H
#define COVEY_LEARN_LINEAR_OPTIONS_H

#include "data/options.h"

#include <covey/linear.h>

#pragma GCC visibility push(default)
extern const option_row covey_linear_features_table[], covey_linear_task_table[],
    covey_linear_data_table[], covey_linear_options_table[];
#pragma GCC visibility pop

/* The most evaluations of L-BFGS, unless the passes are given. */
enum { USUAL_LBFGS_PASSES = 1000 };

static inline bool is_smooth(covey_linear_loss loss) {
    return loss != COVEY_LINEAR_HINGE && loss != COVEY_LINEAR_QUANTILE;
}

/* For messages. The command has flags of its own for these two. */
#define IGNORE_OPTION                                                                              \
    (&(const option_row){.flag = "ignore", .value = "LIST", .field = "ignored_columns"})
#define CLASS_LIST_OPTION                                                                          \
    (&(const option_row){.flag = "named_labels", .field = "covey_linear_name_classes"})
#define FEATURE_OPTION(member) NAMED(covey_linear_features, member)
#define TASK_OPTION(member) NAMED(covey_linear_task, member)
#define RUN_OPTION(member) NAMED(covey_linear_options, member)

#endif
