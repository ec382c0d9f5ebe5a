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

typedef struct beliefs {
    vector mean, variance;
} beliefs;

INLINE beliefs product(const trial_messages *a, const trial_messages *b, size_t lane) {
    vector variance = 1 / (load(a->pi + lane) + load(b->pi + lane));
    return (beliefs){(load(a->tau + lane) + load(b->tau + lane)) * variance, variance};
}

/* Returns how far the belief moves, in its standard deviations, squared. */
INLINE vector send(trial_messages *to, size_t lane, beliefs before, vector pull, vector grip) {
    vector scale = 1 / (1 - before.variance * grip);
    vector pi = grip * scale, tau = (pull + before.mean * grip) * scale;
    vector more_pi = pi - load(to->pi + lane), variance = before.variance / scale;
    vector shift = tau - load(to->tau + lane) - more_pi * (before.mean + before.variance * pull);
    store(to->pi + lane, pi);
    store(to->tau + lane, tau);
    return (shift * shift + more_pi * more_pi * variance) * variance;
}

/* As in game.c, but for all trials at once. */
static void order_tiers(const trials *all, size_t count) {
    const game_side *sides = all->rooms[0].sides;
    for (int pass = 0; pass < MAX_CHAIN_PASSES; pass++) {
        vector moved = {0};
        for (size_t step = pass > 0; step + 1 < count; step++) {
            const size_t i = pass % 2 ? count - 2 - step : step;
            trial_tier *upper = &all->tiers[i], *lower = upper + 1;
            const double reach = sqrt(sides[i].tier.players + sides[i + 1].tier.players);
            for (size_t lane = 0; lane < all->count; lane += LANES) {
                beliefs better = product(&upper->own, &upper->from_above, lane);
                beliefs worse = product(&lower->own, &lower->from_below, lane);
                vector scale = 1 / root(better.variance + worse.variance);
                forces on = truncate_lanes((better.mean - worse.mean) * scale,
                                           load(all->margin + lane) * reach * scale, ~(mask){0},
                                           (mask){0}, false);
                vector pull = on.pull * scale, grip = on.grip * scale * scale;
                send(&upper->from_below, lane, better, pull, grip);
                moved = larger(moved, send(&lower->from_above, lane, worse, -pull, grip));
            }
        }
        if (pass && sum_lanes(moved) < LANES * RACE_TOLERANCE * RACE_TOLERANCE) return;
    }
}

static void put_lane(trial_messages *to, size_t trial, gaussian message) {
    to->pi[trial] = message.pi;
    to->tau[trial] = message.tau;
}

static gaussian get_lane(const trial_messages *from, size_t trial) {
    return (gaussian){from->pi[trial], from->tau[trial]};
}

static size_t begin_race(trials *all, size_t trial, const appearance *game, size_t size,
                         game_update *update) {
    const game_room *room = &all->rooms[trial];
    for (size_t i = 0; i < size; i++) {
        const trial_beliefs *own = &all->skills[game[i].player];
        room->mean[i] = own->mean[trial];
        room->variance[i] = own->variance[trial] + all->drift[trial] * game[i].elapsed;
    }
    *update = game_update_in(room);
    update->home = (moments){all->home.mean[trial], all->home.variance[trial]};
    update->margin = all->margin[trial];
    update->log_evidence = &all->log_evidence[trial];
    return rate_begin_race(game, update);
}

static void update_race(trials *all, block *said, const appearance *game, size_t size) {
    game_update updates[TRIALS];
    size_t tiers = 0;
    for (size_t trial = 0; trial < all->count; trial++)
        tiers = begin_race(all, trial, game, size, &updates[trial]);
    for (size_t i = 0; i < tiers; i++) {
        all->tiers[i] = (trial_tier){0};
        for (size_t trial = 0; trial < TRIALS; trial++)
            put_lane(&all->tiers[i].own, trial,
                     all->rooms[trial < all->count ? trial : 0].sides[i].tier.own);
    }
    order_tiers(all, tiers);
    for (size_t trial = 0; trial < all->count; trial++) {
        const game_room *room = &all->rooms[trial];
        for (size_t i = 0; i < tiers; i++) {
            room->sides[i].tier.from_above = get_lane(&all->tiers[i].from_above, trial);
            room->sides[i].tier.from_below = get_lane(&all->tiers[i].from_below, trial);
        }
        rate_end_race(game, &updates[trial]);
        for (size_t i = 0; i < size; i++) {
            moments after = game_room_after(room, i);
            all->skills[game[i].player].mean[trial] = after.mean;
            all->skills[game[i].player].variance[trial] = after.variance;
        }
        gaussian to_home = message_of(updates[trial].home, updates[trial].on_home);
        said->home_pi[trial] += to_home.pi;
        said->home_tau[trial] += to_home.tau;
    }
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
        update_race(all, said, game, size);
    return size;
}

/* As drifted(), less the plain drift that the update then adds. */
INLINE void revert(trials *all, const appearance *one) {
    do {
        trial_beliefs *own = &all->skills[one->player];
        const double time = one->elapsed, centre = all->first.newcomer.mean;
        for (size_t lane = 0; time > 0 && lane < all->count; lane += LANES) {
            vector rate = load(all->reversion + lane);
            vector kept = exponential(larger(rate * -time, splat(-30)));
            vector shortened = larger((1 - kept * kept) / (2 * rate), splat(0)) - time;
            store(own->mean + lane, centre + kept * (load(own->mean + lane) - centre));
            store(own->variance + lane,
                  kept * kept * load(own->variance + lane) + shortened * load(all->drift + lane));
        }
    } while (!(one++->flags & ENDS_GAME));
}

INLINE void add_experience(trials *all, const appearance *one) {
    do {
        const player_facts *facts = &all->start->facts[one->player];
        double *mean = all->skills[one->player].mean;
        const double closed = gap_just_closed(games_before(one, facts));
        for (size_t lane = 0; lane < all->count; lane += LANES)
            store(mean + lane, is_debut(one, facts)
                                   ? load(all->newcomer_mean + lane)
                                   : load(mean + lane) + closed * load(all->rookie_gap + lane));
    } while (!(one++->flags & ENDS_GAME));
}

INLINE void lead_newcomers(trials *all, const appearance *one) {
    do {
        const double *mean = all->skills[one->player].mean;
        const double closed = gap_closed(games_before(one, &all->start->facts[one->player]));
        for (size_t lane = 0; lane < all->count; lane += LANES) {
            vector raw = load(mean + lane) - closed * load(all->rookie_gap + lane);
            vector newcomer = load(all->newcomer_mean + lane);
            store(all->newcomer_mean + lane, newcomer + NEWCOMER_PACE * (raw - newcomer));
        }
    } while (!(one++->flags & ENDS_GAME));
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
            if (all->first.rookie_gap > 0) add_experience(all, games);
            if (all->first.reversion > 0) revert(all, games);
            size_t size = update_game(all, &said, games);
            if (all->first.rookie_gap > 0) lead_newcomers(all, games);
            games += size;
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
