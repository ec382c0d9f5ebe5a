/* The model as the fit uses it, in units of beta. */
#ifndef COVEY_RATE_MODEL_H
#define COVEY_RATE_MODEL_H

#include "learn/rate/gaussian.h"

#include <covey/rate.h>
#include <math.h>

typedef struct skill {
    double mean, sigma;
} skill;

typedef struct scaled_model {
    moments newcomer, home;
    double drift; /* variance per unit of time */
    double margin;
} scaled_model;

/* What rank 0 tells the others of each player. */
typedef struct player_facts {
    double mean, sigma; /* a sigma of NAN stands for the model's prior */
    float idle;         /* the time from when those held to the player's first game */
    uint32_t pool : 31;
    bool played_earlier : 1; /* on another rank */
} player_facts;

/* A certain skill still needs a finite precision. */
static inline moments moments_from_sigma(double mean, double sigma) {
    const double least = 1e-9;
    return (moments){mean, sigma > least ? sigma * sigma : least * least};
}

/* `home` is what is known of the home advantage before these games. */
static inline scaled_model rate_scale_model(const covey_rate_model *model, skill home) {
    double beta = model->beta, gamma = model->gamma / beta;
    return (scaled_model){.newcomer = moments_from_sigma(model->mean / beta, model->sigma / beta),
                          .home = moments_from_sigma(home.mean / beta, home.sigma / beta),
                          .drift = gamma * gamma,
                          .margin = rate_draw_margin(model->draw_probability)};
}

static inline moments rate_prior_of(const player_facts *facts, const scaled_model *model) {
    if (isnan(facts->sigma)) return model->newcomer;
    moments prior = moments_from_sigma(facts->mean, facts->sigma);
    return (moments){prior.mean, prior.variance + model->drift * facts->idle};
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
    double gamma = result->model.gamma;
    return (moments){player->mean, player->sigma * player->sigma +
                                       gamma * gamma * rate_idle_time(player, result->clock, time)};
}

#endif
