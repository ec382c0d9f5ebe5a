/* Which column of a table of games holds what. */
#ifndef COVEY_RATE_LAYOUT_H
#define COVEY_RATE_LAYOUT_H

#include "learn/rate/cells.h"

#include <covey/rate.h>

/* In order of preference. */
typedef enum layout_shape {
    HOME_AND_AWAY,
    WINNER_AND_LOSER,
    TWO_SIDES,
    ROW_PER_PLAYER
} layout_shape;

typedef struct layout {
    const covey_rate_format *format;
    layout_shape shape;
    size_t column[COVEY_RATE_ROLES]; /* NO_COLUMN for the roles that are not read */
    size_t twin[COVEY_RATE_ROLES];   /* a later column with the same title, or NO_COLUMN */
    size_t year, month, day;         /* of a date in parts, which may lack its day; or NO_COLUMN */
    size_t lone_score; /* one side's score, if it holds the whole result; or NO_COLUMN */
    result_view view;  /* of the verdict */
} layout;

/* In a row per game. The other side's role is the next. */
static inline covey_rate_role layout_first_side(layout_shape shape) {
    return shape == HOME_AND_AWAY      ? COVEY_RATE_HOME
           : shape == WINNER_AND_LOSER ? COVEY_RATE_WINNER
                                       : COVEY_RATE_FIRST;
}

/* The one column that tells who won, where two scores do not. */
size_t layout_verdict(const layout *self);

bool is_year_title(const char *title);

/* Whether the column starts with a season such as 2019/20. */
bool layout_has_seasons(const row_reader *in, size_t column);

/* A header_test. `context` is a layout whose format is set. */
covey_status layout_find(const row_reader *in, void *context);

#endif
