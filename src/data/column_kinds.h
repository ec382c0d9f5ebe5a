/* Which of a table's columns hold values, and which name its rows. docs/formats.md has the rules.
 */
#ifndef COVEY_DATA_COLUMN_KINDS_H
#define COVEY_DATA_COLUMN_KINDS_H

#include "data/rows.h"

/* Sets the `notes` of a reader that has its titles and sample; a format may have set some to
 * COLUMN_TEXT or COLUMN_NAMES already. In a `matrix` all values have one unit, so more looks out of
 * place. May read rows. */
covey_status rows_find_kinds(row_reader *reader, const covey_table_options *options, bool matrix);

/* The question about a column that is COLUMN_DOUBTFUL. */
covey_status rows_ask(const row_reader *reader, size_t column);

/* Adds to the refusal of a cell the option that makes its column names. */
covey_status rows_offer_names(const row_reader *reader, size_t column);

/* Calls `take` for each column in a user's list of titles, numbers from 1 and ranges such as 2-5,
 * with commas between them. */
covey_status rows_each_listed(const row_reader *reader, const char *list,
                              void (*take)(size_t column, void *context), void *context);

typedef struct column_reference {
    char text[48];
} column_reference;

/* What means this column in such a list: its number, unless another has that as its title. */
column_reference refer_to(const row_reader *reader, size_t column);

/* Adds a part such as "values: a, b, c" to a run's account of its columns, which starts as "". A
 * long list is shortened, and an empty one left out. The text is valid UTF-8. */
void report_columns(char text[COVEY_COLUMNS_TEXT_BYTES], const char *role, const row_reader *reader,
                    const size_t *columns, size_t count);

void report_pair(char text[COVEY_COLUMNS_TEXT_BYTES], const char *role, const char *one,
                 const char *other);

/* Adds the lines above the table, since a row with a name and no values looks like a title. */
void report_titles(char text[COVEY_COLUMNS_TEXT_BYTES], const row_reader *reader);

/* Adds the columns and rows that are left out as totals. */
void report_totals(char text[COVEY_COLUMNS_TEXT_BYTES], const row_reader *reader);

#endif
