/* Elo and Glicko-2 for quality.py, in C because tuning runs each of them hundreds of times.
 * Ratings are in logits. Both have a home advantage, and forecast draws by an ordered logit. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct game {
    int64_t day, period; /* a game is forecast from the periods before its own */
    int64_t first, second;
    double home, score; /* 1 if the first is at home; the first's 1, 0.5 or 0 */
} game;

typedef struct settings {
    double home, draw, scale; /* the last multiplies a lead, in forecasts only */
    double step;              /* Elo's K, or Glicko-2's first volatility, per root of a week */
    double deviation, tau;    /* Glicko-2's */
} settings;

typedef struct player {
    double rating, variance, volatility;
    double information, surprise; /* of today's games */
    int64_t last_day;
    int seen;
} player;

static double logistic(double x) { return 1 / (1 + exp(-x)); }
static double attenuation(double variance) { return 1 / sqrt(1 + 3 * variance / (M_PI * M_PI)); }

static double variance_on(const player *own, int64_t day, const settings *given) {
    double most = given->deviation * given->deviation;
    if (!own->seen) return most;
    double weeks = (double)(day - own->last_day) / 7;
    return own->variance + own->volatility * own->volatility * weeks;
}

static double log_loss(const game *one, const player *players, const settings *given) {
    const player *a = &players[one->first], *b = &players[one->second];
    double lead = given->scale * (a->rating - b->rating + given->home * one->home) *
                  attenuation(variance_on(a, one->day, given) + variance_on(b, one->day, given));
    double win = logistic(lead - given->draw), loss = logistic(-lead - given->draw);
    return -log(fmax(one->score == 1 ? win : one->score == 0 ? loss : 1 - win - loss, 1e-300));
}

static void elo_day(const game *one, const game *end, player *players, const settings *given) {
    for (; one < end; one++) {
        player *a = &players[one->first], *b = &players[one->second];
        double expected = logistic(a->rating - b->rating + given->home * one->home);
        a->rating += given->step * (one->score - expected);
        b->rating -= given->step * (one->score - expected);
    }
}

/* Step 5 of Glickman's "Example of the Glicko-2 system", by iterating its equation f(x) = 0. */
static double next_volatility(const player *own, double tau) {
    double v = 1 / own->information, delta = v * own->surprise;
    double a = 2 * log(own->volatility), x = a;
    for (int round = 0; round < 20; round++) {
        double grown = exp(x), total = own->variance + v + grown;
        double next = a + tau * tau * grown * (delta * delta - total) / (2 * total * total);
        if (fabs(next - x) < 1e-6) break;
        x = next;
    }
    return exp(x / 2);
}

static void glicko_settle(player *own, const settings *given) {
    if (own->information == 0) return;
    own->volatility = next_volatility(own, given->tau);
    own->variance = 1 / (1 / own->variance + own->information);
    own->rating += own->variance * own->surprise;
    own->information = own->surprise = 0;
}

static void glicko_arrive(player *own, int64_t day, const settings *given) {
    own->variance = variance_on(own, day, given);
    if (!own->seen) own->volatility = given->step;
    own->seen = 1;
    own->last_day = day;
}

static void glicko_meet(player *own, const player *other, double home, double score) {
    double g = attenuation(other->variance);
    double expected = logistic(g * (own->rating - other->rating + home));
    own->information += g * g * expected * (1 - expected);
    own->surprise += g * (score - expected);
}

/* Each date is a rating period, and deviations grow with the time between them. */
static void glicko_day(const game *begin, const game *end, player *players, const settings *given) {
    for (const game *one = begin; one < end; one++) {
        player *a = &players[one->first], *b = &players[one->second];
        glicko_arrive(a, one->day, given);
        glicko_arrive(b, one->day, given);
        glicko_meet(a, b, given->home * one->home, one->score);
        glicko_meet(b, a, -given->home * one->home, 1 - one->score);
    }
    for (const game *one = begin; one < end; one++) {
        glicko_settle(&players[one->first], given);
        glicko_settle(&players[one->second], given);
    }
}

/* The mean log loss of the games from `first_scored` on. With a deviation of 0 it is Elo's. */
__attribute__((visibility("default"))) double walk_forward(const game *games, size_t count,
                                                           size_t first_scored, size_t player_count,
                                                           const settings *given);

double walk_forward(const game *games, size_t count, size_t first_scored, size_t player_count,
                    const settings *given) {
    player *players = calloc(player_count, sizeof *players);
    if (!players) return NAN;
    double total = 0;
    for (size_t day = 0, forecast = first_scored, end; day < count; day = end) {
        for (; forecast < count && games[forecast].period == games[day].period; forecast++)
            total += log_loss(&games[forecast], players, given);
        for (end = day; end < count && games[end].day == games[day].day;) end++;
        (given->deviation > 0 ? glicko_day : elo_day)(games + day, games + end, players, given);
    }
    free(players);
    return total / (double)(count - first_scored);
}
