#include "cli/linear.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* One rank's state. Rank 0 alone reads and writes models, and prints. */
typedef struct job {
    linear_request *request;
    covey_group *group;
    bool root, sharded, has_heading;
    covey_linear_spec spec;
    covey_linear *model;
    covey_outputs outputs;
    FILE *streams[LINEAR_OUTPUTS];
    covey_linear_class_weight *class_weights;
    size_t class_weight_count;
    char *weighted_names;
    covey_linear_result result;
} job;

static covey_status load_model(job *self) {
    const linear_request *request = self->request;
    if (covey_linear_read(request->initial_model, &self->model) != COVEY_OK) {
        bool foreign = strstr(covey_error(), "not a model that covey saved");
        return covey_set_error(COVEY_ERR_DATA, "%s%s", covey_error(),
                               foreign ? "; vw's own models do not load, so train again" : "");
    }
    const covey_linear_spec *saved = covey_linear_get_spec(self->model);
    self->spec = *saved;
    COVEY_TRY(linear_apply_flags(&request->learner, &request->flags, &self->spec));
    if (covey_linear_has_columns(self->model) && request->data.ignored_columns)
        memset(self->spec.features.ignored, 0, sizeof self->spec.features.ignored);
    if (memcmp(&saved->features, &self->spec.features, sizeof saved->features) != 0)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "%s was trained with other bits, classes, hashing, interactions, "
                               "n-grams or namespaces; leave those flags out, as it has them",
                               request->initial_model);
    return covey_linear_set_task(self->model, &self->spec.task);
}

static covey_status choose_spec(job *self) {
    covey_linear_default_spec(&self->spec);
    COVEY_TRY(
        self->request->initial_model
            ? load_model(self)
            : linear_apply_flags(&self->request->learner, &self->request->flags, &self->spec));
    /* A table's labels may yet change a new model's task, after which the run checks again. */
    covey_linear_options options = self->request->options;
    if (!self->model) options.probabilities = options.class_scores = false;
    return covey_linear_check(&self->spec, &options);
}

bool linear_is_stdout(const char *path) {
    return !strcmp(path, "/dev/stdout") || !strcmp(path, "stdout") || !strcmp(path, "-");
}

/* All are opened before the work, so that a wrong path costs no time. */
static covey_status prepare(job *self) {
    if (!self->model) COVEY_TRY(covey_linear_create(&self->spec, &self->model));
    COVEY_TRY(linear_name_classes(&self->request->flags, self->model));
    COVEY_TRY(linear_class_weights(&self->request->flags, &self->weighted_names,
                                   &self->class_weights, &self->class_weight_count));
    for (int i = 0; i < LINEAR_OUTPUTS; i++) {
        const char *path = self->request->outputs[i];
        bool by_rank = self->sharded && i >= LINEAR_PREDICTIONS;
        if (!path || !(self->root || by_rank)) continue;
        bool standard = linear_is_stdout(path);
        if (by_rank && standard)
            return covey_set_error(COVEY_ERR_ARGUMENT,
                                   "ranks that learn on shards need a file for predictions");
        if (standard)
            self->streams[i] = stdout;
        else if (by_rank && strncmp(path, "/dev/", 5) != 0)
            COVEY_TRY(learner_open_own_output(&self->request->learner, covey_rank(self->group),
                                              path, &self->outputs, &self->streams[i]));
        else
            COVEY_TRY(covey_outputs_open(&self->outputs, path, &self->streams[i]));
    }
    if (self->sharded && self->request->audit)
        return covey_set_error(COVEY_ERR_ARGUMENT, "--audit needs one learner: give --average no");
    return COVEY_OK;
}

/* A model that has learned nothing would pass for a good one. */
static covey_status check_learned(const job *self) {
    const linear_request *request = self->request;
    const covey_linear_result *result = &self->result;
    bool testing = request->options.method == COVEY_LINEAR_TEST;
    if (!result->examples && result->skipped_lines)
        return covey_set_error(COVEY_ERR_DATA, "every line is bad; the first: %s",
                               result->first_skipped);
    if (!result->examples && request->cache_without_text)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "a cache is checked against its text: give -d too");
    if (testing || request->initial_model || result->labelled_weight > 0) return COVEY_OK;
    const char *path = request->data.paths[0];
    if (*result->columns && result->examples)
        return covey_set_error(COVEY_ERR_DATA, "%s: no row has a label to learn from", path);
    return covey_set_error(COVEY_ERR_DATA, "%s: %s", strcmp(path, "-") ? path : "standard input",
                           result->examples ? "no example has a label to learn from; a label needs "
                                              "a space after it, as in '1 |a x'"
                                            : "there are no examples");
}

static covey_status write_models(job *self) {
    bool predict_only = self->request->predict_only;
    FILE **streams = self->streams;
    COVEY_TRY(covey_phase_begin(self->group, "write"));
    if (streams[LINEAR_MODEL])
        COVEY_TRY(covey_linear_write(self->model, predict_only, streams[LINEAR_MODEL]));
    for (int i = LINEAR_READABLE; i <= LINEAR_INVERTED; i++)
        if (streams[i])
            COVEY_TRY(covey_linear_write_readable(self->model, predict_only, i == LINEAR_INVERTED,
                                                  streams[i]));
    return covey_phase_end(self->group);
}

/* Every rank's outputs must be whole before any rank puts its own in place. */
static covey_status flush_outputs(job *self) {
    for (int i = 0; i <= LINEAR_OUTPUTS; i++) {
        FILE *out = i < LINEAR_OUTPUTS ? self->streams[i] : self->request->audit ? stdout : NULL;
        if (out && (fflush(out) || (out != stdout && ferror(out))) && errno != EPIPE)
            return covey_set_error(COVEY_ERR_SYSTEM, "cannot write %s: %s",
                                   out == stdout ? "to standard output" : self->request->outputs[i],
                                   strerror(errno));
    }
    return COVEY_OK;
}

/* With no file to finish, the job ends when the reader of its output leaves, as a filter does. */
static void end_with_reader(const job *self) {
    const learner *common = &self->request->learner;
    if (!self->outputs.count && !common->summary_path && !common->report_path &&
        !common->trace_path && !self->request->data.cache && self->root && !self->sharded)
        signal(SIGPIPE, SIG_DFL);
}

static void show_progress(const covey_linear_progress *progress, void *context) {
    job *self = context;
    const learner *common = &self->request->learner;
    bool asked = !common->quiet && learner_given(common, &self->request->options.progress_step);
    if (asked || common->progress_columns)
        linear_print_progress(progress, self->model, &self->has_heading);
    if (progress->examples)
        page_add_progress(
            common->page,
            (chart_axis){self->sharded ? "examples of rank 0" : "examples", CHART_LOG},
            (chart_axis){"average loss", CHART_LINEAR}, "",
            (chart_point){(double)progress->examples, progress->loss});
    else
        page_add_progress(common->page, (chart_axis){"pass", CHART_COUNT},
                          (chart_axis){"objective per example", CHART_LINEAR}, "",
                          (chart_point){progress->pass, progress->loss});
}

static covey_status finish(job *self, const covey_timing *timing) {
    const covey_linear_result *result = &self->result;
    report_page *page = self->request->learner.page;
    if (self->root && page)
        COVEY_TRY(linear_draw(page_picture(page), self->model, self->request->options.keep_names));
    if (self->root)
        COVEY_TRY(learner_write_summary(&self->request->learner, timing, result->read_seconds,
                                        result->fit_seconds, linear_summary(result, self->sharded),
                                        &self->outputs));
    COVEY_TRY(covey_outputs_commit(&self->outputs, COVEY_OK));
    if (self->root) linear_print_result(self->request, covey_linear_get_spec(self->model), result);
    return COVEY_OK;
}

static covey_status run(job *self) {
    const linear_request *request = self->request;
    covey_group *group = self->group;
    covey_linear_options options = request->options;
    self->sharded = covey_linear_is_sharded(group, &options);
    COVEY_TRY(covey_agree(group, self->root ? choose_spec(self) : COVEY_OK));
    COVEY_TRY(covey_broadcast(group, &self->spec, sizeof self->spec, COVEY_U8, 0));
    COVEY_TRY(covey_agree(group, prepare(self)));
    end_with_reader(self);

    options.class_weights = self->class_weights;
    options.class_weight_count = self->class_weight_count;
    options.predictions = self->streams[LINEAR_PREDICTIONS];
    options.raw_predictions = self->streams[LINEAR_RAW];
    options.audit = request->audit ? stdout : NULL;
    options.progress =
        request->learner.quiet && !request->learner.report_path ? NULL : show_progress;
    options.context = self;
    COVEY_TRY(covey_linear_run(group, self->model, &request->data, &options, &self->result));
    COVEY_TRY(check_learned(self));
    COVEY_TRY(covey_agree(group, self->root ? write_models(self) : COVEY_OK));
    COVEY_TRY(covey_agree(group, flush_outputs(self)));

    covey_timing *timing;
    COVEY_TRY(learner_gather_timing(&request->learner, group, &timing));
    covey_status status = finish(self, timing);
    covey_timing_free(timing);
    return covey_agree(group, status);
}

covey_status linear_job(covey_group *group, void *request) {
    job self = {.request = request, .group = group, .root = covey_rank(group) == 0};
    covey_status status = covey_outputs_commit(&self.outputs, run(&self));
    covey_linear_free(self.model);
    free(self.class_weights);
    free(self.weighted_names);
    return status;
}
