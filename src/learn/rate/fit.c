#include "data/memory.h"
#include "learn/agree.h"
#include "learn/rate/collect.h"
#include "learn/rate/options.h"
#include "learn/rate/past.h"
#include "learn/rate/schedule.h"
#include "learn/rate/tune.h"

#include <covey/collectives.h>
#include <covey/timing.h>
#include <math.h>

typedef struct fit {
    covey_group *group;
    bool root, idle; /* idle: a state has got no new games */
    const covey_rate_games *games;
    covey_rate_options options; /* rank 0's */
    covey_rate_result *result;
    rate_start start; /* but for its model and lore, on rank 0 only */
    rate_part part;
    scaled_model model;
    estimates found;
    schedule plan;
    covey_status plan_status;
} fit;

static covey_status copy_earlier(const covey_rate_options *options, covey_rate_result *result) {
    COVEY_TRY(rate_check_unchanged(options));
    void *bytes;
    size_t size;
    COVEY_TRY(covey_rate_encode(options->earlier, &bytes, &size));
    const covey_status status = covey_rate_decode(bytes, size, result);
    free(bytes);
    return status;
}

static covey_status prepare_root(fit *self, const covey_rate_options *options) {
    const covey_rate_games *games = self->games;
    COVEY_TRY(covey_rate_check_options(options));
    self->idle = !games || !games->info.games;
    if (self->idle && options->earlier && options->earlier->past)
        return copy_earlier(options, self->result);
    if (!games || self->idle || games->purpose != COVEY_RATE_HISTORY)
        return covey_set_error(COVEY_ERR_ARGUMENT, "rank 0 must give a history of games");
    COVEY_TRY(rate_start_create(self->games, options, &self->start));
    self->options = *options;
    self->options.tune = self->start.tune;
    return COVEY_OK;
}

static covey_status share_options(fit *self, const covey_rate_options *options) {
    COVEY_TRY(agree(self->group, self->root ? prepare_root(self, options) : COVEY_OK));
    COVEY_TRY(covey_broadcast(self->group, &self->options, sizeof self->options, COVEY_U8, 0));
    COVEY_TRY(covey_broadcast(self->group, &self->idle, sizeof self->idle, COVEY_U8, 0));
    if (self->root) return COVEY_OK;
    self->options.interrupt = options ? options->interrupt : NULL;
    self->options.progress = NULL;
    return COVEY_OK;
}

/* On rank 0 alone, so that the settings do not depend on the number of ranks. */
static covey_status tune(fit *self) {
    return agree(self->group, self->root ? rate_tune(&self->start, &self->options) : COVEY_OK);
}

static covey_status allocate_estimates(fit *self) {
    COVEY_TRY(array_alloc(&self->found.latest, self->part.player_count, sizeof(skill)));
    if (!self->options.curves) return COVEY_OK;
    return array_alloc(&self->found.all, self->part.appearance_count, sizeof(skill));
}

static covey_status distribute(fit *self) {
    rate_start *start = &self->start;
    COVEY_TRY(covey_broadcast(self->group, &start->model, sizeof start->model, COVEY_U8, 0));
    COVEY_TRY(covey_broadcast(self->group, &start->so_far, sizeof start->so_far, COVEY_U8, 0));
    self->result->model = start->model;
    self->model = rate_scale_model(&start->model, start->so_far);
    COVEY_TRY(rate_part_create(self->group, start->games, start->facts, &self->part));
    return agree(self->group, allocate_estimates(self));
}

static void make_schedule(void *argument) {
    fit *self = argument;
    self->plan_status =
        rate_schedule_create(&self->part, &self->model, self->options.curves, &self->plan);
}

static covey_status filter(fit *self) {
    bool online = self->options.online;
    estimates found = {.latest = self->found.latest, .all = online ? self->found.all : NULL};
    COVEY_TRY(rate_filter(&self->part, &self->model, &found, online ? NULL : make_schedule, self));
    self->found.home = found.home;
    const covey_rate_model *model = &self->result->model;
    self->result->newcomer_mean =
        model->rookie_gap > 0 ? found.newcomer_mean * model->beta : model->mean;
    self->found.log_evidence = self->result->log_evidence = found.log_evidence;
    self->result->converged = online;
    COVEY_TRY(agree(self->group, self->plan_status));
    if (!online || !self->options.tune) return COVEY_OK;
    return rate_poll_interrupt(&self->part, &self->options, &self->result->interrupted);
}

static covey_status smooth(fit *self) {
    return rate_smooth(&self->part, &self->plan, &self->model, &self->options, &self->found,
                       self->result);
}

static covey_status collect(fit *self) {
    covey_rate_result *result = self->result;
    rate_schedule_free(&self->plan);
    self->plan = (schedule){0};
    if (self->part.any_home) {
        result->home_mean = self->found.home.mean * result->model.beta;
        result->home_sigma = sqrt(self->found.home.variance) * result->model.beta;
    }
    COVEY_TRY(rate_collect(&self->part, &self->found, &self->start, result));
    return agree(self->group,
                 self->root ? past_create(&self->start, self->games, result) : COVEY_OK);
}

static covey_status in_phase(fit *self, const char *name, covey_status (*step)(fit *)) {
    COVEY_TRY(covey_phase_begin(self->group, name));
    covey_status status = step(self), ended = covey_phase_end(self->group);
    return status != COVEY_OK ? status : ended;
}

static covey_status run(fit *self, const covey_rate_options *options) {
    COVEY_TRY(covey_pool_memory(self->group));
    memory_expect_exchanges(self->group);
    COVEY_TRY(share_options(self, options));
    if (self->idle) return COVEY_OK;
    if (self->options.tune) COVEY_TRY(in_phase(self, "tune", tune));
    COVEY_TRY(in_phase(self, "distribute", distribute));
    COVEY_TRY(in_phase(self, "filter", filter));
    if (!self->options.online) COVEY_TRY(in_phase(self, "smooth", smooth));
    return in_phase(self, "collect", collect);
}

covey_status covey_rate_fit(covey_group *group, const covey_rate_games *games,
                            const covey_rate_options *options, covey_rate_result *result) {
    if (!group || !result) return covey_set_error(COVEY_ERR_ARGUMENT, "give a group and a result");
    *result = (covey_rate_result){0};
    fit self = {.group = group, .root = covey_rank(group) == 0, .games = games, .result = result};
    covey_status status = run(&self, options);
    if (status != COVEY_OK) covey_rate_result_free(result);
    rate_schedule_free(&self.plan);
    rate_part_free(&self.part);
    rate_start_free(&self.start);
    array_free(self.found.latest);
    array_free(self.found.all);
    return status;
}
