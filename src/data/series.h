/* What the first cells of a column, or of a row, have in common. */
#ifndef COVEY_DATA_SERIES_H
#define COVEY_DATA_SERIES_H

#include "data/table.h"

typedef struct series {
    size_t numbers, flags, words;     /* cells of each sort; a flag is true, false, yes or no */
    size_t marked;                    /* numbers with a sign or unit, as $3.50 and <0.1 */
    size_t texts_repeated;            /* words and marked numbers that have come before */
    double values[TABLE_SAMPLE_ROWS]; /* by position: flags are 1 and 0, and other text is NAN */

    /* The rest describes the numbers. */
    bool whole, distinct;
    bool padded;          /* some have a leading zero, or more digits than a double holds */
    bool rising, ordered; /* strictly; `ordered` may also fall */
    bool even;            /* in steps of one size */
    bool in_runs;         /* as 1, 1, 2, 2, 2, 3, 3 */
    double first, step, least, most;
    double middle, high; /* the median and the upper quartile of their magnitudes */
} series;

/* `table` gives the decimal mark, and may be NULL. Cells past TABLE_SAMPLE_ROWS are ignored. */
void series_of_cells(const table_reader *table, const char *const *cells, size_t count,
                     series *out);
void series_of_column(const table_reader *table, const table_row *rows, size_t count, size_t column,
                      series *out);

/* Whether the cells are text, rather than values of which some cannot be read. */
bool series_is_text(const series *cells);

/* Whether the numbers are too orderly for chance, as years, wavelengths and serial numbers are. */
bool series_is_axis(const series *cells);

/* Whether large whole numbers lie closer together than counts would, as codes and dates do. */
bool series_is_narrow(const series *cells);

typedef enum title_hint {
    TITLE_PLAIN,
    TITLE_MAY_NAME, /* as gene or index, which a table of words could also count */
    TITLE_NAMES     /* as user_id or PassengerId */
} title_hint;

title_hint hint_of_title(const char *title);

#endif
