/* Where one file has a model's columns. */
#ifndef COVEY_LEARN_LINEAR_TABLE_PLAN_H
#define COVEY_LEARN_LINEAR_TABLE_PLAN_H

#include "data/rows.h"
#include "learn/linear/columns.h"

#include <covey/linear.h>

enum { MOST_NAME_COLUMNS = 16 };
#define ABSENT UINT32_MAX

/* A plan is a uint32_t for each of the model's columns, its place in the file or ABSENT, and then
 * this. It follows each piece of a table, so that any rank can parse that. */
typedef struct plan_tail {
    uint32_t width;
    uint32_t name_count, names[MOST_NAME_COLUMNS];
    covey_choice totals;
    char separator, decimal_mark;
    bool titled;
    bool labels_only; /* an example's tag is to be its label, which it has no more than once */
} plan_tail;

typedef struct table_plan {
    uint32_t *places;
    plan_tail tail;
    size_t header_lines; /* with what stands above the header */
    bool divisible;      /* whether shards can start at any line */
    char account[COVEY_COLUMNS_TEXT_BYTES];
} table_plan;

/* `head` is the file's first rows. A file that is learned from must have a label, and no column
 * that the model lacks. After a failure too, free the plan. */
covey_status plan_table(table_plan *plan, const model_columns *columns,
                        const covey_linear_data *data, bool learning, const buffer *head);
void plan_free(table_plan *plan);

/* As rows_each_listed, but passes over the columns that this file lacks. */
void each_listed_here(const row_reader *in, const char *list,
                      void (*take_column)(size_t column, void *context), void *context);

covey_status plan_append(const table_plan *plan, const model_columns *columns, buffer *piece);

/* Goes on with a CRC over all that decides how a table's text is parsed. */
uint64_t crc_of_table_reading(uint64_t crc, const covey_linear_data *data,
                              const model_columns *columns);

/* The size of the text before a piece's plan. */
static inline size_t size_without_plan(const buffer *piece, const model_columns *columns) {
    return piece->size - columns->count * sizeof(uint32_t) - sizeof(plan_tail);
}

#endif
