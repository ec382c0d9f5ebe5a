/* vw and LIBSVM text, and rows of a matrix, into batches. */
#ifndef COVEY_LEARN_LINEAR_PARSE_H
#define COVEY_LEARN_LINEAR_PARSE_H

#include "learn/linear/draft.h"
#include "learn/linear/kernels.h"

typedef struct parser {
    const linear_kernels *kernels;
    draft draft;
    buffer stops;
    const char *text;
    uint32_t at;          /* where the next token starts */
    const uint32_t *stop; /* the first delimiter from there on */
    uint64_t largest_index;
    buffer narrow_columns; /* see rows.c */
} parser;

void parser_init(parser *self, const covey_linear *model, draft_rules rules);
void parser_free(parser *self);

/* COVEY_LINEAR_DETECT if the text is all blanks and comments. */
covey_linear_format detect_format(const buffer *text);

/* `text` is whole lines, each ending in LF. Bad lines are no failure: the batch counts them. */
covey_status parse_text(parser *self, const buffer *text, covey_linear_format format, buffer *out);

covey_status check_matrix(const covey_matrix *matrix);

size_t count_entries(const covey_matrix *matrix);

typedef struct row_range {
    size_t first, end;
} row_range;

/* The rows of the batch after `rows`; none at the matrix's end. Start from {0}. */
row_range next_rows(const covey_matrix *matrix, row_range rows);

covey_status parse_rows(parser *self, const covey_linear_data *data, row_range rows, buffer *out);

/* A column's hash is its number, but the column that would meet the intercept takes the last slot.
 */
typedef struct column_swap {
    uint32_t column, hash;
} column_swap;

column_swap column_swap_of(const covey_linear_features *features);

static inline uint32_t column_hash(column_swap swap, uint32_t column) {
    return column == swap.column ? swap.hash : column;
}

#endif
