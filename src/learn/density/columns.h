/* Which of a file's columns are the features, and which is the label. */
#ifndef COVEY_LEARN_DENSITY_COLUMNS_H
#define COVEY_LEARN_DENSITY_COLUMNS_H

#include "data/rows.h"
#include "learn/density/model.h"

enum { MAX_LISTED = 1024 };

typedef struct column_list {
    size_t columns[MAX_LISTED], count;
} column_list;

typedef struct column_choice {
    size_t features[MAX_DIMS], count;
    bool categorical[MAX_DIMS]; /* by feature, without a model */
    size_t label;               /* or NO_COLUMN */
    column_list ignored;
    bool keeps_ids; /* the user has said which columns name the rows */
    bool by_title;
} column_choice;

/* With a model, finds its features, and its label if the file has it. */
covey_status columns_choose(const row_reader *reader, const covey_density_rows *rows,
                            const covey_density *model, bool for_blend, column_choice *choice);

/* Goes to the first row. With categories, rows may have those and gaps. */
covey_status columns_start(row_reader *reader, const column_choice *choice,
                           const category_set *categories);

/* Says which columns were taken as what. */
covey_status columns_report(const row_reader *reader, const column_choice *choice,
                            const covey_density *model, char text[COVEY_COLUMNS_TEXT_BYTES]);

/* Whether a column that is neither a feature nor the label tells which row is which. */
bool columns_is_name(const row_reader *reader, const column_choice *choice, size_t column);

/* Rows of a caller's matrix as packed doubles. They are finite; but with categories, which are
 * numbered as by categories_number, they may be NaN. */
covey_status matrix_rows(const covey_matrix *matrix, size_t first, size_t count,
                         const category_set *categories, category_set *learning, double *rows);

#endif
