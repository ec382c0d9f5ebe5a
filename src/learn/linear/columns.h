/* The columns of the table that a model was learned from. Start from {0}, which is none. */
#ifndef COVEY_LEARN_LINEAR_COLUMNS_H
#define COVEY_LEARN_LINEAR_COLUMNS_H

#include "learn/linear/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* These letters are saved. */
typedef enum column_use {
    AS_LABEL = 'L',
    AS_WEIGHT = 'W',
    AS_NUMBER = 'N',
    AS_CATEGORY = 'C',
    AS_NAME = 'T', /* which becomes the example's tag */
    AS_NOTHING = 'X'
} column_use;

typedef struct model_column {
    column_use use;
    const char *title;
} model_column;

typedef struct model_columns {
    buffer text; /* for each column its use, its title and a NUL */
    size_t count, numbers;
    model_column *list;
    bool titled;
} model_columns;

/* Takes columns laid out as in `text`. Fails with COVEY_ERR_ARGUMENT, and leaves `self` alone,
 * unless exactly one is the label. */
covey_status model_columns_set(model_columns *self, const char *text, size_t bytes);
void model_columns_free(model_columns *self);

#endif
