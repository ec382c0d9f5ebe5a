/* Drift alone leaves distant forecasts too sure: the underdogs who
 * keep getting games are those who have improved. And over decades the home advantage and the share
 * of draws change. */
#include "learn/rate/recent.h"

#include "data/memory.h"

enum { STRETCHES = 8, MOST_FORECASTS = 16000, NEWTON_STEPS = 8 };
static const double YEAR = 365, NEIGHBOUR = 0.02;

/* What is changed in the forecasts: the log of the margin, the home advantage, and the fade over a
 * stretch. Forecasts of one player err together, so the fade needs more proof. */
enum { MARGIN, HOME, FADE, CHANGES };
static const double CLEAR_GAIN[CHANGES] = {2, 2, 4}; /* in log evidence */
static const double LEAST[CHANGES] = {-8, -3, 0}, MOST = 3;

/* A game of two sides, the better first, in units of the deviation of their difference. */
typedef struct past_forecast {
    float lead, margin;
    float home;  /* what a home advantage of one beta adds */
    float ahead; /* in stretches */
    bool drawn;
} past_forecast;

typedef struct replay {
    trials *all;
    double stretch;
    double *last_times; /* by player, as far as the trials have run */
    past_forecast *forecasts;
    size_t count, stride;
} replay;

static void forecast(replay *self, const appearance *game, double time, double since) {
    const trials *all = self->all;
    const size_t size = game_size(game), second = side_size(game);
    if (second + side_size(game + second) < size) return;
    double home = !!(game[0].flags & AT_HOME) - !!(game[second].flags & AT_HOME);
    moments lead = {0, home * home * all->home.variance[0]};
    for (size_t i = 0; i < size; i++) {
        const uint32_t player = game[i].player;
        moments own = {all->skills[player].mean[0], all->skills[player].variance[0]};
        if (!isnan(self->last_times[player]))
            own = drifted(own, &all->first, time - self->last_times[player]);
        else if (isnan(all->start->facts[player].sigma))
            own.mean = all->newcomer_mean[0];
        const double weight = i < second ? game[i].weight : -game[i].weight;
        lead.mean += weight * own.mean;
        lead.variance += weight * weight * (own.variance + 1);
    }
    const double scale = 1 / sqrt(lead.variance);
    self->forecasts[self->count++] = (past_forecast){
        (float)(lead.mean * scale), (float)(all->margin[0] * sqrt((double)size) * scale),
        (float)(home * scale), (float)((time - since) / self->stretch), game[second].flags & TIED};
}

static void forecast_stretches(replay *self, int stretches) {
    const covey_rate_games *games = self->all->start->games;
    const appearance *counted = games->appearances, *game = counted;
    size_t next = 0;
    /* The first round takes in all that comes before the stretches. */
    for (int left = stretches; left >= 0; left--) {
        const double end = games->info.last_time - left * self->stretch;
        const size_t first = next;
        for (; next < games->info.games && games->times[next] <= end; next++) {
            if (left < stretches && next % self->stride == 0)
                forecast(self, game, games->times[next], games->times[first - 1]);
            game += game_size(game);
        }
        trials_run(self->all, counted, game);
        for (size_t i = first; counted < game; i += counted++->flags & ENDS_GAME)
            self->last_times[counted->player] = games->times[i];
    }
}

/* The forecasts' log evidence, as if one more had been a draw: none in a while does not mean never.
 */
static double weigh(const replay *self, const double changes[CHANGES]) {
    double log_evidence = fmin(changes[MARGIN], NEIGHBOUR);
    const double widening = exp(changes[MARGIN]), home = self->all->home.mean[0] + changes[HOME];
    for (const past_forecast *one = self->forecasts; one < self->forecasts + self->count; one++) {
        double kept = changes[FADE] == 0 ? 1 : exp(-changes[FADE] * one->ahead);
        rate_truncate(one->lead * kept + one->home * home, one->margin * widening, one->drawn,
                      &log_evidence);
    }
    return log_evidence;
}

/* Newton's method on one of the changes. `*height` is the evidence of them all so far. */
static void fit_change(const replay *self, double changes[CHANGES], int which, double *height) {
    double *own = &changes[which], best = 0, top = *height;
    for (int step = 0; step < NEWTON_STEPS; step++) {
        *own = best + NEIGHBOUR;
        double up = weigh(self, changes) - top;
        *own = best - NEIGHBOUR;
        double down = weigh(self, changes) - top;
        if (!(up + down < 0)) break;
        double move = NEIGHBOUR * (down - up) / (2 * (up + down));
        double gain = move * (up - down) / (4 * NEIGHBOUR);
        *own = fmin(fmax(best + fmin(fmax(move, -1), 1), LEAST[which]), MOST);
        if (*own == best || (!step && gain < CLEAR_GAIN[which] / 2)) break;
        double there = weigh(self, changes);
        if (!(there > top)) break;
        best = *own;
        top = there;
        if (fabs(move) < 0.2) break;
    }
    *own = top - *height > CLEAR_GAIN[which] ? best : 0;
    if (*own != 0) *height = top;
}

static void fit_changes(const replay *self, rate_start *start) {
    covey_rate_model *model = &start->model;
    double changes[CHANGES] = {0}, height = weigh(self, changes);
    if ((start->tune & COVEY_RATE_TUNE_DRAWS) && start->games->draws)
        fit_change(self, changes, MARGIN, &height);
    if (start->games->info.home_games && model->home_sigma > 0)
        fit_change(self, changes, HOME, &height);
    fit_change(self, changes, FADE, &height);
    model->fade = changes[FADE] / self->stretch;
    /* The games tell nothing of forecasts that reach further. */
    if (model->fade > 0) model->fade_time = fmin(model->fade_time, self->stretch);
    start->recent.home_change = changes[HOME] * model->beta;
    if (changes[MARGIN] != 0)
        start->recent.draw_probability =
            fmin(erf(self->all->margin[0] * exp(changes[MARGIN]) * M_SQRT1_2), 0.999);
}

covey_status rate_fit_recent(trials *all, rate_start *start) {
    const covey_rate_games *games = start->games;
    const covey_rate_games_info *info = &games->info;
    const double span = info->last_time - info->first_time;
    replay self = {.all = all};
    self.stretch = info->clock == COVEY_RATE_DATES ? fmin(span / 4, YEAR) : span / (2 * STRETCHES);
    if (info->clock == COVEY_RATE_NO_TIMES || !(self.stretch > 1e-30)) return COVEY_OK;
    const int stretches = (int)fmin(span / self.stretch - 1, STRETCHES);
    size_t recent = 0;
    while (recent < info->games &&
           games->times[info->games - 1 - recent] > info->last_time - stretches * self.stretch)
        recent++;
    if (recent == info->games) return COVEY_OK; /* the stretches are lost in the times' rounding */
    self.stride = recent / MOST_FORECASTS + 1;

    covey_rate_model models[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++) models[trial] = start->model;
    trials_restart(all, models, 1);
    COVEY_TRY(array_alloc(&self.last_times, games->players.count, sizeof *self.last_times));
    for (size_t player = 0; player < games->players.count; player++) self.last_times[player] = NAN;
    covey_status status =
        array_alloc(&self.forecasts, recent / self.stride + 1, sizeof *self.forecasts);
    if (status == COVEY_OK) {
        forecast_stretches(&self, stretches);
        fit_changes(&self, start);
        start->recent.games = (double)recent;
    }
    array_free(self.last_times);
    array_free(self.forecasts);
    return status;
}
