#include "learn/rate/game.h"

#include "data/memory.h"

#include <math.h>

static const double CHAIN_TOLERANCE = 1e-9;

covey_status rate_sides_alloc(game_side **sides, size_t most_players) {
    return array_alloc(sides, most_players, sizeof **sides);
}

covey_status game_room_create(size_t most_players, game_room *room) {
    *room = (game_room){0};
    COVEY_TRY(array_alloc(&room->mean, 4 * most_players, sizeof *room->mean));
    room->variance = room->mean + most_players;
    room->pull = room->variance + most_players;
    room->grip = room->pull + most_players;
    return rate_sides_alloc(&room->sides, most_players);
}

void game_room_free(game_room *room) {
    array_free(room->mean);
    array_free(room->sides);
}

/* The force on the better of two performances. The other gets the opposite pull. */
static force compare(moments better, moments worse, double margin, bool tied,
                     double *log_evidence) {
    double scale = 1 / sqrt(better.variance + worse.variance);
    force on =
        rate_truncate((better.mean - worse.mean) * scale, margin * scale, tied, log_evidence);
    return (force){on.pull * scale, on.grip * scale * scale};
}

static force opposite(force on) { return (force){-on.pull, on.grip}; }

/* A tied side differs from its tier by this variance. It gives two tied sides' difference the
 * variance that it has when spread evenly over the draw margin. */
static double slack(const game_side *side, double margin) {
    return margin * margin * side->players / 3;
}

static gaussian tied_message(const game_side *side, double margin) {
    moments performance = side->performance;
    return gaussian_of((moments){performance.mean, performance.variance + slack(side, margin)});
}

static size_t tie_end(const game_side *sides, size_t first, size_t count) {
    while (++first < count && (sides[first].flags & TIED)) continue;
    return first;
}

static tier join_tied(const game_side *sides, size_t count, const game_update *update) {
    if (count == 1)
        return (tier){.own = gaussian_of(sides->performance), .players = sides->players};
    tier joined = {0};
    for (size_t i = 0; i < count; i++) joined.players += sides[i].players / (double)count;
    for (size_t i = 0; i < count; i++) {
        gaussian message = tied_message(&sides[i], update->margin);
        if (i && update->log_evidence) {
            moments so_far = moments_of(joined.own), next = moments_of(message);
            double variance = so_far.variance + next.variance, gap = so_far.mean - next.mean;
            *update->log_evidence += log(2 * update->margin) +
                                     log(joined.players / (M_PI * variance)) / 2 -
                                     gap * gap / (2 * variance);
        }
        joined.own = gaussian_times(joined.own, message);
    }
    return joined;
}

/* The force on the upper of two tiers, from what each is believed to be without the other. */
static force compare_tiers(const tier *upper, const tier *lower, double margin, moments *better,
                           moments *worse, double *log_evidence) {
    *better = moments_of(gaussian_times(upper->own, upper->from_above));
    *worse = moments_of(gaussian_times(lower->own, lower->from_below));
    return compare(*better, *worse, margin * sqrt(upper->players + lower->players), false,
                   log_evidence);
}

/* Returns how far the lower tier's belief moved, in its standard deviations. */
static double separate(tier *upper, tier *lower, double margin) {
    moments better, worse;
    force on = compare_tiers(upper, lower, margin, &better, &worse, NULL);
    force before = force_of(worse, lower->from_above);
    upper->from_below = message_of(better, on);
    lower->from_above = message_of(worse, opposite(on));
    return fabs(on.pull + before.pull) * sqrt(worse.variance) +
           fabs(on.grip - before.grip) * worse.variance;
}

/* Passes messages down and up the chain of tiers. */
static void order_tiers(game_side *sides, size_t tiers, const game_update *update) {
    for (int pass = 0; pass < MAX_CHAIN_PASSES; pass++) {
        double moved = 0;
        for (size_t step = pass > 0; step + 1 < tiers; step++) {
            size_t i = pass % 2 ? tiers - 2 - step : step;
            double move = separate(&sides[i].tier, &sides[i + 1].tier, update->margin);
            if (move > moved) moved = move;
        }
        if (pass && moved < CHAIN_TOLERANCE) return;
    }
}

/* The log of the integral of exp(tau x - pi x^2 / 2), but for a constant, with x counted from
 * `centre` so that large means do not cancel. */
static double log_mass(gaussian a, double centre) {
    double tau = a.tau - a.pi * centre;
    return (tau * tau / a.pi - log(a.pi)) / 2;
}

/* Expectation propagation's estimate, from the settled messages. Each comparison is scored given
 * all the others, so what two of them both say of the tier between them is put back. */
static void weigh_order(const game_side *sides, size_t tiers, const game_update *update) {
    for (size_t i = 0; i + 1 < tiers; i++) {
        const tier *upper = &sides[i].tier;
        moments better, worse;
        compare_tiers(upper, &sides[i + 1].tier, update->margin, &better, &worse,
                      update->log_evidence);
        if (!i) continue;
        gaussian above = gaussian_times(upper->own, upper->from_above);
        gaussian below = gaussian_times(upper->own, upper->from_below);
        gaussian both = gaussian_times(above, upper->from_below);
        double centre = both.tau / both.pi;
        *update->log_evidence += log_mass(above, centre) + log_mass(below, centre) -
                                 log_mass(both, centre) - log_mass(upper->own, centre);
    }
}

/* Linking tied sides one to the next would favour one of them by its position in the list. */
static size_t form_tiers(game_side *sides, size_t count, const game_update *update) {
    size_t tiers = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = tie_end(sides, first, count);
        sides[tiers++].tier = join_tied(sides + first, end - first, update);
    }
    return tiers;
}

static void read_tiers(game_side *sides, size_t count, const game_update *update) {
    size_t tiers = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = tie_end(sides, first, count);
        const tier *own = &sides[tiers++].tier;
        gaussian outside = gaussian_times(own->from_above, own->from_below);
        for (game_side *side = sides + first; side < sides + end; side++) {
            gaussian message = outside;
            if (end - first > 1) {
                gaussian others = gaussian_over(own->own, tied_message(side, update->margin));
                message =
                    gaussian_widened(gaussian_times(outside, others), slack(side, update->margin));
            }
            side->on = force_of(side->performance, message);
        }
    }
    if (update->log_evidence) weigh_order(sides, tiers, update);
}

static inline size_t sum_sides(const appearance *game, const game_update *update) {
    for (size_t count = 0, i = 0;;) {
        moments sum = game[i].flags & AT_HOME ? update->home : (moments){0, 0};
        double total = 0;
        size_t first = i;
        do {
            double weight = game[i].weight;
            sum.mean += weight * update->mean[i];
            sum.variance += weight * weight * (update->variance[i] + 1);
            total += weight;
        } while (!(game[i++].flags & ENDS_SIDE));
        game_side *side = &update->sides[count++];
        side->performance = sum;
        side->players = (double)(i - first);
        side->weight = total;
        side->flags = game[first].flags;
        if (game[i - 1].flags & ENDS_GAME) return count;
    }
}

/* From the sides' forces to the players'. */
static inline size_t share_out(const appearance *game, game_update *update) {
    const game_side *sides = update->sides;
    size_t count = update->side_count, i = 0;
    update->on_home = update->on_level = (force){0, 0};
    for (const game_side *side = sides; side < sides + count; side++) {
        if (side->flags & AT_HOME) update->on_home = side->on;
        double surplus = side->weight - sides[0].weight;
        update->on_level.pull += side->weight * side->on.pull;
        update->on_level.grip += surplus * surplus * side->on.grip;
        do {
            double weight = game[i].weight;
            update->pull[i] = weight * side->on.pull;
            update->grip[i] = weight * weight * side->on.grip;
        } while (!(game[i++].flags & ENDS_SIDE));
    }
    return i;
}

size_t rate_begin_race(const appearance *game, game_update *update) {
    update->side_count = sum_sides(game, update);
    return form_tiers(update->sides, update->side_count, update);
}

size_t rate_end_race(const appearance *game, game_update *update) {
    read_tiers(update->sides, update->side_count, update);
    return share_out(game, update);
}

size_t rate_update_game(const appearance *game, game_update *update) {
    game_side *sides = update->sides;
    update->side_count = sum_sides(game, update);
    if (update->side_count > 2) {
        order_tiers(sides, form_tiers(sides, update->side_count, update), update);
        return rate_end_race(game, update);
    }
    sides[0].on = compare(sides[0].performance, sides[1].performance,
                          update->margin * sqrt(sides[0].players + sides[1].players),
                          sides[1].flags & TIED, update->log_evidence);
    sides[1].on = opposite(sides[0].on);
    return share_out(game, update);
}
