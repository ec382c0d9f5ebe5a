/* Checked games, and how they are put together. */
#ifndef COVEY_RATE_GAMES_H
#define COVEY_RATE_GAMES_H

#include "data/roster.h"
#include "learn/rate/game.h"

#include <covey/rate.h>

/* Times, skills and weights beyond these would overflow or lose all precision. */
#define RATE_MAX_TIME 1e18
#define RATE_MAX_SKILL 1e6 /* in betas, for means */
#define RATE_MAX_SIGMA 1e4 /* in betas */
#define RATE_MIN_WEIGHT 1e-6
#define RATE_MAX_WEIGHT 1e6

typedef struct career {
    double first_time, last_time;
    uint32_t games;
    uint32_t times; /* at how many different times */
    uint32_t pool;  /* of players joined by games */
} career;

/* A history is in order of time; fixtures stay as they were listed. */
struct covey_rate_games {
    covey_rate_games_info info;
    covey_rate_purpose purpose;
    covey_rate_spelling spelling;
    bool bare_names; /* as a table's are, in which 101.0 has become 101 */
    roster players;
    roster plain_names; /* numbered as the players are; empty if alike names are kept apart */
    appearance *appearances;
    size_t appearance_count;
    double *times;   /* by game */
    career *careers; /* by player, in a history */
    size_t largest_game;
    size_t pairs, draws; /* of sides next to each other */
    size_t first_draw;   /* the line, row or game that has it */
    char unit[256];      /* which of those three words, after its file if there are several */
};

/* A player's part in a game, as the user gave it. */
typedef struct entrant {
    uint32_t player, team;
    double place; /* NAN: not played */
    float weight;
    bool home;
} entrant;

typedef struct games_builder {
    covey_rate_games *games;
    size_t appearance_room, time_room;
    entrant *entrants; /* of the game that is being added */
    size_t entrant_count, entrant_room;
    uint32_t *marks; /* by player: the last game that they were seen in */
    size_t mark_count, mark_room;
    bool may_be_empty;
} games_builder;

#define NO_PLAYER UINT32_MAX

/* The player whom a name from elsewhere means, by the games' rule for alike names; or NO_PLAYER. */
covey_status games_find_player(const covey_rate_games *games, const char *name, uint32_t *player);

covey_status games_begin(games_builder *builder, covey_rate_purpose purpose, const char *unit);

/* Messages from these leave out the place in the input. */
covey_status games_name_player(games_builder *builder, const char *name, size_t length,
                               uint32_t *player);
covey_status games_check_weight(double weight);
covey_status games_enter(games_builder *builder, entrant one);

/* Makes a game of the entrants so far. The first of them is on the side that is listed first. */
covey_status games_add(games_builder *builder, double time, size_t origin);

/* Frees the builder. With `status` COVEY_OK it hands over the games. */
covey_status games_end(games_builder *builder, covey_status status, covey_rate_games **games);

/* Sorts a history by time, and works out the careers and the time between games. */
covey_status history_arrange(covey_rate_games *games);

#endif
