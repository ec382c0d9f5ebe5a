/* Telling a table from other text, and where its rows end. */
#ifndef COVEY_LEARN_LINEAR_TABLE_TEXT_H
#define COVEY_LEARN_LINEAR_TABLE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a file that starts with these whole lines is a table, and not vw's or LIBSVM's text. */
bool looks_like_table(const char *text, size_t size);

/* Follows the quotes of a text that grows. Start from the first member. */
typedef struct row_scan {
    char separator; /* 0 for any */
    bool quoted;
    size_t scanned, whole;
} row_scan;

/* The length of the whole rows in a text that ends in LF: a quoted cell may have several lines. */
size_t whole_rows(row_scan *scan, const char *text, size_t size);

#endif
