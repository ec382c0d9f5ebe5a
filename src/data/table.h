/* Text tables as people save them: CSV, TSV and the like, compressed or not. The reader finds the
 * separator and the decimal mark, and passes over titles above the table and blank rows. What the
 * columns mean, and whether the first row is a header, is for the caller. */
#ifndef COVEY_DATA_TABLE_H
#define COVEY_DATA_TABLE_H

#include "data/number.h"

#include <covey/data.h>

enum { TABLE_SAMPLE_ROWS = 64 };

typedef struct table_reader table_reader;

typedef struct table_row {
    const char *const *cells; /* unquoted and trimmed; empty cells at the end are left out */
    size_t count;
    size_t line; /* where it starts in the file; 0 after the last row */
} table_row;

/* The options' texts must outlast the reader. */
covey_status table_open(const char *path, const covey_table_options *options,
                        table_reader **opened);

/* The same for decoded text, which must outlast the reader too. */
covey_status table_open_text(const char *text, size_t size, const covey_table_options *options,
                             table_reader **opened);

/* For further rows of a table whose separator is known. Nothing is sampled or passed over. */
covey_status table_open_rows(const char *text, size_t size, char separator, table_reader **opened);
void table_close(table_reader *table);

/* The table's first few dozen rows, for telling what it holds. They last as long as the reader. */
const table_row *table_sample(const table_reader *table, size_t *count);

/* Brings back the rows that were passed over as titles, and rewinds. For a caller that knows its
 * header by name. Earlier samples are no longer valid. */
covey_status table_keep_titles(table_reader *table);

/* Reads the next row, which lasts until the next call. Splitting may stop after `wanted` cells, so
 * asking for none passes over a row quickly. LINE_SLACK bytes may be loaded from a cell's NUL on.
 */
covey_status table_next(table_reader *table, size_t wanted, table_row *row);
covey_status table_rewind(table_reader *table);

/* The copy's `cells` go to free(). */
covey_status table_copy_row(const table_row *row, table_row *copy);

static inline const char *table_cell(const table_row *row, size_t column) {
    return column < row->count ? row->cells[column] : "";
}

/* Of the last row: its cells with the empty ones at its end, and the lines read so far. */
size_t table_cells_cut(const table_reader *table);
size_t table_line_number(const table_reader *table);

/* The same cells of a row of the sample. */
size_t table_sample_cells_cut(const table_reader *table, size_t row);

/* The line of the last row that was passed over above the table, or 0. */
size_t table_last_title_line(const table_reader *table);

char table_separator(const table_reader *table);

/* Whether the sample's first row is in quotes at both ends, and its second is not. */
bool table_quotes_first_row(const table_reader *table);

/* For read_cell. */
char table_decimal_mark(const table_reader *table);

/* How many leading columns the user has said name the rows. */
static inline size_t table_label_columns(const covey_table_options *options) {
    if (options->labels != COVEY_YES) return 0;
    return options->label_columns > 0 ? (size_t)options->label_columns : 1;
}

/* Reads a cell with the table's decimal mark. */
cell_kind table_value(const table_reader *table, const char *cell, double *value);

/* The error for a cell that table_value found to be no number. `title` may be NULL. */
covey_status table_cell_error(const table_row *row, size_t column, const char *title,
                              cell_kind kind);

#endif
