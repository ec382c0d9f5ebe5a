/* What single cells of a table of games mean: times, flags and results. */
#ifndef COVEY_RATE_CELLS_H
#define COVEY_RATE_CELLS_H

#include "data/date.h"
#include "learn/rate/source.h"

/* Reads one column of times, whose first value shows whether they are dates. */
typedef struct time_reader {
    covey_rate_clock clock;
    date_reader dates;
    char last_text[48]; /* many games share a date */
    double last_days;
    size_t doubt_origin; /* of the first date that could be read two ways, or 0 */
    char doubt_text[48];
} time_reader;

covey_status time_reader_init(time_reader *times, const char *date_format);

/* Gives NAN for a missing value. */
covey_status read_time(time_reader *times, source *in, size_t column, double *time);

/* Empty is false. */
covey_status read_flag(source *in, size_t column, bool *flag);

bool means_draw(const char *text);

/* A result such as "H", "draw", "1/2" or "2-1". The lead of the side that is listed first is above,
 * at or below 0, or NAN if the game has not been played. */
covey_status read_lead(source *in, size_t column, bool first_is_home, double *lead);

#endif
