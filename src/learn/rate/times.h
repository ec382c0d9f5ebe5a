/* The times of a table of games. */
#ifndef COVEY_RATE_TIMES_H
#define COVEY_RATE_TIMES_H

#include "data/date.h"
#include "learn/rate/layout.h"

typedef struct time_reader {
    const layout *layout;
    row_reader *in;
    covey_rate_clock clock;
    bool years; /* the numbers are years, or seasons such as 2019/20 */
    date_reader dates;
    bool in_doubt;      /* of the dates' order */
    char last_text[48]; /* many games share a date */
    double last_days;
} time_reader;

covey_status times_check_format(const char *date_format);

/* Reads as many rows as it takes to tell dates from numbers, and the day from the month. */
covey_status times_survey(time_reader *times, const layout *columns, row_reader *in);

/* Of the current row. Gives NAN for a missing value, and 0 in a table without times. */
covey_status read_time(time_reader *times, double *time);

/* Turns the table's times into dates if they are Unix times. */
covey_status times_finish(time_reader *times, double *values, size_t count);

#endif
