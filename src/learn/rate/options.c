#include "learn/rate/options.h"

#include "learn/rate/games.h"

#include <limits.h>
#include <string.h>

#define REFUSE(...) covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)

static bool read_tune(const char *text, void *options) {
    bool off = text && !strcmp(text, "False");
    ((covey_rate_options *)options)->tune = off ? 0 : COVEY_RATE_TUNE_UNSET;
    return !text || off || !strcmp(text, "True");
}

static bool read_no_tune(const char *text, void *options) {
    (void)text;
    return read_tune("False", options);
}

#define ROW(...) OPTION(covey_rate_options, __VA_ARGS__)
#define MODEL(member, name, ...)                                                                   \
    ROW(model.member, .flag = name, .keyword = #member, .value = "X", __VA_ARGS__)
#define UNSET WORDS(WORD_OR("auto", NAN, "None"))

const option_row covey_rate_options_table[] = {
    HEADING("Model:"),
    MODEL(mean, "mean", .help = "of a new player's skill"),
    MODEL(sigma, "sigma", .help = "its uncertainty (default: fitted)", AT_LEAST(0), UNSET),
    MODEL(beta, "beta", .help = "the spread of a performance", RANGE(1e-30, 1e30)),
    MODEL(gamma, "gamma", .help = "drift per day (default: fitted)", AT_LEAST(0), UNSET),
    MODEL(draw_probability, "draw-probability", .help = "of equals (default: fitted)", RANGE(0, 1),
          .below = true, UNSET),
    MODEL(rookie_gap, "rookie-gap", .help = "skill that experience adds (default: fitted)",
          AT_LEAST(0), UNSET),
    MODEL(reversion, "reversion", .help = "of skills to the mean, per day (default: fitted)",
          RANGE(0, 1e30), UNSET),
    MODEL(fade, "fade", .help = "of a lead in forecasts, per day (default: fitted)", RANGE(0, 1e30),
          UNSET),
    MODEL(fade_time, "fade-time", .help = "days after which a lead fades no further",
          RANGE(0, 1e30), UNSET),
    ROW(tune, .flag = "tune", .keyword = "tune",
        .help = "fit the settings that are not given (the default)", .read = read_tune,
        .form = "True or False"),
    ROW(tune, .flag = "no-tune",
        .help = "let them be 6 betas, 0.03 betas, the share of draws, and 0", .read = read_no_tune),
    MODEL(home_mean, "home-mean", .help = "of the home advantage's prior"),
    MODEL(home_sigma, "home-sigma", .help = "its uncertainty (default: 1 beta)", AT_LEAST(0),
          UNSET),
    ROW(curves, .keyword = "curves"),

    HEADING("Method:"),
    ROW(online, .flag = "online", .keyword = "online",
        .help = "filter only: let no game revise the past"),
    ROW(tolerance, .flag = "tol", .keyword = "tol", .value = "T",
        .help = "move, in betas, that counts as settled", AT_LEAST(0)),
    ROW(max_iterations, .flag = "max-iter", .keyword = "max_iter", .value = "N",
        .help = "iteration limit", RANGE(1, INT_MAX)),
    {0}};

covey_rate_options covey_rate_defaults(void) {
    return (covey_rate_options){.model = {.sigma = NAN,
                                          .beta = 1,
                                          .gamma = NAN,
                                          .draw_probability = NAN,
                                          .home_sigma = NAN,
                                          .rookie_gap = NAN,
                                          .reversion = NAN,
                                          .fade = NAN,
                                          .fade_time = NAN},
                                .tune = COVEY_RATE_TUNE_UNSET,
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
    COVEY_TRY(covey_options_check(covey_rate_options_table, options));
    const covey_rate_model *model = &options->model;
    const covey_rate_result *earlier = options->earlier;
    if (earlier && !earlier->players) return REFUSE("the earlier ratings are not rank 0's");
    const bool inherits = earlier && model->beta == 1 && !isnan(earlier->model.beta);
    const double beta = inherits ? earlier->model.beta : model->beta;
    COVEY_TRY(check_mean(NAMED(covey_rate_options, model.mean), model->mean, beta));
    COVEY_TRY(check_mean(NAMED(covey_rate_options, model.home_mean), model->home_mean, beta));
    COVEY_TRY(check_spread(NAMED(covey_rate_options, model.sigma), fmax(model->sigma, 0), beta));
    COVEY_TRY(check_spread(NAMED(covey_rate_options, model.gamma), fmax(model->gamma, 0), beta));
    COVEY_TRY(check_spread(NAMED(covey_rate_options, model.home_sigma), fmax(model->home_sigma, 0),
                           beta));
    COVEY_TRY(check_spread(NAMED(covey_rate_options, model.rookie_gap), fmax(model->rookie_gap, 0),
                           beta));
    if (model->rookie_gap > 0 && model->reversion > 0)
        return REFUSE("give %s or %s, not both", NAMED(covey_rate_options, model.rookie_gap),
                      NAMED(covey_rate_options, model.reversion));
    if (options->prior_count && !options->priors) return REFUSE("the priors are NULL");
    for (size_t i = 0; i < options->prior_count; i++)
        COVEY_TRY(check_prior(&options->priors[i], beta));
    /* A fit has checked its own, but a table may hold anything. */
    for (size_t i = 0; earlier && !earlier->past && i < earlier->player_count; i++) {
        const covey_rate_player *own = &earlier->players[i];
        COVEY_TRY(check_prior(&(covey_rate_prior){own->name, own->mean, own->sigma}, beta));
    }
    return COVEY_OK;
}

covey_status rate_check_unchanged(const covey_rate_options *options) {
    const covey_rate_options usual = covey_rate_defaults();
    const covey_rate_options theirs = {.model = options->earlier->model};
    if (options->prior_count) return REFUSE("priors need new games");
    for (const option_row *row = covey_rate_options_table; row->type != OPTION_END; row++) {
        if (row->type != OPTION_DOUBLE || row->offset >= sizeof usual.model) continue;
        const long double given = covey_option_number(row, options);
        if (isnan(given) || given == covey_option_number(row, &usual) ||
            given == covey_option_number(row, &theirs))
            continue;
        return REFUSE("without new games, %s stays as the state has it, at %g",
                      covey_option_name(row).text, (double)covey_option_number(row, &theirs));
    }
    return COVEY_OK;
}
