/* Games from the rows of one table. */
#ifndef COVEY_RATE_READ_H
#define COVEY_RATE_READ_H

#include "learn/rate/games.h"
#include "learn/rate/times.h"

/* Adds the games of a table whose times have been surveyed. */
covey_status read_games(time_reader *times, games_builder *builder);

#endif
