/* Sweeps to the fixed point.
 *
 * Plain sweeps are slow to move many players at once, because games see only differences. Two
 * things make up for it, and neither changes the fixed point: each pool's common level is solved
 * for directly, and the stored messages' means are extrapolated. */
#include "data/memory.h"
#include "learn/agree.h"
#include "learn/rate/boundary.h"
#include "learn/rate/momentum.h"
#include "learn/rate/schedule.h"

#include <covey/collectives.h>
#include <math.h>
#include <string.h>

/* A whole step would overshoot when some of what it was worked out from is stale. */
static const double LEVEL_STEP = 0.5;
static const double MAX_HOME_DAMPING = 0.98;
enum { LONG_SWING = 17 }; /* sweeps; odd, so that the first and the last go the same way */

typedef struct smoother {
    rate_part *part;
    const schedule *plan;
    const scaled_model *model;
    boundary edges;
    momentum pace;
    sweep pass;
    double *shift; /* by pool */
    double former_home;
    moments home;
    double home_move, first_swing; /* in the last sweep, and in the first of `swings` */
    int swings;                    /* sweeps on end that have reversed that move */
    double change;
} smoother;

static covey_status allocate(smoother *self) {
    COVEY_TRY(array_alloc(&self->shift, self->part->pools, sizeof *self->shift));
    COVEY_TRY(array_alloc(&self->pass.on_level, 2 * self->part->pools, sizeof(force)));
    self->pass.shift = self->shift;
    return boundary_create(self->part, self->model->drift, &self->edges);
}

static void add_priors_to_levels(smoother *self) {
    const rate_part *part = self->part;
    for (size_t player = 0; player < part->player_count; player++) {
        const player_facts *facts = &part->facts[player];
        if (facts->played_earlier) continue;
        force on = force_of(rate_prior_of(facts, self->model), part->to_earlier[player]);
        self->pass.on_level[facts->pool].pull -= on.pull;
        self->pass.on_level[facts->pool].grip += on.grip;
    }
}

static void sweep_part(smoother *self, bool forward) {
    rate_part *part = self->part;
    self->pass.forward = forward;
    self->pass.running = forward ? part->to_later : part->to_earlier;
    memcpy(self->pass.running, forward ? part->from_earlier : part->from_later,
           part->player_count * sizeof(gaussian));
    if (!forward) memset(self->pass.on_level, 0, part->pools * sizeof(force));
    rate_sweep_kernel()(self->plan, &self->pass);
    if (!forward) add_priors_to_levels(self);
    boundary_note_sweep(&self->edges, forward);
}

/* At the fixed point, the priors' pull on a pool's level cancels that of its games. The shift is
 * Newton's step toward that. A rank's share of the pull lasts until its next backward sweep. */
static covey_status find_shifts(smoother *self) {
    const rate_part *part = self->part;
    force *own = self->pass.on_level, *total = own + part->pools;
    COVEY_TRY(covey_allreduce(part->group, own, total, 2 * part->pools, COVEY_F64, COVEY_SUM));
    for (size_t pool = 0; pool < part->pools; pool++) {
        double shift = LEVEL_STEP * total[pool].pull / (total[pool].grip + 1e-12);
        own[pool].pull -= own[pool].grip * shift;
        self->shift[pool] = shift;
    }
    return COVEY_OK;
}

/* All games move the home advantage at once, so one that is weakly known can swing from sweep to
 * sweep, which looks settled from one iteration to the next. */
static void follow_home(smoother *self) {
    moments home = moments_of(self->pass.home);
    double move = home.mean - self->home.mean;
    self->change = fmax(self->change, fabs(move));
    self->change = fmax(self->change, fabs(sqrt(home.variance) - sqrt(self->home.variance)));
    self->swings = move * self->home_move < 0 ? self->swings % LONG_SWING + 1 : 0;
    if (self->swings == 1) self->first_swing = move;
    if (self->swings == LONG_SWING && move / self->first_swing > 0.8)
        self->pass.home_damping = fmin((1 + self->pass.home_damping) / 2, MAX_HOME_DAMPING);
    self->home_move = move;
    self->home = home;
}

/* Ranks of this parity sweep forward, and the others backward. */
static covey_status sweep_all(smoother *self, int parity) {
    rate_part *part = self->part;
    sweep *pass = &self->pass;
    if (pass->extrapolate) extrapolate_mean(&pass->home, &self->former_home, pass->momentum);
    boundary_move(&self->edges, self->shift, pass->extrapolate, pass->momentum);
    sweep_part(self, part->rank % 2 == parity);
    COVEY_TRY(boundary_exchange(&self->edges, parity));
    if (!part->any_home) return COVEY_OK;
    gaussian messages = pass->to_home;
    COVEY_TRY(covey_allreduce(part->group, &messages, &messages, 2, COVEY_F64, COVEY_SUM));
    pass->home = gaussian_times(gaussian_of(self->model->home), messages);
    follow_home(self);
    return COVEY_OK;
}

static covey_status measure_step(smoother *self) {
    covey_group *group = self->part->group;
    double change = fmax(self->pass.largest_move, self->change);
    double square = self->pass.square_move;
    for (size_t pool = 0; pool < self->part->pools; pool++)
        change = fmax(change, fabs(self->shift[pool]));
    COVEY_TRY(covey_allreduce(group, &change, &self->change, 1, COVEY_F64, COVEY_MAX));
    COVEY_TRY(covey_allreduce(group, &square, &square, 1, COVEY_F64, COVEY_SUM));
    if (!isfinite(square))
        return covey_set_error(COVEY_ERR_DATA, "the ratings overflowed; try a smaller sigma");
    momentum_update(&self->pace, self->change, sqrt(square));
    return COVEY_OK;
}

static covey_status step(smoother *self, int iterations) {
    self->pass.momentum = self->pace.share;
    self->change = 0;
    for (int half = 0; half < 2 * iterations; half++) {
        self->pass.extrapolate = half == 0;
        self->pass.record = half == 2 * iterations - 1;
        COVEY_TRY(sweep_all(self, half % 2));
        /* Not before every rank has swept backward once. Reversion holds the level itself. */
        if ((half || self->pace.steps) && !(self->model->reversion > 0))
            COVEY_TRY(find_shifts(self));
    }
    return measure_step(self);
}

static void read_out(const smoother *self, estimates *found) {
    const schedule *plan = self->plan;
    for (size_t player = 0; player < self->part->player_count; player++) {
        uint32_t slot = plan->last_slot[player];
        found->latest[player] = (skill){plan->mean[slot], plan->sigma[slot]};
    }
    for (size_t i = 0; found->all && i < self->part->appearance_count; i++)
        found->all[i] = (skill){plan->mean[plan->slot_of[i]], plan->sigma[plan->slot_of[i]]};
    found->home = self->home;
}

static covey_status converge(smoother *self, const covey_rate_options *options, estimates *found,
                             covey_rate_result *result) {
    rate_part *part = self->part;
    COVEY_TRY(agree(part->group, allocate(self)));
    /* A rank that starts backward needs what the earlier games say first. */
    if (part->rank % 2) sweep_part(self, true);
    bool settled = false;
    while (!result->converged && !result->interrupted &&
           result->iterations < options->max_iterations) {
        int left = options->max_iterations - result->iterations;
        int iterations = self->pace.stride < left ? self->pace.stride : left;
        COVEY_TRY(step(self, iterations));
        result->iterations += iterations;
        /* With momentum, one small step may be only the turn of a swing. */
        result->converged = settled && self->change <= options->tolerance;
        settled = self->change <= options->tolerance;
        result->change = self->change;
        covey_rate_progress progress = {result->iterations, self->change, found->log_evidence};
        if (options->progress) options->progress(&progress, options->context);
        if (!result->converged) COVEY_TRY(rate_poll_interrupt(part, options, &result->interrupted));
    }
    read_out(self, found);
    return COVEY_OK;
}

covey_status rate_smooth(rate_part *part, const schedule *plan, const scaled_model *model,
                         const covey_rate_options *options, estimates *found,
                         covey_rate_result *result) {
    smoother self = {
        .part = part,
        .plan = plan,
        .model = model,
        .pace = momentum_start(part->working_ranks > 3 ? 2 : 1),
        .pass = {.drift = model->drift, .margin = model->margin, .home = gaussian_of(found->home)},
        .home = found->home};
    covey_status status = converge(&self, options, found, result);
    array_free(self.shift);
    array_free(self.pass.on_level);
    boundary_free(&self.edges);
    return status;
}
