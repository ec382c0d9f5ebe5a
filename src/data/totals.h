/* Rows and columns that are the sum or the mean of others. They are found by arithmetic: with a
 * title that agrees they are left out, and with either alone they draw a question. */
#ifndef COVEY_DATA_TOTALS_H
#define COVEY_DATA_TOTALS_H

#include "data/rows.h"
#include "data/series.h"

/* Whether the whole title is such as Total or All. */
bool is_total_title(const char *title);

/* Whether a word of it is, as in row_total, rowSums or "All samples". */
bool has_total_word(const char *title);

/* Start from the first two members. */
typedef struct column_totals {
    row_reader *reader;
    bool matrix; /* if not, a total may be a feature like any other, unless it is last and titled */
    bool named;  /* the table has a column of names */
    size_t numbers; /* columns so far, with the sums of each row of the sample */
    double sums[TABLE_SAMPLE_ROWS], flag_sums[TABLE_SAMPLE_ROWS];
    size_t last; /* the last column met, and the one with the largest values */
    size_t largest;
    double largest_size;
} column_totals;

/* Give each column of numbers in turn. Sets the notes of totals. */
void totals_meet_column(column_totals *self, size_t column, const series *cells);
void totals_finish_columns(column_totals *self);

/* Reads to the end, sets the reader's `total_line` and `footer_line`, and counts the other rows. */
covey_status rows_find_totals(row_reader *reader, covey_choice totals, bool matrix, size_t *count);

covey_status ask_about_total(const char *what);

#endif
