#include "learn/rate/start.h"

#include "data/memory.h"
#include "data/stream.h"
#include "learn/rate/past.h"

#include <string.h>

enum { DRAWLESS_GAMES = 100 }; /* this many without a draw show that the game has none */
static const double UNTUNED_SIGMA = 6, UNTUNED_GAMMA = 0.03; /* in betas */

static void fill(double *setting, double otherwise) {
    if (isnan(*setting)) *setting = otherwise;
}

/* Settings that were left at their defaults are those of the earlier ratings. */
static void inherit_model(rate_start *self, const covey_rate_result *earlier, unsigned fit_again) {
    covey_rate_model *model = &self->model;
    const covey_rate_model *before = &earlier->model, usual = covey_rate_defaults().model;
    if (isnan(before->beta)) return;
    if (model->mean == usual.mean) model->mean = before->mean;
    if (model->beta == usual.beta) model->beta = before->beta;
    if (model->home_mean == usual.home_mean && isnan(model->home_sigma))
        model->home_mean = before->home_mean;
    fill(&model->home_sigma, before->home_sigma);
    if (!(fit_again & COVEY_RATE_TUNE_SIGMA)) fill(&model->sigma, before->sigma);
    if (!(fit_again & COVEY_RATE_TUNE_GAMMA) && earlier->clock == self->games->info.clock)
        fill(&model->gamma, before->gamma);
    if (!(fit_again & COVEY_RATE_TUNE_ROOKIES) && !(model->reversion > 0))
        fill(&model->rookie_gap, before->rookie_gap);
    if (!(fit_again & COVEY_RATE_TUNE_REVERSION) && !(model->rookie_gap > 0) &&
        earlier->clock == self->games->info.clock)
        fill(&model->reversion, before->reversion);
    if (!(fit_again & COVEY_RATE_TUNE_FADE) && earlier->clock == self->games->info.clock &&
        isnan(model->fade)) {
        model->fade = before->fade;
        fill(&model->fade_time, before->fade_time);
    }
    if (fit_again & COVEY_RATE_TUNE_DRAWS) return;
    double pairs = (double)self->games->pairs + (self->earlier ? (double)earlier->games : 0);
    double first_draws = (double)self->games->draws / (pairs + 1);
    fill(&model->draw_probability,
         before->draw_probability > 0 ? before->draw_probability : first_draws);
}

static double draw_share(const covey_rate_games *games) {
    /* Draws alone do not show that nobody can win. */
    return (double)games->draws / (double)(games->pairs + (games->draws == games->pairs));
}

/* Two scores can be level, and a few games do not show that they never are. */
static double unseen_draws(const covey_rate_games *given, size_t games) {
    const char *const *columns = given->info.columns;
    bool scored = columns[COVEY_RATE_HOME_SCORE] ||
                  (columns[COVEY_RATE_FIRST_SCORE] && !columns[COVEY_RATE_LOSER]);
    return scored && games < DRAWLESS_GAMES ? 0.5 / (double)(games + 2) : 0;
}

static const double FOR_EVER = 1e30;

static void complete_model(rate_start *self, const covey_rate_games *given, unsigned tune) {
    covey_rate_model *model = &self->model;
    const covey_rate_games *games = self->games;
    self->tune = tune & ~(unsigned)COVEY_RATE_TUNE_UNSET;
    if (tune & COVEY_RATE_TUNE_UNSET) {
        if (isnan(model->sigma)) self->tune |= COVEY_RATE_TUNE_SIGMA;
        if (isnan(model->gamma)) self->tune |= COVEY_RATE_TUNE_GAMMA;
        if (isnan(model->draw_probability)) self->tune |= COVEY_RATE_TUNE_DRAWS;
        /* Whoever gives sigma or gamma means the plain model. */
        const bool plain = !isnan(model->sigma) || !isnan(model->gamma);
        if (!plain && isnan(model->rookie_gap)) self->tune |= COVEY_RATE_TUNE_ROOKIES;
        if (!plain && isnan(model->reversion)) self->tune |= COVEY_RATE_TUNE_REVERSION;
        if (!plain && isnan(model->fade)) self->tune |= COVEY_RATE_TUNE_FADE;
    }
    fill(&model->rookie_gap, 0);
    fill(&model->reversion, 0);
    fill(&model->fade, 0);
    fill(&model->fade_time, FOR_EVER);
    if (model->reversion > 0) self->tune &= ~(unsigned)COVEY_RATE_TUNE_ROOKIES;
    if (model->rookie_gap > 0) self->tune &= ~(unsigned)COVEY_RATE_TUNE_REVERSION;
    if (!(self->tune & COVEY_RATE_TUNE_SIGMA)) fill(&model->sigma, UNTUNED_SIGMA * model->beta);
    if (!(self->tune & COVEY_RATE_TUNE_GAMMA)) fill(&model->gamma, UNTUNED_GAMMA * model->beta);
    if ((self->tune & COVEY_RATE_TUNE_DRAWS) && !games->draws)
        fill(&model->draw_probability, unseen_draws(given, games->info.games));
    fill(&model->draw_probability, draw_share(games));
    fill(&model->home_sigma, model->beta);

    const covey_rate_result *earlier = self->earlier;
    self->so_far = (lore){{model->home_mean, model->home_sigma}, model->mean};
    if (earlier && model->rookie_gap > 0 && model->mean == earlier->model.mean)
        self->so_far.newcomer_mean = earlier->newcomer_mean;
    if (earlier && model->draw_probability == earlier->model.draw_probability)
        self->recent.draw_probability = earlier->recent.draw_probability;
    if (earlier && earlier->home_sigma > 0 && model->home_mean == earlier->model.home_mean &&
        model->home_sigma == earlier->model.home_sigma) {
        self->so_far.home = (skill){earlier->home_mean, earlier->home_sigma};
        self->recent.home_change = earlier->recent.home_change;
        self->recent.games = earlier->recent.games;
    }
}

static covey_status check_model(const rate_start *self, const covey_rate_games *given) {
    const covey_rate_model *model = &self->model;
    const covey_rate_games *drawn = given->draws ? given : self->games;
    covey_rate_options whole = covey_rate_defaults();
    whole.model = *model; /* now with the earlier settings, which another beta may not suit */
    COVEY_TRY(covey_rate_check_options(&whole));
    if (drawn->draws && model->draw_probability == 0)
        return BAD_DATA("%s %zu has a draw, but the draw probability is 0", drawn->unit,
                        drawn->first_draw);
    if (model->gamma * sqrt(self->span) > RATE_MAX_SIGMA * model->beta)
        return BAD_DATA(
            "a gamma of %g over %g units of time is a drift of more than %g betas; give "
            "a smaller gamma",
            model->gamma, self->span, RATE_MAX_SIGMA);
    return COVEY_OK;
}

static covey_status add_known(rate_start *self, covey_rate_player before) {
    uint32_t player;
    covey_status status = games_find_player(self->games, before.name, &player);
    if (status != COVEY_OK)
        return covey_set_error(status, "among the %s, %s",
                               before.games ? "earlier ratings" : "priors", covey_error());
    if (player != NO_PLAYER && !self->games->careers[player].games) player = NO_PLAYER;
    self->known[self->known_count] = before;
    self->known_numbers[self->known_count++] = player;
    if (player == NO_PLAYER) return COVEY_OK;
    player_facts *facts = &self->facts[player];
    if (!isnan(facts->sigma))
        return BAD_DATA("\"%.60s\" has two priors", roster_name(&self->games->players, player));
    const covey_rate_games_info *info = &self->games->info;
    facts->mean = before.mean / self->model.beta;
    facts->sigma = before.sigma / self->model.beta;
    facts->games = (uint32_t)smaller(before.games, MOST_EARLIER);
    facts->idle =
        (float)rate_idle_time(&before, info->clock, self->games->careers[player].first_time);
    if (info->clock != COVEY_RATE_NO_TIMES)
        self->span = fmax(self->span, info->last_time - before.last_time);
    return COVEY_OK;
}

static covey_status add_prior(rate_start *self, const covey_rate_prior *prior) {
    return add_known(self, (covey_rate_player){.name = prior->player,
                                               .mean = prior->mean,
                                               .sigma = prior->sigma,
                                               .last_time = NAN});
}

/* A prior holds at a player's first game, so it has no say over one who is rated already. */
static covey_status add_priors(rate_start *self, const covey_rate_options *options, roster *seen) {
    const covey_rate_result *earlier = options->earlier;
    uint32_t number;
    for (size_t i = 0; earlier && options->prior_count && i < earlier->player_count; i++) {
        const char *name = earlier->players[i].name;
        COVEY_TRY(roster_add(seen, name, strlen(name), &number));
    }
    const size_t rated = seen->count;
    for (size_t i = 0; i < options->prior_count; i++) {
        const covey_rate_prior *prior = &options->priors[i];
        size_t count = seen->count;
        COVEY_TRY(roster_add(seen, prior->player, strlen(prior->player), &number));
        if (number < rated) continue;
        if (number < count) return BAD_DATA("\"%.60s\" has two priors", prior->player);
        COVEY_TRY(add_prior(self, prior));
    }
    return COVEY_OK;
}

static covey_status gather_players(rate_start *self, const covey_rate_options *options) {
    const covey_rate_games *games = self->games;
    const covey_rate_result *earlier = self->earlier;
    const covey_rate_past *past = self->joined && options->earlier ? options->earlier->past : NULL;
    size_t rated = earlier ? earlier->player_count : 0, kept = past ? past->prior_count : 0;
    const size_t most = rated + kept + options->prior_count;
    COVEY_TRY(array_alloc(&self->known, most, sizeof *self->known));
    COVEY_TRY(array_alloc(&self->known_numbers, most, sizeof *self->known_numbers));
    COVEY_TRY(array_alloc(&self->facts, games->players.count, sizeof *self->facts));
    for (size_t player = 0; player < games->players.count; player++)
        self->facts[player] = (player_facts){.sigma = NAN, .pool = games->careers[player].pool};
    for (size_t i = 0; i < kept; i++) COVEY_TRY(add_prior(self, &past->priors[i]));
    for (size_t i = 0; i < rated; i++) {
        const covey_rate_player *own = &earlier->players[i];
        bool same_clock = earlier->clock == games->info.clock;
        COVEY_TRY(
            add_known(self, (covey_rate_player){.name = own->name,
                                                .mean = own->mean,
                                                .sigma = own->sigma,
                                                .last_time = same_clock ? own->last_time : NAN,
                                                .games = own->games}));
    }
    roster seen = {0};
    covey_status status = add_priors(self, options, &seen);
    roster_free(&seen);
    return status;
}

covey_status rate_start_create(const covey_rate_games *games, const covey_rate_options *options,
                               rate_start *self) {
    const covey_rate_result *earlier = options->earlier;
    *self = (rate_start){.games = games, .earlier = earlier, .model = options->model};
    unsigned fit_again = 0;
    if (earlier && earlier->past) COVEY_TRY(past_check_new(earlier, games));
    if (earlier && earlier->past && earlier->past->kept.games) {
        COVEY_TRY(past_join(earlier->past, games, &self->joined));
        self->games = self->joined;
        self->earlier = NULL;
        if (options->tune & COVEY_RATE_TUNE_UNSET) fit_again = earlier->past->tuned;
    }
    if (earlier) inherit_model(self, earlier, fit_again);
    complete_model(self, games, options->tune);
    self->span = self->games->info.last_time - self->games->info.first_time;
    COVEY_TRY(gather_players(self, options));
    return check_model(self, games);
}

void rate_start_free(rate_start *self) {
    covey_rate_games_free(self->joined);
    array_free(self->known);
    array_free(self->known_numbers);
    array_free(self->facts);
}
