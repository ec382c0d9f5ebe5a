/* The rows of a text table, an ARFF file or an npy array, one after another, in memory that does
 * not grow with the file. Messages leave out the file's name. */
#ifndef COVEY_DATA_ROWS_H
#define COVEY_DATA_ROWS_H

#include <covey/data.h>
#include <stdint.h>

#define NO_COLUMN SIZE_MAX

typedef struct row_reader row_reader;

/* Columns before `first_value` and from `values_end` on hold names. */
typedef struct row_columns {
    size_t width, first_value, values_end;
    bool titled;
} row_columns;

/* A number, so that 1 and 1.0 are one label, or else text. */
typedef struct row_label {
    const char *text; /* NULL for a number */
    double number;
} row_label;

covey_status rows_open(const char *path, const covey_table_options *options, row_reader **opened);
void rows_close(row_reader *reader);

row_columns rows_columns(const row_reader *reader);
const char *rows_title(const row_reader *reader, size_t column); /* "" if it has none */

/* Goes to the first row, and chooses what rows_next gives. `columns` must outlast the reading. */
covey_status rows_start(row_reader *reader, const size_t *columns, size_t count, size_t label);

/* Gives finite values. A label that is empty or "?" has the text "". Texts last until the next
 * call. At the end of the file `*line` is 0; an array's lines are its rows. */
covey_status rows_next(row_reader *reader, double *values, row_label *label, size_t *line);

/* A cell of the last row; "" in an array. */
const char *rows_cell(const row_reader *reader, size_t column);

row_label row_label_from_text(const char *text);

#endif
