/* Which column of a table of games holds what. */
#ifndef COVEY_RATE_LAYOUT_H
#define COVEY_RATE_LAYOUT_H

#include "data/rows.h"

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
    size_t year, month;              /* if the time's column has only the day; or NO_COLUMN */
} layout;

/* In a row per game. The other side's role is the next. */
static inline covey_rate_role layout_first_side(layout_shape shape) {
    return shape == HOME_AND_AWAY      ? COVEY_RATE_HOME
           : shape == WINNER_AND_LOSER ? COVEY_RATE_WINNER
                                       : COVEY_RATE_FIRST;
}

/* A header_test. `context` is a layout whose format is set. */
covey_status layout_find(const row_reader *in, void *context);

#endif
