/* What single cells of a table of games mean: times, flags and results. */
#ifndef COVEY_RATE_CELLS_H
#define COVEY_RATE_CELLS_H

#include "data/date.h"
#include "data/rows.h"

#include <covey/rate.h>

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
covey_status read_time(time_reader *times, row_reader *in, size_t column, double *time);

/* The same from three columns. */
covey_status read_split_date(time_reader *times, row_reader *in, const size_t year_month_day[3],
                             double *days);

/* What one column's short cells were found to mean, since a few spellings fill it. Start from {0}.
 */
typedef struct cell_memo {
    struct memo_entry {
        uint64_t letters;
        double meaning;
    } entries[64];
} cell_memo;

/* Empty is false. */
covey_status read_flag(cell_memo *memo, row_reader *in, size_t column, bool *flag);

/* Whose result a column tells. */
typedef enum result_view {
    OF_HOME_SIDE,
    OF_FIRST_SIDE,
    OF_WINNER /* it may also say which side that is, as 1, 2, A or B */
} result_view;

/* A result such as "H", "draw", "1/2" or "2-1". The lead of the side that is listed first is above,
 * at or below 0, or NAN if the game has not been played. Returns false for any other cell. */
bool read_lead(cell_memo *memo, row_reader *in, size_t column, result_view view, double *lead);
covey_status refuse_result(row_reader *in, size_t column);

/* A number, or one as in "2nd", "T2" or "=2". Gives NAN for a missing value. */
covey_status read_place(row_reader *in, size_t column, double *place);

#endif
