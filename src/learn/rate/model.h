/* The model as the fit uses it, in units of beta. */
#ifndef COVEY_RATE_MODEL_H
#define COVEY_RATE_MODEL_H

#include "learn/rate/game.h"

#include <covey/rate.h>
#include <math.h>

typedef struct skill {
    double mean, sigma;
} skill;

/* What earlier games have taught of all players alike, in the model's own units. */
typedef struct lore {
    skill home;
    double newcomer_mean;
} lore;

typedef struct scaled_model {
    moments newcomer, home;
    double drift; /* variance per unit of time */
    double margin, rookie_gap, reversion;
} scaled_model;

/* What rank 0 tells the others of each player. */
typedef struct player_facts {
    double mean, sigma; /* a sigma of NAN stands for the model's prior */
    float idle;         /* the time from when those held to the player's first game */
    uint32_t games;     /* before this history, up to MOST_EARLIER */
    uint32_t pool : 31;
    bool played_earlier : 1; /* on another rank */
} player_facts;

/* A certain skill still needs a finite precision. */
static inline moments moments_from_sigma(double mean, double sigma) {
    const double least = 1e-9;
    return (moments){mean, sigma > least ? sigma * sigma : least * least};
}

static inline scaled_model rate_scale_model(const covey_rate_model *model, lore so_far) {
    const skill home = so_far.home;
    double beta = model->beta, gamma = model->gamma / beta;
    return (scaled_model){
        .newcomer = moments_from_sigma(so_far.newcomer_mean / beta, model->sigma / beta),
        .home = moments_from_sigma(home.mean / beta, home.sigma / beta),
        .drift = fmax(gamma * gamma, 2e-18 * model->reversion), /* no skill gets too certain */
        .reversion = model->reversion,
        .rookie_gap = model->rookie_gap / beta,
        .margin = rate_draw_margin(model->draw_probability)};
}

/* What a stretch of time does to a skill that reverts: it keeps a share of its distance from the
 * mean, and drifts as it otherwise would in a shorter time. */
typedef struct lapse {
    double kept, time;
} lapse;

static inline lapse lapse_of(double reversion, double time) {
    if (!(reversion > 0)) return (lapse){1, time};
    double lost = -expm1(-fmin(reversion * time, 30));
    return (lapse){1 - lost, lost * (2 - lost) / (2 * reversion)};
}

static inline moments drifted(moments belief, const scaled_model *model, double time) {
    if (!(model->reversion > 0))
        return (moments){belief.mean, belief.variance + model->drift * time};
    const lapse over = lapse_of(model->reversion, time);
    return (moments){model->newcomer.mean + over.kept * (belief.mean - model->newcomer.mean),
                     over.kept * over.kept * belief.variance + model->drift * over.time};
}

static inline moments rate_prior_of(const player_facts *facts, const scaled_model *model) {
    if (isnan(facts->sigma)) return model->newcomer;
    return drifted(moments_from_sigma(facts->mean, facts->sigma), model, facts->idle);
}

/* Half of the rookie gap is closed after this many games. */
enum { ROOKIE_GAMES = 10 };

/* The mean of newcomers moves this share of the way to that of each player who appears, less what
 * experience has added. Without that, a pool whose weak players leave would run away from them. */
#define NEWCOMER_PACE 1e-3

static inline double games_before(const appearance *one, const player_facts *facts) {
    return (double)((one->flags >> EARLIER_SHIFT) + facts->games);
}

static inline bool is_debut(const appearance *one, const player_facts *facts) {
    return !(one->flags >> EARLIER_SHIFT) && isnan(facts->sigma);
}

/* The share of the gap that these games have closed, and that the last of them has. */
static inline double gap_closed(double games) { return games / (games + ROOKIE_GAMES); }

static inline double gap_just_closed(double games) {
    return games > 0 ? ROOKIE_GAMES / ((games + ROOKIE_GAMES) * (games + ROOKIE_GAMES - 1)) : 0;
}

/* The time for which a rated player's skill drifts before a game at `time`. */
static inline double rate_idle_time(const covey_rate_player *player, covey_rate_clock clock,
                                    double time) {
    if (isnan(player->last_time)) return 0;
    return clock == COVEY_RATE_NO_TIMES ? 1 : fmax(time - player->last_time, 0);
}

/* The player's skill at that game, in the result's units. */
static inline moments rate_skill_at(const covey_rate_result *result,
                                    const covey_rate_player *player, double time) {
    const covey_rate_model *model = &result->model;
    const scaled_model unscaled = {.newcomer.mean = model->mean,
                                   .drift = model->gamma * model->gamma,
                                   .reversion = model->reversion};
    return drifted((moments){player->mean, player->sigma * player->sigma}, &unscaled,
                   rate_idle_time(player, result->clock, time));
}

#endif
