#include "learn/rate/games.h"

#include <math.h>

#define REFUSE(...) covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)

covey_rate_options covey_rate_defaults(void) {
    return (covey_rate_options){
        .model = {.sigma = 6, .beta = 1, .gamma = 0.03, .draw_probability = NAN, .home_sigma = NAN},
        .max_iterations = 5000,
        .tolerance = 1e-6};
}

static covey_status check_mean(const char *name, double mean, double beta) {
    if (fabs(mean) <= RATE_MAX_SKILL * beta) return COVEY_OK;
    return REFUSE("%s must be within %g betas of 0, and is %g", name, RATE_MAX_SKILL, mean);
}

static covey_status check_spread(const char *name, double sigma, double beta) {
    if (sigma >= 0 && sigma <= RATE_MAX_SIGMA * beta) return COVEY_OK;
    return REFUSE("%s must be from 0 to %g betas, and is %g", name, RATE_MAX_SIGMA, sigma);
}

static covey_status check_prior(const covey_rate_prior *prior, double beta) {
    if (!prior->player || !*prior->player) return REFUSE("a prior has no player's name");
    if (check_mean("mean", prior->mean, beta) || check_spread("sigma", prior->sigma, beta))
        return REFUSE("the prior of \"%.60s\": %s", prior->player, covey_error());
    return COVEY_OK;
}

covey_status covey_rate_check_options(const covey_rate_options *options) {
    if (!options) return REFUSE("the options are NULL");
    const covey_rate_model *model = &options->model;
    double beta = model->beta;
    if (!(beta >= 1e-30 && beta <= 1e30)) return REFUSE("beta must be above 0, and is %g", beta);
    COVEY_TRY(check_mean("the mean", model->mean, beta));
    COVEY_TRY(check_spread("sigma", model->sigma, beta));
    COVEY_TRY(check_spread("gamma", model->gamma, beta));
    COVEY_TRY(check_mean("the home mean", model->home_mean, beta));
    if (!isnan(model->home_sigma))
        COVEY_TRY(check_spread("the home sigma", model->home_sigma, beta));
    if (model->draw_probability < 0 || model->draw_probability >= 1)
        return REFUSE("the draw probability must be at least 0 and below 1, and is %g",
                      model->draw_probability);
    if (options->max_iterations < 1) return REFUSE("the iteration limit must be at least 1");
    if (!(options->tolerance >= 0)) return REFUSE("the tolerance cannot be negative");
    if (options->prior_count && !options->priors) return REFUSE("the priors are NULL");
    for (size_t i = 0; i < options->prior_count; i++)
        COVEY_TRY(check_prior(&options->priors[i], beta));
    return COVEY_OK;
}
