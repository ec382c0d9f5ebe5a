/* What one game's result says about its players. Skills are in units of beta. */
#ifndef COVEY_RATE_GAME_H
#define COVEY_RATE_GAME_H

#include "learn/rate/gaussian.h"

#include <covey/status.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ENDS_GAME = 1,
    ENDS_SIDE = 2,
    TIED = 4, /* with the side before */
    AT_HOME = 8,
    LISTED_FIRST = 16,
    UNPLAYED = 32
};

/* In a history, the flags' higher bits count the player's earlier games in it, up to a limit. */
enum { EARLIER_SHIFT = 8, MOST_EARLIER = (1 << 23) - 1 };

/* One player in one game. A game's appearances are adjacent, side by side, the best side first. */
typedef struct appearance {
    uint32_t player;
    uint32_t flags;
    float weight;
    float elapsed; /* since the player's previous game; 0 at the first */
} appearance;

static inline size_t game_size(const appearance *game) {
    size_t size = 1;
    while (!(game[size - 1].flags & ENDS_GAME)) size++;
    return size;
}

static inline size_t side_size(const appearance *side) {
    size_t size = 1;
    while (!(side[size - 1].flags & ENDS_SIDE)) size++;
    return size;
}

/* One against one, at full weight. */
static inline bool is_duel(const appearance *game) {
    return (game[1].flags & ENDS_GAME) && game[0].weight == 1 && game[1].weight == 1;
}

/* Sides that tie share a tier. */
typedef struct tier {
    gaussian own, from_above, from_below;
    double players; /* of a side, on average */
} tier;

typedef struct game_side {
    moments performance;
    double players, weight;
    uint32_t flags;
    force on;
    tier tier; /* of the tier with this index, since there are no more tiers than sides */
} game_side;

enum { MAX_CHAIN_PASSES = 200 };

/* The arrays have one element per appearance of the game. */
typedef struct game_update {
    const double *mean, *variance; /* of each skill, without this game */
    moments home;                  /* likewise */
    double margin;                 /* of a draw, per root of the number of players */
    double *log_evidence;          /* to add to, or NULL */
    game_side *sides;              /* room to work, from rate_sides_alloc */

    double *pull, *grip; /* the results */
    size_t side_count;
    force on_home;
    force on_level; /* on all its skills moving together: 0 if its sides weigh the same */
} game_update;

/* Free it with array_free. */
covey_status rate_sides_alloc(game_side **sides, size_t most_players);

/* Returns the game's size. */
size_t rate_update_game(const appearance *game, game_update *update);

/* The same for a race, which has three or more sides, in steps. Between them the caller settles the
 * messages among the tiers, whose number the first step returns. */
size_t rate_begin_race(const appearance *game, game_update *update);
size_t rate_end_race(const appearance *game, game_update *update);

/* The arrays of a game_update, for one game at a time. */
typedef struct game_room {
    double *mean, *variance, *pull, *grip;
    game_side *sides;
} game_room;

/* Call game_room_free even after a failure. */
covey_status game_room_create(size_t most_players, game_room *room);
void game_room_free(game_room *room);

static inline game_update game_update_in(const game_room *room) {
    return (game_update){.mean = room->mean,
                         .variance = room->variance,
                         .sides = room->sides,
                         .pull = room->pull,
                         .grip = room->grip};
}

/* The skill of the game's player with this index, once the game is counted. */
static inline moments game_room_after(const game_room *room, size_t index) {
    return moments_after((moments){room->mean[index], room->variance[index]},
                         (force){room->pull[index], room->grip[index]});
}

#endif
