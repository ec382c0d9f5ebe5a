/* Puts games in order of time, and follows each player through them. */
#include "data/memory.h"
#include "learn/rate/games.h"

#include <string.h>

enum { AHEAD = 32 }; /* appearances to fetch ahead by */

typedef struct dated_game {
    double time;
    size_t first;
} dated_game;

/* Games of one time keep their order. */
static int by_time(const void *left, const void *right) {
    const dated_game *a = left, *b = right;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static covey_status sort_games(covey_rate_games *games) {
    size_t count = games->info.games, in_order = 1;
    while (in_order < count && games->times[in_order - 1] <= games->times[in_order]) in_order++;
    if (in_order >= count) return COVEY_OK;

    dated_game *order = calloc(count, sizeof *order);
    appearance *sorted = calloc(games->appearance_count, sizeof *sorted);
    if (!order || !sorted) {
        free(order);
        free(sorted);
        return out_of_memory();
    }
    for (size_t game = 0, at = 0; game < count; at += game_size(games->appearances + at), game++)
        order[game] = (dated_game){games->times[game], at};
    qsort(order, count, sizeof *order, by_time);
    for (size_t game = 0, at = 0; game < count; game++) {
        const appearance *from = games->appearances + order[game].first;
        games->times[game] = order[game].time;
        do sorted[at++] = *from;
        while (!(from++->flags & ENDS_GAME));
    }
    free(order);
    free(games->appearances);
    games->appearances = sorted;
    return COVEY_OK;
}

/* While pools are being joined, a career's `pool` is a player of the same pool who is no later. */
static uint32_t founder(career *careers, uint32_t player) {
    while (careers[player].pool != player)
        player = careers[player].pool = careers[careers[player].pool].pool;
    return player;
}

static void join_pools(career *careers, uint32_t one, uint32_t other) {
    one = founder(careers, one);
    other = founder(careers, other);
    if (one != other) careers[one > other ? one : other].pool = one > other ? other : one;
}

covey_status history_arrange(covey_rate_games *games) {
    COVEY_TRY(sort_games(games));
    COVEY_TRY(array_alloc(&games->careers, games->players.count, sizeof *games->careers));
    career *careers = games->careers;
    for (uint32_t player = 0; player < games->players.count; player++)
        careers[player].pool = player;
    bool timed = games->info.clock != COVEY_RATE_NO_TIMES;
    for (size_t i = 0, game = 0; i < games->appearance_count; i++) {
        appearance *one = &games->appearances[i];
        career *own = &careers[one->player];
        if (i + AHEAD < games->appearance_count) __builtin_prefetch(&careers[one[AHEAD].player]);
        double time = games->times[game];
        if (own->games) one->elapsed = timed ? (float)(time - own->last_time) : 1;
        if (!own->games) own->first_time = time;
        one->flags |= (uint32_t)smaller(own->games, MOST_EARLIER) << EARLIER_SHIFT;
        own->times += !own->games++ || time != own->last_time;
        own->last_time = time;
        if (one->flags & ENDS_GAME)
            game++;
        else
            join_pools(careers, one->player, one[1].player);
    }
    /* A player who is named only in unplayed games is in no pool. */
    for (uint32_t player = 0; player < games->players.count; player++) {
        career *own = &careers[player];
        if (!own->games) games->info.players--;
        own->pool = own->pool != player ? careers[own->pool].pool
                    : own->games        ? (uint32_t)games->info.pools++
                                        : 0;
    }
    return COVEY_OK;
}
