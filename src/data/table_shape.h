/* Which of a table's cells are names, and which are the matrix. */
#ifndef COVEY_DATA_TABLE_SHAPE_H
#define COVEY_DATA_TABLE_SHAPE_H

#include "data/table.h"

typedef struct table_shape {
    table_reader *table;
    const table_row *sample;
    size_t sample_count;
    bool header;
    size_t header_shift; /* 1 where the header has no corner cell, as R writes it */
    /* A row has names up to `labels`, values up to `values_end`, perhaps a total, and further names
     * from `notes` up to `width`. */
    size_t labels, values_end, notes, width;
    size_t rows; /* of values */
} table_shape;

/* Completes a shape whose `table` is set, and leaves the table at its first row of values. */
covey_status table_shape_find(table_shape *shape, const covey_table_options *options);

/* The same without reading to the end: `rows` stays 0, and a last row of totals goes unnoticed. */
covey_status table_shape_find_columns(table_shape *shape, const covey_table_options *options);

/* "" if the column has none. */
const char *table_shape_title(const table_shape *shape, size_t column);

#endif
