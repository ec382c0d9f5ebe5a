#include "cli/density.h"

#include <covey/system.h>
#include <math.h>

enum { MAX_CLASSES_SHOWN = 20 };

typedef struct job {
    density_request *request;
    covey_group *group;
    bool root;
    covey_density *given, *fitted;
    covey_outputs outputs;
    covey_timing *timing;
} job;

static covey_status run_job(covey_group *group, void *request, covey_status (*run)(job *)) {
    job self = {.request = request, .group = group, .root = covey_rank(group) == 0};
    covey_status status = covey_outputs_commit(&self.outputs, run(&self));
    covey_density_free(self.given);
    covey_density_free(self.fitted);
    covey_timing_free(self.timing);
    return status;
}

static covey_status load_given(job *self) {
    const char *path = self->request->model;
    return self->root && path ? covey_density_load(path, &self->given) : COVEY_OK;
}

static covey_status show_progress(const covey_density_progress *progress, void *common) {
    if (progress->rank == 0)
        learner_progress(common, "step %d, batch %zu of %zu", progress->step, progress->batch + 1,
                         progress->batches);
    return COVEY_OK;
}

/* JSON holds only valid UTF-8, and a label is whatever the file had. */
static json_t *json_label(const char *label) {
    json_t *text = json_string(label);
    return text ? text : json_null();
}

static json_t *list_experts(const covey_density *model) {
    json_t *experts = json_array();
    for (size_t e = 0; e < covey_density_describe(model).experts; e++) {
        const covey_density_expert_info own = covey_density_expert(model, e);
        json_array_append_new(experts,
                              json_pack("{ss sf sI sb}", "kind", own.kind, "weight", own.weight,
                                        "components", (json_int_t)own.components, "gives_density",
                                        own.gives_density));
    }
    return experts;
}

static size_t count_categorical(const covey_density_info *info) {
    size_t count = 0;
    for (size_t k = 0; k < info->features; k++) count += info->categorical[k];
    return count;
}

static json_t *fit_summary(const covey_density *model, const covey_density_result *result) {
    const covey_density_info info = covey_density_describe(model);
    json_t *classes = json_array(), *validation = json_array();
    for (size_t c = 0; c < info.classes; c++) {
        covey_density_class_info own = covey_density_class(model, c);
        json_array_append_new(classes, json_pack("{so sI sI sf so}", "label", json_label(own.label),
                                                 "rows", (json_int_t)own.rows, "points",
                                                 (json_int_t)own.points, "prior", own.prior,
                                                 "integral", learner_json_number(own.integral)));
    }
    for (int i = 0; i < result->lambda_count; i++)
        json_array_append_new(validation, json_pack("{sf so}", "lambda", result->lambdas[i], "loss",
                                                    learner_json_number(result->losses[i])));
    return json_pack(
        "{sI sI sI sI ss si sf si sI sb so so ss sI sI so ss sI sb}", "rows",
        (json_int_t)result->rows, "rows_outside", (json_int_t)result->rows_outside, "features",
        (json_int_t)info.features, "quantile_features", (json_int_t)info.quantile_features, "basis",
        covey_option_word(covey_density_basis_words, info.basis), "level", info.level, "lambda",
        info.lambda, "refinement_steps", result->steps, "stale_batches",
        (json_int_t)result->stale_batches, "factor_was_stored", result->factor_was_stored,
        "classes", classes, "cross_validation", validation, "method",
        covey_option_word(covey_density_method_words, info.method), "categorical_features",
        (json_int_t)count_categorical(&info), "sample_rows", (json_int_t)result->sample_rows,
        "experts", list_experts(model), "columns_taken", result->columns_taken, "rows_unlabelled",
        (json_int_t)result->rows_unlabelled, "absorbed", result->absorbed);
}

static void print_columns(FILE *out, const char *taken) {
    learner_print_text(out, taken);
    if (*taken) putc('\n', out);
}

static void print_grids(const covey_density *model, const covey_density_result *result) {
    const covey_density_info info = covey_density_describe(model);
    printf("level %d, %s basis, %s%slambda %.3g%s\n", info.level,
           covey_option_word(covey_density_basis_words, info.basis),
           info.priors ? "" : "equal priors, ", info.normalised ? "normalised, " : "", info.lambda,
           result->lambda_count ? " by cross-validation" : "");
}

static void print_blend(const covey_density *model, const covey_density_result *result) {
    const covey_density_info info = covey_density_describe(model);
    size_t components = 0;
    for (size_t e = 0; e < info.experts; e++)
        components += covey_density_expert(model, e).components;
    printf("a blend with %zu component%s%s, ", components, components == 1 ? "" : "s",
           info.priors ? "" : " and equal priors");
    if (result->absorbed)
        printf("which absorbed the rows without a new fit%s\n",
               info.kept_rows ? "; the model holds its sample" : "");
    else
        printf("by cross-validation on %zu rows%s\n", result->sample_rows,
               info.kept_rows ? ", which the model holds" : "");
}

static void print_fit(const density_request *request, const covey_density *model,
                      const covey_density_result *result) {
    const learner *common = &request->learner;
    const covey_density_info info = covey_density_describe(model);
    if (result->ignored_columns && !request->rows.ignored_columns)
        fprintf(stderr, "%s: left out %zu of the columns, for holding names, ids or totals\n",
                common->command, result->ignored_columns);
    if (result->rows_unlabelled)
        fprintf(stderr, "%s: left out %zu of the rows, for having no label\n", common->command,
                result->rows_unlabelled);
    if (result->rows_outside)
        fprintf(stderr, "%s: %zu of the rows lie outside the model's box, and were moved onto it\n",
                common->command, result->rows_outside);
    if (common->quiet) return;
    printf("%zu rows, %zu features; ", result->rows, info.features);
    (info.method == COVEY_DENSITY_BLEND ? print_blend : print_grids)(model, result);
    print_columns(stdout, result->columns_taken);
    if (info.quantile_features)
        printf("%zu of the features scaled by quantiles\n", info.quantile_features);
    for (size_t c = 0; c < info.classes && c < MAX_CLASSES_SHOWN; c++) {
        covey_density_class_info own = covey_density_class(model, c);
        fputs(info.labelled ? "class " : "density", stdout);
        learner_print_text(stdout, own.label);
        printf(": %zu rows", own.rows);
        if (own.points) printf(", %zu points", own.points);
        putchar('\n');
    }
    if (info.classes > MAX_CLASSES_SHOWN)
        printf("and %zu more classes\n", info.classes - MAX_CLASSES_SHOWN);
}

/* A fit has no iterations to show, so its curve is that of the search for lambda. */
static covey_status draw_fit(report_page *page, const covey_density *model,
                             const covey_density_result *result) {
    for (int i = 0; i < result->lambda_count; i++)
        page_add_progress(page, (chart_axis){"lambda", CHART_LOG},
                          (chart_axis){"cross-validated loss", CHART_LINEAR}, "",
                          (chart_point){result->lambdas[i], result->losses[i]});
    return density_draw(page_picture(page), model);
}

static covey_status fit(job *self) {
    density_request *request = self->request;
    covey_density_options options = request->options;
    options.on_batch = show_progress;
    options.context = &request->learner;
    covey_density_result result;
    COVEY_TRY(covey_agree(self->group, load_given(self)));
    COVEY_TRY(covey_density_fit(self->group, &request->rows, &options, self->given, &self->fitted,
                                &result));
    COVEY_TRY(learner_gather_timing(&request->learner, self->group, &self->timing));
    if (!self->root) return COVEY_OK;
    learner_clear_progress(&request->learner);
    FILE *out;
    COVEY_TRY(covey_outputs_open(&self->outputs, request->output, &out));
    COVEY_TRY(covey_density_write(self->fitted, out));
    if (request->learner.page) COVEY_TRY(draw_fit(request->learner.page, self->fitted, &result));
    COVEY_TRY(learner_write_summary(&request->learner, self->timing, result.read_seconds,
                                    result.fit_seconds, fit_summary(self->fitted, &result),
                                    &self->outputs));
    COVEY_TRY(covey_outputs_commit(&self->outputs, COVEY_OK));
    print_fit(request, self->fitted, &result);
    return COVEY_OK;
}

static covey_status load_and_open(job *self, FILE **out) {
    if (!self->root) return COVEY_OK;
    COVEY_TRY(load_given(self));
    return covey_outputs_open(&self->outputs, self->request->learner.files.outputs[0], out);
}

static void print_tally(const density_request *request, const covey_density_tally *tally,
                        double accuracy) {
    const char *command = request->learner.command;
    FILE *messages = request->output ? stdout : stderr;
    if (!request->learner.quiet) print_columns(messages, tally->columns_taken);
    if (tally->titles_differ)
        fprintf(stderr, "%s: no column has a title that the model knows, so they go by position\n",
                command);
    if (tally->unknown)
        fprintf(stderr,
                "%s: %zu of the rows have labels that the model lacks, and count as wrong\n",
                command, tally->unknown);
    if (request->learner.quiet) return;
    if (tally->labelled)
        fprintf(messages, "accuracy %.4f: %zu of %zu rows\n", accuracy, tally->correct,
                tally->labelled);
    else
        fprintf(messages, "%zu rows\n", tally->rows);
}

static covey_status predict(job *self) {
    const density_request *request = self->request;
    covey_density_table table = {NULL, request->probabilities, request->densities};
    covey_density_tally tally;
    COVEY_TRY(covey_agree(self->group, load_and_open(self, &table.out)));
    COVEY_TRY(covey_density_share(self->group, &self->given));
    COVEY_TRY(covey_phase_begin(self->group, "predict"));
    COVEY_TRY(covey_density_predict_file(self->group, self->given, &request->rows, &table, &tally));
    COVEY_TRY(covey_phase_end(self->group));
    COVEY_TRY(learner_gather_timing(&request->learner, self->group, &self->timing));
    if (!self->root) return COVEY_OK;
    const double accuracy = tally.labelled ? (double)tally.correct / (double)tally.labelled : NAN;
    if (request->learner.page)
        COVEY_TRY(density_draw(page_picture(request->learner.page), self->given));
    json_t *results = json_pack("{so sI sI sI}", "accuracy", learner_json_number(accuracy), "rows",
                                (json_int_t)tally.rows, "labelled", (json_int_t)tally.labelled,
                                "correct", (json_int_t)tally.correct);
    COVEY_TRY(learner_write_summary(&request->learner, self->timing, tally.read_seconds,
                                    tally.predict_seconds, results, &self->outputs));
    COVEY_TRY(covey_outputs_commit(&self->outputs, COVEY_OK));
    print_tally(request, &tally, accuracy);
    return COVEY_OK;
}

static covey_status export(job *self) {
    FILE *out = NULL;
    COVEY_TRY(load_and_open(self, &out));
    return self->root ? covey_density_export(self->given, out) : COVEY_OK;
}

covey_status density_fit_job(covey_group *group, void *request) {
    return run_job(group, request, fit);
}

covey_status density_predict_job(covey_group *group, void *request) {
    return run_job(group, request, predict);
}

covey_status density_export_job(covey_group *group, void *request) {
    return run_job(group, request, export);
}
