/* Which column of a table of games holds what. */
#ifndef COVEY_RATE_LAYOUT_H
#define COVEY_RATE_LAYOUT_H

#include "learn/rate/source.h"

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
} layout;

/* For source_find_header. `context` is a layout whose format is set. */
covey_status layout_find(const source *in, void *context);

#endif
