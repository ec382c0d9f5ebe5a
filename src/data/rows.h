/* The rows of a table, one after another, in memory that does not grow with the file. Every learner
 * reads through this. Messages leave out the file's name. */
#ifndef COVEY_DATA_ROWS_H
#define COVEY_DATA_ROWS_H

#include "data/held_file.h"
#include "data/table.h"

#include <stdint.h>

#define NO_COLUMN SIZE_MAX

/* Long whole numbers are identifiers, which a double would confuse. */
#define LEAST_IDENTIFIER 1e15

typedef struct row_reader row_reader;

typedef enum column_kind {
    COLUMN_NUMBERS, /* or what should be, such as <0.1, which is refused where it is read */
    COLUMN_TEXT,    /* words that repeat: categories, or to a matrix, names */
    COLUMN_NAMES,   /* ids, and text that does not repeat */
    COLUMN_TOTALS,
    COLUMN_DOUBTFUL /* numbers that may be either: before learning from them, return rows_ask */
} column_kind;

typedef enum column_doubt {
    DOUBT_NONE,
    DOUBT_TITLE,
    DOUBT_ORDER,
    DOUBT_DISTINCT,
    DOUBT_SCALE,
    DOUBT_CODES,
    DOUBT_TOTAL,
    DOUBT_COUNT
} column_doubt;

typedef struct column_note {
    uint8_t kind, doubt;
    bool given;      /* the user has said what kind it is */
    bool flags;      /* true and yes are 1, and false and no are 0 */
    bool numberless; /* in the sample */
} column_note;

/* No column before `first_value` or from `values_end` on holds values. */
typedef struct row_columns {
    size_t width, first_value, values_end;
    bool titled;
} row_columns;

/* A number, so that 1 and 1.0 are one label, or else text. */
typedef struct row_label {
    const char *text; /* NULL for a number */
    double number;
} row_label;

/* One way to store rows. */
typedef struct row_format {
    const char *unit;                      /* what a row's number counts: "line" or "row" */
    covey_status (*rewind)(row_reader *);  /* to before the first row of values */
    covey_status (*advance)(row_reader *); /* sets `row` */
    void (*close)(row_reader *);           /* frees what `state` holds */
    /* The rest may be NULL. These two serve where `row` has only its number: */
    const char *(*cell)(const row_reader *, size_t column);
    cell_kind (*value)(const row_reader *, size_t column, double *value);
    /* A faster rows_next: */
    covey_status (*next)(row_reader *, double *values, row_label *label);
} row_format;

/* Formats fill this in; others only read it. */
struct row_reader {
    const row_format *format;
    void *state;
    held_file held;
    const table_reader *table; /* if the format is a text table */
    row_columns columns;
    table_row titles;        /* none without a header */
    size_t untitled;         /* columns before the first title, where R leaves out the corner */
    const table_row *sample; /* the first few rows of values, for telling what they hold */
    size_t sample_count;
    column_note *notes;             /* NULL after rows_open_titled */
    size_t total_line, footer_line; /* rows_advance omits one, and all from the other; 0 for none */
    size_t cells_wanted; /* may be lowered after rows_rewind, so that rows are split only so far */
    table_row row;       /* its `line` is 0 before the first and after the last */

    const size_t *chosen; /* for rows_next */
    size_t chosen_count, label;
    const bool *words; /* if set, it gives NAN for a gap, and for text in the columns so marked */
};

/* A text table, an ARFF file or an npy array, whose columns of names and values are told apart. */
covey_status rows_open(const char *path, const covey_table_options *options, row_reader **opened);

/* The same for a matrix, whose values have one unit. Rows of totals are left to the caller. */
covey_status rows_open_matrix(const char *path, const covey_table_options *options,
                              row_reader **opened);

/* A text table, for a caller that knows its columns by their titles. The first rows
 * are tried as the header until `accept` takes one. A header that comes again is passed over. */
typedef covey_status header_test(const row_reader *reader, void *context);
covey_status rows_open_titled(const char *path, const covey_table_options *options,
                              header_test *accept, void *context, row_reader **opened);

/* A text table in memory, which must outlast the reader: as rows_open_titled, or without `accept`
 * as rows_open. */
covey_status rows_open_text(const char *text, size_t size, const covey_table_options *options,
                            header_test *accept, void *context, row_reader **opened);

/* For a format's own opening: a reader with `state_bytes` of zeroed state. */
covey_status rows_create(const row_format *format, size_t state_bytes, row_reader **created);

/* The failure of a format that finds other columns after rewinding. */
covey_status rows_changed(void);

/* Takes NULL too. Every opening leaves NULL after a failure. */
void rows_close(row_reader *reader);
covey_status rows_keep_if_open(covey_status status, row_reader **reader);

static inline row_columns rows_columns(const row_reader *reader) { return reader->columns; }

static inline column_kind rows_kind(const row_reader *reader, size_t column) {
    return (column_kind)reader->notes[column].kind;
}

static inline bool rows_may_hold_values(const row_reader *reader, size_t column) {
    return rows_kind(reader, column) == COLUMN_NUMBERS ||
           rows_kind(reader, column) == COLUMN_DOUBTFUL;
}

/* "" if it has none. */
const char *rows_title(const row_reader *reader, size_t column);

/* The first column with the earliest of the words (see find_word) as its title, and the last if it
 * is another. Either may be NO_COLUMN. Returns how many have that title. */
size_t rows_find_twins(const row_reader *reader, const char *words, size_t *column, size_t *twin);

/* The same for one column. Fails if two have the title. */
covey_status rows_find_column(const row_reader *reader, const char *words, size_t *column);

/* The column that a user means by a title, in its own letter case or else any, or by a number from
 * 1; or NO_COLUMN. */
size_t rows_named_column(const row_reader *reader, const char *name, bool *by_title);

/* Fails with the problem and a list of the titles. */
covey_status rows_refuse_header(const row_reader *reader, const char *problem, ...)
    __attribute__((format(printf, 2, 3)));

/* Cell by cell: after rows_rewind, each rows_advance gives a row, until `row.line` is 0. */
covey_status rows_rewind(row_reader *reader);
covey_status rows_advance(row_reader *reader);

/* A cell of the current row; "" for NO_COLUMN, and in an array. It lasts until the next call. */
static inline const char *rows_cell(const row_reader *reader, size_t column) {
    return reader->format->cell ? reader->format->cell(reader, column)
                                : table_cell(&reader->row, column);
}

static inline char rows_decimal_mark(const row_reader *reader) {
    return (char)(reader->table ? table_decimal_mark(reader->table) : '.');
}

/* Reads any cell's text with the table's decimal mark. */
static inline cell_kind rows_text_value(const row_reader *reader, const char *cell, double *value) {
    return reader->table ? table_value(reader->table, cell, value) : read_cell(cell, '.', value);
}

/* The same for a cell of this column, where True may be 1. */
static inline cell_kind rows_cell_value(const row_reader *reader, size_t column, const char *cell,
                                        double *value) {
    const cell_kind kind = rows_text_value(reader, cell, value);
    const bool flags = kind == CELL_TEXT && reader->notes && reader->notes[column].flags;
    return flags && read_boolean(cell, value) ? CELL_NUMBER : kind;
}

static inline cell_kind rows_value(const row_reader *reader, size_t column, double *value) {
    if (column == NO_COLUMN) return CELL_MISSING;
    if (reader->format->value) return reader->format->value(reader, column, value);
    return rows_cell_value(reader, column, table_cell(&reader->row, column), value);
}

/* Gives NAN for a missing value, and fails on text. */
covey_status rows_number(const row_reader *reader, size_t column, double *value);

/* Fails with: column "TITLE" is "CELL", and then the complaint; or with: column "TITLE" is empty.
 */
covey_status rows_refuse(const row_reader *reader, size_t column, const char *complaint, ...)
    __attribute__((format(printf, 3, 4)));
covey_status rows_refuse_empty(const row_reader *reader, size_t column);

/* Puts the line or row before the message of a failure. */
covey_status rows_locate(const row_reader *reader, size_t line, covey_status status);

/* As numbers and a label: rewinds, and chooses what rows_next gives. `columns` must outlast the
 * reading. */
covey_status rows_start(row_reader *reader, const size_t *columns, size_t count, size_t label);

/* Gives finite values. A label that is empty or "?" has the text "", even if a value is refused.
 * Texts last until the next call. At the end of the file `*line` is 0; an array's lines are its
 * rows. */
covey_status rows_next(row_reader *reader, double *values, row_label *label, size_t *line);

row_label row_label_from_text(const char *text);

#endif
