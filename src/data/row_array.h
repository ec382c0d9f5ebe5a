/* The rows of an npy array. */
#ifndef COVEY_DATA_ROW_ARRAY_H
#define COVEY_DATA_ROW_ARRAY_H

#include "data/rows.h"

/* After a failure too, close the reader. */
covey_status row_array_open(const char *path, row_reader **opened);

#endif
