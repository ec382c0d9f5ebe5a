#ifndef COVEY_LEARN_LINEAR_OPTIONS_H
#define COVEY_LEARN_LINEAR_OPTIONS_H

#include "data/options.h"

#include <covey/linear.h>

#pragma GCC visibility push(default)
extern const option_row covey_linear_features_table[], covey_linear_task_table[],
    covey_linear_data_table[], covey_linear_options_table[];
#pragma GCC visibility pop

/* For messages. */
#define FEATURE_OPTION(member) NAMED(covey_linear_features, member)
#define TASK_OPTION(member) NAMED(covey_linear_task, member)
#define RUN_OPTION(member) NAMED(covey_linear_options, member)

#endif
