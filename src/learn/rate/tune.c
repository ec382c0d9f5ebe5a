/* Finds the settings with the most evidence, times a wide prior that decides when games are few.
 * One pass of the filter tries a point and its neighbours, which give a step of Newton's method. */
#include "learn/rate/tune.h"

#include "learn/rate/recent.h"

enum { AXES = 3, MAX_PASSES = 40, SOLVER_ROUNDS = 50 };
static const double NEIGHBOUR = 0.05, LONGEST_STEP = 1;
/* Newton's error after a step this short is about its square. */
static const double LAST_STEP = 0.1, LEAST_GAIN = 1e-3;

/* The prior's centres, in betas. The spread lies between a professional league's, of about 0.5, and
 * the 2 that TrueSkill takes for an open pool. Time may have any unit, so the drift is that from
 * one game of a player to the next; but games that come in a rush do not show that skills change in
 * hours. */
static const double USUAL_SIGMA = 1.5, USUAL_DRIFT = 0.06, MOST_USUAL_DAILY_DRIFT = 0.03;

/* The rookie gap, the reversion and the fade are left at 0 unless the games clearly call for them.
 */
enum { ENOUGH_GAMES = 1000, EXTRAS = COVEY_RATE_TUNE_ROOKIES | COVEY_RATE_TUNE_REVERSION };
static const double CLEAR_GAIN = 5; /* in log evidence */
static const double LEAST_EXTRA = 0.1, MOST_EXTRA = 20;

/* The first eighth of a long history gives the search a cheap start. */
enum { LONG_HISTORY = 400000, HEAD_START = 8 };

typedef enum axis_scale { LOG, LOG_ODDS, LINEAR } axis_scale;

/* A setting, on the scale that it is searched on. */
typedef struct axis {
    double *setting;
    axis_scale scale;
    double unit;
    double low, high;
    double centre, width; /* of the normal prior */
} axis;

/* The log posterior about a point, to second order. */
typedef struct bowl {
    double at[AXES], value, slope[AXES], curve[AXES][AXES];
} bowl;

typedef struct search {
    rate_start *start;
    const covey_rate_options *options;
    axis axes[AXES];
    size_t count;
    trials all;
    size_t appearances; /* of the games that count, from the first on */
    bool warm;          /* the settings come from an earlier climb */
} search;

static double clamp(double value, double low, double high) { return fmin(fmax(value, low), high); }

static double usual_gamma(const covey_rate_games *games) {
    double elapsed = 0;
    for (size_t i = 0; i < games->appearance_count; i++) elapsed += games->appearances[i].elapsed;
    double gaps = (double)(games->appearance_count - games->info.players);
    double gamma = elapsed > 0 ? USUAL_DRIFT * sqrt(gaps / elapsed) : MOST_USUAL_DAILY_DRIFT;
    return games->info.clock == COVEY_RATE_DATES ? fmin(gamma, MOST_USUAL_DAILY_DRIFT) : gamma;
}

/* The rate at which the spread of skills stays that of newcomers. */
static double steady_reversion(const covey_rate_model *model) {
    return clamp(pow(model->gamma / model->sigma, 2) / 2, 1e-25, 1e25);
}

static void choose_axes(search *self, unsigned tune) {
    const covey_rate_games *games = self->start->games;
    covey_rate_model *model = &self->start->model;
    self->count = 0;
    if (tune & COVEY_RATE_TUNE_SIGMA)
        self->axes[self->count++] =
            (axis){&model->sigma, LOG, model->beta, log(0.01), log(100), log(USUAL_SIGMA), 0.7};
    if (tune & COVEY_RATE_TUNE_GAMMA) {
        double high = log(0.9 * RATE_MAX_SIGMA / sqrt(fmax(self->start->span, 1)));
        double centre = fmin(log(usual_gamma(games)), high);
        self->axes[self->count++] =
            (axis){&model->gamma, LOG, model->beta, centre - 12, high, centre, 1};
    }
    /* Unequal sides draw less often than equal ones. */
    double odds = 1.3 * (double)(games->draws + 1) / (double)(games->pairs - games->draws + 3);
    if (tune & COVEY_RATE_TUNE_ROOKIES)
        self->axes[self->count++] =
            (axis){&model->rookie_gap, LINEAR, model->beta, LEAST_EXTRA, MOST_EXTRA, 0, 2};
    else if (tune & COVEY_RATE_TUNE_REVERSION)
        self->axes[self->count++] = (axis){
            &model->reversion, LINEAR, steady_reversion(model), LEAST_EXTRA, MOST_EXTRA, 0, 2};
    else if ((tune & COVEY_RATE_TUNE_DRAWS) && games->draws)
        self->axes[self->count++] =
            (axis){&model->draw_probability, LOG_ODDS, 1, -25, 7, log(odds), 0.7};
}

static double first_position(const axis *line, bool warm) {
    double value = *line->setting / line->unit;
    double at = isnan(value)            ? line->centre
                : line->scale == LOG    ? log(value)
                : line->scale == LINEAR ? value
                : warm                  ? log(value / (1 - value))
                                        : line->centre;
    return clamp(at, line->low, line->high);
}

/* Returns the log prior. */
static double move_to(const search *self, const double at[AXES]) {
    double log_prior = 0;
    for (size_t i = 0; i < self->count; i++) {
        const axis *line = &self->axes[i];
        *line->setting = line->scale == LOG_ODDS ? 1 / (1 + exp(-at[i]))
                         : line->scale == LOG    ? line->unit * exp(at[i])
                                                 : line->unit * at[i];
        log_prior -= pow((at[i] - line->centre) / line->width, 2) / 2;
    }
    return log_prior;
}

static void try_points(search *self, double points[TRIALS][AXES], size_t count,
                       double values[TRIALS]) {
    const covey_rate_games *games = self->start->games;
    covey_rate_model models[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        values[trial] = move_to(self, points[trial]);
        models[trial] = self->start->model;
    }
    trials_restart(&self->all, models, count);
    trials_run(&self->all, games->appearances, games->appearances + self->appearances);
    for (size_t trial = 0; trial < TRIALS; trial++) values[trial] += self->all.log_evidence[trial];
}

/* The trials are the point, a step each way on each axis, and a step on two axes at once. The
 * pairs of axes take turns at that, and the others keep their last cross term. */
static void measure(search *self, size_t pass, bowl *here) {
    const size_t count = self->count, corner = 1 + 2 * count;
    const size_t one = count ? pass % count : 0, other = one + 1 < count ? one + 1 : 0;
    double points[TRIALS][AXES], values[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++)
        for (size_t i = 0; i < count; i++) {
            bool up = trial == 1 + 2 * i || (trial == corner && (i == one || i == other));
            points[trial][i] = here->at[i] + NEIGHBOUR * (up - (trial == 2 + 2 * i));
        }
    try_points(self, points, corner + (count > 1), values);
    here->value = values[0];
    for (size_t i = 0; i < count; i++) {
        double up = values[1 + 2 * i] - values[0], down = values[2 + 2 * i] - values[0];
        here->slope[i] = (up - down) / (2 * NEIGHBOUR);
        here->curve[i][i] = (up + down) / (NEIGHBOUR * NEIGHBOUR);
    }
    if (count < 2) return;
    here->curve[one][other] = here->curve[other][one] =
        (values[corner] - values[1 + 2 * one] - values[1 + 2 * other] + values[0]) /
        (NEIGHBOUR * NEIGHBOUR);
}

/* Finds the bowl's top within `reach` on each axis, and returns the gain that it promises. */
static double find_step(const search *self, const bowl *from, double reach, double step[AXES]) {
    double gain = 0;
    for (size_t i = 0; i < self->count; i++) step[i] = 0;
    for (size_t turn = 0; turn < SOLVER_ROUNDS * self->count; turn++) {
        size_t i = turn % self->count;
        double slope = from->slope[i], curve = from->curve[i][i];
        for (size_t j = 0; j < self->count; j++) slope += from->curve[i][j] * step[j];
        double best = step[i] + slope / fmax(-curve, 1e-9);
        if (isnan(best)) continue;
        best = clamp(clamp(best, -reach, reach), self->axes[i].low - from->at[i],
                     self->axes[i].high - from->at[i]);
        gain += (best - step[i]) * (slope + curve * (best - step[i]) / 2);
        step[i] = best;
    }
    return gain;
}

static bool is_interrupted(const search *self) {
    return self->options->interrupt && *self->options->interrupt;
}

/* Moves the settings to the top and returns its height; but gives up once that is seen to lie below
 * the bar. */
static double climb(search *self, unsigned tune, double bar) {
    const covey_rate_options *options = self->options;
    choose_axes(self, tune);
    bowl here = {0}, best = {0};
    for (size_t i = 0; i < self->count; i++)
        here.at[i] = first_position(&self->axes[i], self->warm);
    double gain = 0;
    double reach = LONGEST_STEP, length = 0;
    for (size_t pass = 0; pass < MAX_PASSES; pass++) {
        measure(self, pass, &here);
        if (!pass || here.value > best.value) {
            best = here;
            reach = fmin(2 * reach, LONGEST_STEP);
        } else {
            reach = length / 3;
        }
        covey_rate_progress progress = {.log_evidence = self->all.log_evidence[0]};
        if (options->progress) options->progress(&progress, options->context);
        double step[AXES];
        gain = find_step(self, &best, reach, step);
        length = 0;
        for (size_t i = 0; i < self->count; i++) {
            here.at[i] = best.at[i] + step[i];
            length = fmax(length, fabs(step[i]));
        }
        if (length < LAST_STEP || gain < LEAST_GAIN || is_interrupted(self)) break;
        if (length < reach && best.value + 2 * gain < bar) break;
    }
    move_to(self, here.at);
    return best.value + gain;
}

static covey_status tune(search *self) {
    rate_start *start = self->start;
    COVEY_TRY(trials_create(start, &self->all));
    const unsigned basics = start->tune & ~(unsigned)EXTRAS;
    const covey_rate_games *games = start->games;
    if (games->appearance_count > LONG_HISTORY) {
        self->appearances = games->appearance_count / HEAD_START;
        while (!(games->appearances[self->appearances - 1].flags & ENDS_GAME)) self->appearances++;
        climb(self, basics, -INFINITY);
        self->warm = true;
    }
    self->appearances = games->appearance_count;
    double bar = climb(self, basics, -INFINITY) + CLEAR_GAIN;
    if (start->games->info.games < ENOUGH_GAMES || is_interrupted(self)) return COVEY_OK;
    /* An open pool has rookies and a closed league reverts, so the likelier of the two is taken. */
    const covey_rate_model plain = start->model;
    covey_rate_model best = plain;
    for (unsigned extra = COVEY_RATE_TUNE_ROOKIES; extra & EXTRAS; extra *= 2) {
        if (!(start->tune & extra)) continue;
        start->model = plain;
        const double top = climb(self, basics | extra, bar);
        if (!(top > bar)) continue;
        bar = top;
        best = start->model;
    }
    start->model = best;
    if (!(start->tune & COVEY_RATE_TUNE_FADE)) return COVEY_OK;
    return rate_fit_recent(&self->all, start);
}

covey_status rate_tune(rate_start *start, const covey_rate_options *options) {
    if (start->tune == COVEY_RATE_TUNE_DRAWS && !start->games->draws) return COVEY_OK;
    search self = {.start = start, .options = options};
    covey_status status = tune(&self);
    trials_free(&self.all);
    return status;
}
