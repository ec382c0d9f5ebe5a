/* Whether a table's first row names its columns. */
#ifndef COVEY_DATA_TABLE_HEADER_H
#define COVEY_DATA_TABLE_HEADER_H

#include "data/table.h"

typedef struct table_outline {
    size_t width;
    bool header;
    size_t untitled; /* 1 where the header has no corner cell, as R writes it */
} table_outline;

/* Fails with a question where the first row could be titles or values. */
covey_status table_find_outline(const table_reader *table, const covey_table_options *options,
                                table_outline *outline);

#endif
