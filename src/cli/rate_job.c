#include "cli/rate.h"

#include <stdlib.h>

/* One rank's state. Rank 0 alone reads, prints and writes. */
typedef struct job {
    rate_request *request;
    covey_group *group;
    bool root;
    covey_rate_options options;
    covey_rate_prior *priors;
    rate_findings found;
    covey_outputs outputs;
    double read_seconds, fit_seconds;
} job;

static covey_status read_fixtures(job *self) {
    covey_rate_format format = self->request->format;
    format.purpose = COVEY_RATE_FIXTURES;
    return covey_rate_games_read(self->request->fixtures, &format, &self->found.fixtures);
}

/* A table of priors is read as earlier ratings, unless a state has those. */
static covey_status read_priors(job *self) {
    const rate_request *request = self->request;
    covey_rate_options *options = &self->options;
    covey_table_options table = {.decimal_mark = request->format.table.decimal_mark};
    COVEY_TRY(
        request->from
            ? covey_rate_priors_read(request->priors, &table, &self->priors, &options->prior_count)
            : covey_rate_ratings_read(request->priors, &table, &self->found.earlier));
    options->priors = self->priors;
    if (covey_rate_check_options(options) == COVEY_OK) return COVEY_OK;
    return covey_set_error(COVEY_ERR_DATA, "%s: %s", request->priors, covey_error());
}

static covey_status read_inputs(job *self) {
    rate_request *request = self->request;
    rate_findings *found = &self->found;
    learner_progress(&request->learner, "reading");
    if (request->from || request->priors) self->options.earlier = &found->earlier;
    if (request->from) COVEY_TRY(covey_rate_load(request->from, &found->earlier));
    if (request->priors) COVEY_TRY(read_priors(self));
    if (request->fixtures) COVEY_TRY(read_fixtures(self));
    if (request->input)
        COVEY_TRY(covey_rate_games_read_files(request->learner.arguments, request->input_count,
                                              &request->format, &found->games));
    if (!request->curves || rate_new_games(found).games) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT, "--curves needs games: a state has no curves");
}

static void show_progress(const covey_rate_progress *progress, void *context) {
    learner *common = &((job *)context)->request->learner;
    if (progress->iteration)
        page_add_progress(common->page, (chart_axis){"iteration", CHART_COUNT},
                          (chart_axis){"largest move, in betas", CHART_LOG}, "",
                          (chart_point){progress->iteration, progress->change});
    if (progress->iteration)
        learner_progress(common, "iteration %d: largest move %.2g", progress->iteration,
                         progress->change);
    else
        learner_progress(common, "tuning: log evidence %.2f", progress->log_evidence);
}

static covey_status predict(job *self) {
    rate_findings *found = &self->found;
    const covey_rate_games_info info = covey_rate_describe(found->fixtures);
    if (info.sides > 2 * info.games)
        found->sides = calloc(info.sides, sizeof *found->sides);
    else
        found->forecasts = calloc(info.games, sizeof *found->forecasts);
    if (!found->forecasts && !found->sides)
        return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    covey_status status =
        found->sides
            ? covey_rate_predict_sides(&found->result, found->fixtures, found->sides, &found->score)
            : covey_rate_predict(&found->result, found->fixtures, found->forecasts, &found->score);
    if (status == COVEY_OK) return status;
    return covey_set_error(status, "%s: %s", self->request->fixtures, covey_error());
}

static covey_status write_tables(job *self) {
    const rate_request *request = self->request;
    const rate_findings *found = &self->found;
    FILE *out;
    if (request->fixtures) COVEY_TRY(predict(self));
    if (request->ratings) {
        COVEY_TRY(covey_outputs_open(&self->outputs, request->ratings, &out));
        covey_rate_write_ratings(&found->result, out);
    }
    if (request->curves) {
        COVEY_TRY(covey_outputs_open(&self->outputs, request->curves, &out));
        covey_rate_write_curves(&found->result, out);
    }
    if (request->predictions) {
        COVEY_TRY(covey_outputs_open(&self->outputs, request->predictions, &out));
        rate_write_predictions(found, out);
    }
    if (!request->save) return COVEY_OK;
    COVEY_TRY(covey_outputs_open(&self->outputs, request->save, &out));
    return covey_rate_write_state(&found->result, out);
}

static covey_status on_root(job *self, const char *phase, covey_status (*step)(job *)) {
    COVEY_TRY(covey_phase_begin(self->group, phase));
    COVEY_TRY(covey_agree(self->group, self->root ? step(self) : COVEY_OK));
    return covey_phase_end(self->group);
}

static covey_status fit(job *self) {
    self->options.progress = show_progress;
    self->options.context = self;
    COVEY_TRY(covey_phase_begin(self->group, "fit"));
    covey_status status =
        covey_rate_fit(self->group, self->found.games, &self->options, &self->found.result);
    if (status == COVEY_ERR_DATA && self->request->input_count == 1)
        return covey_set_error(status, "%s: %s", self->request->input, covey_error());
    COVEY_TRY(status);
    return covey_phase_end(self->group);
}

static covey_status finish(job *self, const covey_timing *timing) {
    rate_request *request = self->request;
    learner_clear_progress(&request->learner);
    if (request->learner.page)
        COVEY_TRY(rate_draw(page_picture(request->learner.page), &self->found.result));
    COVEY_TRY(learner_write_summary(&request->learner, timing, self->read_seconds,
                                    self->fit_seconds, rate_summary(request, &self->found),
                                    &self->outputs));
    COVEY_TRY(covey_outputs_commit(&self->outputs, COVEY_OK));
    rate_report(request, &self->found);
    return COVEY_OK;
}

static covey_status run(job *self) {
    double began = covey_seconds();
    COVEY_TRY(on_root(self, "read", read_inputs));
    self->read_seconds = covey_seconds() - began;
    COVEY_TRY(fit(self));
    self->fit_seconds = covey_seconds() - began - self->read_seconds;
    COVEY_TRY(on_root(self, "write", write_tables));
    covey_timing *timing;
    COVEY_TRY(learner_gather_timing(&self->request->learner, self->group, &timing));
    covey_status status = self->root ? finish(self, timing) : COVEY_OK;
    covey_timing_free(timing);
    return covey_agree(self->group, status);
}

covey_status rate_job(covey_group *group, void *request) {
    job self = {.request = request, .group = group, .root = covey_rank(group) == 0};
    self.options = self.request->options;
    covey_status status = covey_outputs_commit(&self.outputs, run(&self));

    covey_rate_games_free(self.found.games);
    covey_rate_games_free(self.found.fixtures);
    covey_rate_result_free(&self.found.result);
    covey_rate_result_free(&self.found.earlier);
    free(self.found.forecasts);
    free(self.found.sides);
    free(self.priors);
    return status;
}
