/* What a new model takes a table's columns for. */
#ifndef COVEY_LEARN_LINEAR_TABLE_SURVEY_H
#define COVEY_LEARN_LINEAR_TABLE_SURVEY_H

#include "learn/linear/columns.h"

#include <covey/linear.h>

typedef enum label_sort {
    LABELS_AMOUNTS,
    LABELS_FEW, /* numbers or flags, with at most two values so far */
    LABELS_WORDS
} label_sort;

/* From the first rows, in `head`. Fails with a question where they leave a doubt. */
covey_status survey_table(const covey_linear_data *data, const buffer *head, model_columns *columns,
                          label_sort *labels);

#endif
