/* Finds the settings with the most evidence, times a wide prior that decides when games are few.
 * One pass of the filter tries a point and its neighbours, which give a step of Newton's method. */
#include "learn/rate/tune.h"

#include "data/memory.h"
#include "learn/rate/trials.h"

#include <covey/system.h>
#include <math.h>

enum { AXES = 3, MAX_PASSES = 40, SOLVER_ROUNDS = 50 };
static const double NEIGHBOUR = 0.05, LONGEST_STEP = 1;
/* Newton's error after a step this short is about its square. */
static const double LAST_STEP = 0.1, LEAST_GAIN = 1e-3;

/* The prior's centres, in betas. Time may have any unit, so the drift is that from one game of a
 * player to the next; but games that come in a rush do not show that skills change in hours. */
static const double USUAL_SIGMA = 1.2, USUAL_DRIFT = 0.06, MOST_USUAL_DAILY_DRIFT = 0.03;

/* A setting on the scale that it is searched on: its log, or a probability's log odds. */
typedef struct axis {
    double *setting;
    bool odds;
    double low, high;
    double centre, width; /* of the normal prior */
} axis;

/* The log posterior about a point, to second order. */
typedef struct bowl {
    double at[AXES], value, slope[AXES], curve[AXES][AXES];
} bowl;

typedef struct search {
    rate_start *start;
    axis axes[AXES];
    size_t count;
    trials all;
} search;

extern trials_fn rate_trials_base, rate_trials_avx2, rate_trials_avx512;

static trials_fn *trials_kernel(void) {
    static trials_fn *const kernels[] = {
        [COVEY_ISA_BASE] = rate_trials_base,
#ifdef __x86_64__
        [COVEY_ISA_AVX2] = rate_trials_avx2,
        [COVEY_ISA_AVX512] = rate_trials_avx512,
#endif
    };
    return kernels[covey_instruction_set()];
}

static double clamp(double value, double low, double high) { return fmin(fmax(value, low), high); }

static double usual_gamma(const covey_rate_games *games) {
    double elapsed = 0;
    for (size_t i = 0; i < games->appearance_count; i++) elapsed += games->appearances[i].elapsed;
    double gaps = (double)(games->appearance_count - games->info.players);
    double gamma = elapsed > 0 ? USUAL_DRIFT * sqrt(gaps / elapsed) : MOST_USUAL_DAILY_DRIFT;
    return games->info.clock == COVEY_RATE_DATES ? fmin(gamma, MOST_USUAL_DAILY_DRIFT) : gamma;
}

static void choose_axes(search *self) {
    const rate_start *start = self->start;
    const covey_rate_games *games = start->games;
    covey_rate_model *model = &self->start->model;
    double beta = log(model->beta);
    if (start->tune & COVEY_RATE_TUNE_SIGMA)
        self->axes[self->count++] = (axis){
            &model->sigma, false, beta + log(0.01), beta + log(100), beta + log(USUAL_SIGMA), 0.7};
    if (start->tune & COVEY_RATE_TUNE_GAMMA) {
        double high = beta + log(0.9 * RATE_MAX_SIGMA / sqrt(fmax(start->span, 1)));
        double centre = fmin(beta + log(usual_gamma(games)), high);
        self->axes[self->count++] = (axis){&model->gamma, false, centre - 12, high, centre, 1};
    }
    /* Unequal sides draw less often than equal ones. */
    double odds = 1.3 * (double)(games->draws + 1) / (double)(games->pairs - games->draws + 3);
    if ((start->tune & COVEY_RATE_TUNE_DRAWS) && games->draws)
        self->axes[self->count++] = (axis){&model->draw_probability, true, -25, 7, log(odds), 0.7};
}

/* Returns the log prior. */
static double move_to(const search *self, const double at[AXES]) {
    double log_prior = 0;
    for (size_t i = 0; i < self->count; i++) {
        const axis *line = &self->axes[i];
        *line->setting = line->odds ? 1 / (1 + exp(-at[i])) : exp(at[i]);
        log_prior -= pow((at[i] - line->centre) / line->width, 2) / 2;
    }
    return log_prior;
}

static void try_points(search *self, double points[TRIALS][AXES], double values[TRIALS]) {
    const rate_start *start = self->start;
    const covey_rate_games *games = start->games;
    trials *all = &self->all;
    scaled_model models[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        values[trial] = move_to(self, points[trial]);
        models[trial] = rate_scale_model(&start->model, start->home);
        all->drift[trial] = models[trial].drift;
        all->margin[trial] = models[trial].margin;
        all->home.mean[trial] = models[trial].home.mean;
        all->home.variance[trial] = models[trial].home.variance;
        all->log_evidence[trial] = 0;
    }
    for (size_t player = 0; player < games->players.count; player++)
        for (size_t trial = 0; trial < TRIALS; trial++) {
            moments prior = rate_prior_of(&start->facts[player], &models[trial]);
            all->skills[player].mean[trial] = prior.mean;
            all->skills[player].variance[trial] = prior.variance;
        }
    trials_kernel()(all, games->appearances, games->appearances + games->appearance_count);
    for (size_t trial = 0; trial < TRIALS; trial++) values[trial] += all->log_evidence[trial];
}

/* The trials are the point, a step each way on each axis, and a step on two axes at once. The
 * pairs of axes take turns at that, and the others keep their last cross term. */
static void measure(search *self, size_t pass, bowl *here) {
    const size_t count = self->count, corner = 1 + 2 * count;
    const size_t one = pass % count, other = (one + 1) % count;
    double points[TRIALS][AXES], values[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++)
        for (size_t i = 0; i < count; i++) {
            bool up = trial == 1 + 2 * i || (trial == corner && (i == one || i == other));
            points[trial][i] = here->at[i] + NEIGHBOUR * (up - (trial == 2 + 2 * i));
        }
    self->all.count = corner + (count > 1);
    try_points(self, points, values);
    here->value = values[0];
    for (size_t i = 0; i < count; i++) {
        double up = values[1 + 2 * i] - values[0], down = values[2 + 2 * i] - values[0];
        here->slope[i] = (up - down) / (2 * NEIGHBOUR);
        here->curve[i][i] = (up + down) / (NEIGHBOUR * NEIGHBOUR);
    }
    if (count == 1) return;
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

static void climb(search *self, const covey_rate_options *options) {
    bowl here = {0}, best = {0};
    for (size_t i = 0; i < self->count; i++) {
        const axis *line = &self->axes[i];
        double value = *line->setting, given = log(line->odds ? value / (1 - value) : value);
        here.at[i] =
            clamp(isnan(value) || line->odds ? line->centre : given, line->low, line->high);
    }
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
        double step[AXES], gain = find_step(self, &best, reach, step);
        length = 0;
        for (size_t i = 0; i < self->count; i++) {
            here.at[i] = best.at[i] + step[i];
            length = fmax(length, fabs(step[i]));
        }
        if (length < LAST_STEP || gain < LEAST_GAIN) break;
        if (options->interrupt && *options->interrupt) break;
    }
    move_to(self, here.at);
}

covey_status rate_tune(rate_start *start, const covey_rate_options *options) {
    game_room room = {0};
    search self = {.start = start, .all.room = &room};
    choose_axes(&self);
    if (!self.count) return COVEY_OK;
    const covey_rate_games *games = start->games;
    covey_status status = game_room_create(games->largest_game, &room);
    if (status == COVEY_OK)
        status = array_alloc(&self.all.skills, games->players.count, sizeof *self.all.skills);
    if (status == COVEY_OK) climb(&self, options);
    array_free(self.all.skills);
    game_room_free(&room);
    return status;
}
