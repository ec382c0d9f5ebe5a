/* What a new model takes a table's columns for. */
#ifndef COVEY_LEARN_LINEAR_TABLE_SURVEY_H
#define COVEY_LEARN_LINEAR_TABLE_SURVEY_H

#include "learn/linear/columns.h"

#include <covey/linear.h>

/* From the first rows, in `head`. Fails with a question where they leave a doubt. Sets
 * `*text_labels` if the labels are words. */
covey_status survey_table(const covey_linear_data *data, const buffer *head, model_columns *columns,
                          bool *text_labels);

#endif
