/* A table with an entry of a matrix in each row: its row's name, its column's, and its value. */
#ifndef COVEY_DATA_LONG_TABLE_H
#define COVEY_DATA_LONG_TABLE_H

#include "data/block.h"
#include "data/rows.h"

typedef struct long_columns {
    size_t columns[3]; /* row, column and value */
    size_t count;      /* 0 if the table is not long; 2 if each entry counts as 1 */
} long_columns;

/* `given` is the user's list of columns, "no", or NULL. May read rows, and fail with a question. */
covey_status long_table_find(row_reader *reader, const char *given, long_columns *found);

/* The matrix is sparse, and its rows and columns are in the order of their names. */
covey_status long_table_read(row_reader *reader, const long_columns *chosen,
                             block_builder *builder);

#endif
