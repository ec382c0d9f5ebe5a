#include "module.h"

#include "learn/nmf/options.h"

typedef struct nmf_job {
    covey_matrix matrix, w, h;
    covey_nmf_input_options input_options;
    covey_nmf_options options;
    bool transform, verbose;
    volatile sig_atomic_t interrupt;
    covey_nmf_result result;
    double norm;
} nmf_job;

static void print_progress(const covey_nmf_progress *progress, void *Py_UNUSED(context)) {
    JOB_PRINT("run %d, iteration %d: relative error %.6f\n", progress->restart + 1,
              progress->iteration, progress->relative_error);
}

static covey_status factorise(covey_group *group, void *arg) {
    nmf_job *job = arg;
    covey_nmf_input *input;
    COVEY_TRY(covey_nmf_wrap(group, &job->matrix, &job->input_options, &input));
    bool root = covey_rank(group) == 0;
    if (root) job->norm = covey_nmf_describe(input).norm;
    covey_nmf_result other = {0};
    covey_status status = (job->transform ? covey_nmf_transform : covey_nmf_fit)(
        input, &job->options, root ? &job->result : &other);
    covey_nmf_result_free(&other);
    covey_nmf_input_free(input);
    return status;
}

static const option_row nmf_job_table[] = {
    OPTIONS_OF(nmf_job, options, covey_nmf_options),
    OPTIONS_OF(nmf_job, input_options, covey_nmf_input_options),
    OPTION(nmf_job, transform, .keyword = "transform"),
    OPTION(nmf_job, verbose, .keyword = "verbose"),
    {0}};

static bool read_options(PyObject *held, PyObject *dict, nmf_job *job) {
    covey_nmf_options *options = &job->options;
    if (!read_keywords(held, dict, nmf_job_table, job)) return false;
    options->progress = job->verbose ? print_progress : NULL;
    options->interrupt = &job->interrupt;
    covey_status status = covey_nmf_check_options(options);
    return status == COVEY_OK || raise_status(status);
}

static PyObject *factor_bytes(const covey_matrix *factor) {
    return array_bytes(factor->values, factor->rows * factor->columns,
                       covey_type_size(factor->type));
}

static PyObject *describe(const nmf_job *job) {
    const covey_nmf_result *result = &job->result;
    const covey_nmf_run *run = &result->runs[result->best];
    return Py_BuildValue("{sNsNsdsdsdsiss}", "w", factor_bytes(&result->w), "h",
                         factor_bytes(&result->h), "norm", job->norm, "relative_error",
                         run->relative_error, "objective", run->objective, "iterations",
                         run->iterations, "stop", covey_nmf_stop_name((int)run->stop));
}

PyObject *nmf_fit(PyObject *held, PyObject *args) {
    PyObject *matrix, *w, *h, *settings;
    int ranks;
    nmf_job job = {.options = covey_nmf_defaults(1)};
    if (!PyArg_ParseTuple(args, "OOOO!i", &matrix, &w, &h, &PyDict_Type, &settings, &ranks) ||
        !read_options(held, settings, &job) || !read_matrix(held, matrix, &job.matrix) ||
        (w != Py_None && !read_matrix(held, w, &job.w)) ||
        (h != Py_None && !read_matrix(held, h, &job.h)))
        return NULL;
    job.options.start_w = w == Py_None ? NULL : &job.w;
    job.options.start_h = h == Py_None ? NULL : &job.h;
    PyObject *fit = run_job(ranks, factorise, &job, &job.interrupt) ? describe(&job) : NULL;
    covey_nmf_result_free(&job.result);
    return fit;
}
