/* Numbers to and from text, whatever the process's locale. */
#ifndef COVEY_DATA_NUMBER_H
#define COVEY_DATA_NUMBER_H

#include <covey/types.h>
#include <stdbool.h>

/* Reads a decimal such as -1.5e3, correctly rounded. Returns where it ends, or NULL if `text` does
 * not start with one. One too large gives infinity. */
const char *scan_number(const char *text, double *value);

typedef enum cell_kind {
    CELL_NUMBER,
    CELL_AMBIGUOUS, /* such as 1,234 when the decimal mark is not known */
    CELL_MISSING,   /* empty, NA and the like */
    CELL_TEXT
} cell_kind;

/* As a decimal mark: 1.234 has decimals, but nothing has shown what 1,234 means. */
enum { POINT_UNPROVEN = '?' };

/* Reads a number as spreadsheets save it, with either decimal mark and with grouped digits.
 * `decimal_mark` ('.', ',', POINT_UNPROVEN or 0) settles the cells that could be read both ways. */
cell_kind read_cell(const char *cell, char decimal_mark, double *value);

/* Reads true and yes as 1, and false and no as 0, in any letter case. */
bool read_boolean(const char *cell, double *value);

/* Whether a cell of text is a number with a symbol or a short unit, as <0.1, $3.50 and 12 kg are.
 */
bool is_marked_number(const char *cell);

/* The decimal mark that this cell proves, or 0. */
char proven_decimal_mark(const char *cell);

enum { NUMBER_TEXT_BYTES = 32 };

/* Writes enough digits to read the same COVEY_F32 or COVEY_F64 back. Returns their count. */
size_t format_number(double value, covey_type type, char text[NUMBER_TEXT_BYTES]);

#endif
