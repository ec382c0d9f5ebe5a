/* The games of a chess PGN file, as rows whose columns are their tags. */
#ifndef COVEY_RATE_PGN_H
#define COVEY_RATE_PGN_H

#include "data/rows.h"

#include <covey/rate.h>

/* Leaves NULL if the file does not start with a tag. `path` and `format` must outlast the reader.
 * The columns are Date, White, Black, Result and Termination, and any other tag that the format
 * names. */
covey_status pgn_open(const char *path, const covey_rate_format *format, row_reader **opened);

#endif
