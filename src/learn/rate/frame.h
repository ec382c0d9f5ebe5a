/* The rows of a table whose columns are in memory, as a data frame's are. */
#ifndef COVEY_RATE_FRAME_H
#define COVEY_RATE_FRAME_H

#include "data/rows.h"

#include <covey/rate.h>

covey_status frame_open(const covey_rate_table *table, row_reader **opened);

/* Whether the reader is a frame's, and this column holds days since 1970. */
bool frame_holds_days(const row_reader *reader, size_t column);

#endif
