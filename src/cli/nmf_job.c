#include "cli/nmf.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char checkpoint_name[] = "/nmf.checkpoint";

/* One rank's state. Rank 0 alone reads the given factors, prints and writes. */
typedef struct job {
    nmf_request *request;
    covey_group *group;
    bool root, interrupted;
    covey_nmf_input *input;
    covey_dense_file *given_w, *given_h;
    covey_nmf_options options;
    covey_nmf_input_options input_options;
    nmf_report report;
    covey_outputs outputs;
    double read_seconds, fit_seconds;
} job;

/* With several k, each has a folder of its own. */
static void path_for(const nmf_request *request, int k, const char *name, char path[PATH_MAX]) {
    if (request->k_count > 1)
        snprintf(path, PATH_MAX, "%s/k%d%s", request->folder, k, name);
    else
        snprintf(path, PATH_MAX, "%s%s", request->folder, name);
}

/* Of an earlier run's folder, H's table is preferred, since its names can be checked. */
static covey_status read_factor(const char *path, const char *factor, const char *updater,
                                covey_dense_file **file) {
    if (!path) return COVEY_OK;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return covey_dense_file_read(path, NULL, file);
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/%s.csv", path, factor);
    covey_table_options table = {.separator = ',',
                                 .decimal_mark = '.',
                                 .header = COVEY_YES,
                                 .labels = COVEY_YES,
                                 .totals = COVEY_NO,
                                 .long_columns = "no"};
    if (*factor != 'H' || access(inside, F_OK) != 0)
        snprintf(inside, sizeof inside, "%s/%s.npy", path, factor);
    COVEY_TRY(covey_protect_input(inside, updater));
    if (access(inside, F_OK) == 0) return covey_dense_file_read(inside, &table, file);
    return covey_set_error(COVEY_ERR_DATA,
                           "%s has no %s.npy; after a fit of several k, give one k's folder", path,
                           factor);
}

/* The common check does not see each k's folder. */
static covey_status check_folders(const nmf_request *request) {
    char folder[PATH_MAX];
    learner each = request->learner;
    each.files.folder = folder;
    for (int i = 0; !i || i < request->k_count; i++) {
        path_for(request, request->ks[i], "", folder);
        COVEY_TRY(learner_check_paths(&each));
    }
    return COVEY_OK;
}

static covey_status prepare_root(job *self) {
    const nmf_request *request = self->request;
    COVEY_TRY(read_factor(request->start_w, "W", request->folder, &self->given_w));
    COVEY_TRY(read_factor(request->start_h, "H", request->folder, &self->given_h));
    COVEY_TRY(read_factor(request->transform, "H", NULL, &self->given_h));
    COVEY_TRY(check_folders(request));
    if (self->given_w) {
        self->options.start_w = &self->given_w->matrix;
        self->options.k = (int)self->given_w->matrix.columns;
    }
    if (self->given_h) {
        self->options.start_h = &self->given_h->matrix;
        self->options.k = (int)self->given_h->matrix.rows;
    }
    if (self->options.k <= COVEY_NMF_MAX_K) return COVEY_OK;
    return covey_set_error(COVEY_ERR_DATA,
                           "the given factor has %d components, and the limit is %d",
                           self->options.k, COVEY_NMF_MAX_K);
}

/* Columns in another order would give a wrong answer that looks right. */
static covey_status check_column_names(const job *self) {
    const covey_names *ours = covey_nmf_describe(self->input).column_names;
    const covey_names *theirs = self->given_h ? &self->given_h->column_names : NULL;
    if (!theirs || !ours->fields || theirs->count != ours->count) return COVEY_OK;
    for (size_t i = 0; i < ours->count; i++) {
        const char *name = covey_name(ours, i, 0), *given = covey_name(theirs, i, 0);
        char number[24]; /* what H.csv calls a column that had no name */
        snprintf(number, sizeof number, "%zu", i + 1);
        if (strcmp(name, given) != 0 && strcmp(name, given + (*given == '\'')) != 0 &&
            strcmp(given, number) != 0)
            return covey_set_error(COVEY_ERR_DATA,
                                   "%s: column %zu is \"%s\", where the given H has \"%s\"",
                                   self->request->input, i + 1, name, given);
    }
    return COVEY_OK;
}

static covey_status accept_input(job *self) {
    COVEY_TRY(check_column_names(self));
    COVEY_TRY(check_folders(self->request)); /* files of names may have been read too */
    COVEY_TRY(covey_prepare_folder(self->request->folder));
    COVEY_TRY(learner_try_outputs(&self->request->learner));
    learner_clear_progress(&self->request->learner);
    nmf_report_input(self->request, self->input, covey_size(self->group));
    return COVEY_OK;
}

static covey_status adopt_method(job *self) {
    nmf_request *request = self->request;
    nmf_method method = {0};
    COVEY_TRY(covey_agree(self->group,
                          self->root ? nmf_find_method(request, &self->given_h->matrix, &method)
                                     : COVEY_OK));
    COVEY_TRY(covey_broadcast(self->group, &method, sizeof method, COVEY_U8, 0));
    self->options.solver = method.solver;
    self->options.w_penalty = method.w_penalty;
    self->input_options.double_precision = method.double_precision;
    if (!self->root) return COVEY_OK;
    request->options.solver = method.solver; /* for the report; other threads have their copies */
    request->input_options.double_precision = method.double_precision;
    return COVEY_OK;
}

static covey_status read_input(job *self) {
    nmf_request *request = self->request;
    COVEY_TRY(covey_agree(self->group, self->root ? prepare_root(self) : COVEY_OK));
    COVEY_TRY(covey_broadcast(self->group, &self->options.k, 1, COVEY_I32, 0));
    if (request->transform) COVEY_TRY(adopt_method(self));
    if (self->given_h) self->input_options.columns = &self->given_h->column_names;
    if (self->root) learner_progress(&request->learner, "reading");
    double began = covey_seconds();
    COVEY_TRY(covey_phase_begin(self->group, "read"));
    COVEY_TRY(covey_nmf_read(self->group, request->input, &self->input_options, &self->input));
    COVEY_TRY(covey_phase_end(self->group));
    self->read_seconds = covey_seconds() - began;
    return covey_agree(self->group, self->root ? accept_input(self) : COVEY_OK);
}

static void show_progress(const covey_nmf_progress *progress, void *context) {
    job *self = context;
    learner_progress(&self->request->learner,
                     "k %d, run %d of %d, iteration %d: relative error %.6f", self->options.k,
                     progress->restart + 1, self->options.restarts, progress->iteration,
                     progress->relative_error);
    if (!self->request->learner.page) return;
    char run[48];
    snprintf(run, sizeof run, "k %d, run %d", self->options.k, progress->restart + 1);
    page_add_progress(self->request->learner.page, (chart_axis){"iteration", CHART_COUNT},
                      (chart_axis){"relative error", CHART_LINEAR}, run,
                      (chart_point){progress->iteration, progress->relative_error});
}

/* A single fit's files wait for the summary, so that all appear together. */
static covey_status present(job *self, const covey_nmf_result *result) {
    nmf_request *request = self->request;
    char folder[PATH_MAX];
    path_for(request, self->options.k, "", folder);
    learner_clear_progress(&request->learner);
    nmf_report_fit(&self->report, request, self->input, result);
    COVEY_TRY(covey_phase_begin(self->group, "write"));
    COVEY_TRY(covey_nmf_write(self->input, result, (size_t)request->top, folder, &self->outputs));
    bool last = self->interrupted || !request->k_count ||
                self->options.k == request->ks[request->k_count - 1];
    if (request->learner.page && last)
        COVEY_TRY(nmf_draw(page_picture(request->learner.page), self->input, result));
    if (request->k_count > 1) COVEY_TRY(covey_outputs_commit(&self->outputs, COVEY_OK));
    return covey_phase_end(self->group);
}

static covey_status fit_one_k(job *self) {
    char checkpoint[PATH_MAX];
    path_for(self->request, self->options.k, checkpoint_name, checkpoint);
    covey_nmf_options options = self->options;
    if (options.checkpoint_seconds) options.checkpoint = checkpoint;
    covey_nmf_result result;
    double began = covey_seconds();
    COVEY_TRY(covey_phase_begin(self->group, "fit"));
    COVEY_TRY((self->request->transform ? covey_nmf_transform : covey_nmf_fit)(self->input,
                                                                               &options, &result));
    self->fit_seconds += covey_seconds() - began;
    self->interrupted = result.runs[result.run_count - 1].stop == COVEY_NMF_STOP_INTERRUPTED;
    covey_status status = covey_phase_end(self->group);
    if (status == COVEY_OK && self->root) status = present(self, &result);
    covey_nmf_result_free(&result);
    return covey_agree(self->group, status);
}

static covey_status finish(job *self, const covey_timing *timing) {
    const nmf_request *request = self->request;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/errors.csv", request->folder);
    if (nmf_needs_errors(request, path)) {
        FILE *out;
        COVEY_TRY(covey_outputs_open(&self->outputs, path, &out));
        nmf_write_errors(&self->report, out);
    }
    nmf_report_breakdown(&self->report, request);
    fflush(stdout);
    COVEY_TRY(
        learner_write_summary(&request->learner, timing, self->read_seconds, self->fit_seconds,
                              nmf_summary(&self->report, request, self->input), &self->outputs));
    COVEY_TRY(covey_outputs_commit(&self->outputs, COVEY_OK));
    for (int i = 0; !self->interrupted && !request->transform && (!i || i < request->k_count);
         i++) {
        path_for(request, request->ks[i], checkpoint_name, path);
        unlink(path);
    }
    return COVEY_OK;
}

static covey_status run(job *self) {
    const nmf_request *request = self->request;
    COVEY_TRY(read_input(self));
    self->options.interrupt = learner_catch_interrupt();
    self->options.progress = show_progress;
    self->options.context = self;
    self->options.final_checkpoint = request->k_count > 1;
    for (int i = 0; !self->interrupted && (!i || i < request->k_count); i++) {
        if (request->k_count) self->options.k = request->ks[i];
        COVEY_TRY(fit_one_k(self));
    }
    covey_timing *timing;
    COVEY_TRY(learner_gather_timing(&request->learner, self->group, &timing));
    covey_status status = self->root ? finish(self, timing) : COVEY_OK;
    covey_timing_free(timing);
    return covey_agree(self->group, status);
}

covey_status nmf_job(covey_group *group, void *request) {
    job self = {.request = request, .group = group, .root = covey_rank(group) == 0};
    self.options = self.request->options;
    self.input_options = self.request->input_options;
    covey_status status = covey_outputs_commit(&self.outputs, run(&self));

    covey_nmf_input_free(self.input);
    covey_dense_file_free(self.given_w);
    covey_dense_file_free(self.given_h);
    json_decref(self.report.runs);

    return status;
}
