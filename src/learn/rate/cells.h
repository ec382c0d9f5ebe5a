/* What single cells of a table of games mean: flags and results. */
#ifndef COVEY_RATE_CELLS_H
#define COVEY_RATE_CELLS_H

#include "data/rows.h"
#include "data/words.h"

/* The first year of a season such as 2019/20 or 2019-2020. */
bool read_season(const char *text, double *year);

/* What one column's short cells were found to mean, since a few spellings fill it. Start from {0}.
 */
typedef struct cell_memo {
    struct memo_entry {
        uint64_t letters;
        double meaning;
    } entries[64];
} cell_memo;

typedef enum flag_kind { IS_DRAW, IS_NEUTRAL, IS_AT_HOME } flag_kind;

/* A missing value is false. */
covey_status read_flag(cell_memo *memo, row_reader *in, size_t column, flag_kind kind, bool *flag);

/* Whose result a column tells: whose score comes first in 2-1, and who has won with W or 1. */
typedef enum result_view {
    OF_HOME_SIDE,
    OF_AWAY_SIDE,
    OF_EITHER_SIDE, /* of those two; only such results as H, A and draw can then be read */
    OF_POOLS,       /* 1, X or 2 for the home side, a draw or the away side */
    OF_FIRST_SIDE,
    OF_WINNER /* it may also say which side that is, as 1, 2, A or B */
} result_view;

/* A result such as "H", "draw", "1/2" or "2-1". The lead of the home or first side is above, at or
 * below 0, or NAN if the game has not been played. Returns false for any other cell. */
bool read_lead(cell_memo *memo, row_reader *in, size_t column, result_view view, double *lead);
covey_status refuse_result(row_reader *in, size_t column, result_view view);

/* Whether a score or a remark says that no game was played out: "W/O", "3-0 awarded". */
bool says_unplayed(const char *text);

/* For a cell beside the one that tells who won: NAN as says_unplayed, 0 for a draw, and else 1. */
double read_remark(cell_memo *memo, row_reader *in, size_t column);

/* A number, or one as in "2nd", "T2" or "=2". Gives NAN for a missing value. */
covey_status read_place(row_reader *in, size_t column, double *place);

#endif
