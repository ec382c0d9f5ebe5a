#include "learn/rate/trials.h"

#include "learn/rate/kernels/truncate.h"

enum { BLOCK_GAMES = 8, AHEAD = 16 }; /* a block's chances multiply without underflow */

/* The evidence is level where a race's messages settle, so they need not settle closely. */
static const double RACE_TOLERANCE = 1e-3;

/* What the games of a block have said so far. */
typedef struct block {
    double chance[TRIALS], home_pi[TRIALS], home_tau[TRIALS];
} block;

INLINE void update_two_sides(const trials *all, block *said, size_t lane, const appearance *game,
                             size_t size, size_t second) {
    const vector drift = load(all->drift + lane);
    vector lead = {0}, spread = {0};
    for (size_t i = 0; i < size; i++) {
        const trial_beliefs *own = &all->skills[game[i].player];
        double weight = i < second ? game[i].weight : -game[i].weight;
        lead += weight * load(own->mean + lane);
        spread +=
            weight * weight * (load(own->variance + lane) + drift * (double)game[i].elapsed + 1);
    }
    double sign = !!(game[0].flags & AT_HOME) - !!(game[second].flags & AT_HOME);
    vector home_mean = load(all->home.mean + lane), home_variance = load(all->home.variance + lane);
    vector scale = 1 / root(spread + sign * sign * home_variance);
    bool drawn = game[second].flags & TIED;
    const mask every = ~(mask){0};
    forces on = truncate_lanes((lead + sign * home_mean) * scale,
                               load(all->margin + lane) * sqrt((double)size) * scale, every,
                               drawn ? every : ~every, drawn);
    vector pull = on.pull * scale, grip = on.grip * scale * scale;
    for (size_t i = 0; i < size; i++) {
        trial_beliefs *own = &all->skills[game[i].player];
        double weight = i < second ? game[i].weight : -game[i].weight;
        vector variance = load(own->variance + lane) + drift * (double)game[i].elapsed;
        vector reach = weight * variance;
        store(own->mean + lane, load(own->mean + lane) + reach * pull);
        store(own->variance + lane, variance - reach * reach * grip);
    }
    store(said->chance + lane, load(said->chance + lane) * on.chance);
    if (sign == 0) return;
    scale = 1 / (1 - home_variance * grip);
    store(said->home_pi + lane, load(said->home_pi + lane) + grip * scale);
    store(said->home_tau + lane,
          load(said->home_tau + lane) + (sign * pull + home_mean * grip) * scale);
}

static void update_race(trials *all, block *said, size_t trial, const appearance *game,
                        size_t size) {
    const game_room *room = all->room;
    for (size_t i = 0; i < size; i++) {
        const trial_beliefs *own = &all->skills[game[i].player];
        room->mean[i] = own->mean[trial];
        room->variance[i] = own->variance[trial] + all->drift[trial] * game[i].elapsed;
    }
    game_update update = game_update_in(room);
    update.home = (moments){all->home.mean[trial], all->home.variance[trial]};
    update.margin = all->margin[trial];
    update.tolerance = RACE_TOLERANCE;
    update.log_evidence = &all->log_evidence[trial];
    rate_update_game(game, &update);
    for (size_t i = 0; i < size; i++) {
        moments after = game_room_after(room, i);
        all->skills[game[i].player].mean[trial] = after.mean;
        all->skills[game[i].player].variance[trial] = after.variance;
    }
    gaussian to_home = message_of(update.home, update.on_home);
    said->home_pi[trial] += to_home.pi;
    said->home_tau[trial] += to_home.tau;
}

INLINE size_t update_game(trials *all, block *said, const appearance *game) {
    if (game[1].flags & ENDS_GAME) {
        for (size_t lane = 0; lane < all->count; lane += LANES)
            update_two_sides(all, said, lane, game, 2, 1);
        return 2;
    }
    size_t size = game_size(game), second = side_size(game);
    if (second + side_size(game + second) == size)
        for (size_t lane = 0; lane < all->count; lane += LANES)
            update_two_sides(all, said, lane, game, size, second);
    else
        for (size_t trial = 0; trial < all->count; trial++)
            update_race(all, said, trial, game, size);
    return size;
}

INLINE void fetch_ahead(const trial_beliefs *own) {
    __builtin_prefetch(own->mean);
    __builtin_prefetch(own->variance);
}

trials_fn ISA_NAME(rate_trials_);

void ISA_NAME(rate_trials_)(trials *all, const appearance *games, const appearance *end) {
    while (games < end) {
        block said = {0};
        for (size_t trial = 0; trial < TRIALS; trial++) said.chance[trial] = 1;
        for (int i = 0; i < BLOCK_GAMES && games < end; i++) {
            if (end - games > AHEAD + 1) {
                fetch_ahead(&all->skills[games[AHEAD].player]);
                fetch_ahead(&all->skills[games[AHEAD + 1].player]);
            }
            games += update_game(all, &said, games);
        }
        for (size_t lane = 0; lane < all->count; lane += LANES) {
            vector variance = load(all->home.variance + lane);
            vector scale = 1 / (1 + variance * load(said.home_pi + lane));
            store(all->home.mean + lane,
                  (load(all->home.mean + lane) + variance * load(said.home_tau + lane)) * scale);
            store(all->home.variance + lane, variance * scale);
        }
        for (size_t trial = 0; trial < all->count; trial++)
            all->log_evidence[trial] += log(said.chance[trial]);
    }
}
