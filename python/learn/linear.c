/* A model crosses to Python as its file's bytes, so that a failed run cannot harm an earlier one.
 */
#include "module.h"

#include <covey/linear.h>

typedef struct linear_job {
    covey_matrix matrix;
    covey_linear_data data;
    covey_linear_spec spec;
    covey_linear_options options;
    const char *earlier;
    Py_ssize_t earlier_size;
    volatile sig_atomic_t interrupt;

    covey_linear_result result;
    double *weights, *intercepts;
    void *encoded;
    size_t encoded_size;
} linear_job;

static NAMES(method_name, [COVEY_LINEAR_ONLINE] = "online", [COVEY_LINEAR_LBFGS] = "lbfgs",
             [COVEY_LINEAR_HYBRID] = "hybrid")

    static void print_progress(const covey_linear_progress *progress, void *Py_UNUSED(context)) {
    JOB_PRINT("pass %d: loss %.6f\n", progress->pass, progress->loss);
}

/* Every rank needs a model with the same features, but only rank 0's weights count. */
static covey_status open_model(const linear_job *job, int rank, covey_linear **model) {
    if (!job->earlier || rank != 0) return covey_linear_create(&job->spec, model);
    COVEY_TRY(covey_linear_decode(job->earlier, (size_t)job->earlier_size, model));
    const covey_linear_features *features = &covey_linear_get_spec(*model)->features;
    if (memcmp(features, &job->spec.features, sizeof *features) != 0)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "the features, classes or intercept differ from the earlier fit's");
    return covey_linear_set_task(*model, &job->spec.task);
}

static covey_status learn(covey_group *group, void *arg) {
    linear_job *job = arg;
    covey_linear *model = NULL;
    covey_linear_result result = {0};
    covey_status status = covey_agree(group, open_model(job, covey_rank(group), &model));
    if (status == COVEY_OK)
        status = covey_linear_run(group, model, &job->data, &job->options, &result);
    if (status == COVEY_OK && covey_rank(group) == 0) {
        job->result = result;
        covey_linear_coefficients(model, job->matrix.columns, job->weights, job->intercepts);
        status = covey_linear_encode(model, false, &job->encoded, &job->encoded_size);
    }
    covey_linear_free(model);
    return status;
}

static bool read_options(PyObject *dict, linear_job *job) {
    covey_linear_options *options = &job->options;
    covey_linear_features *features = &job->spec.features;
    covey_linear_task *task = &job->spec.task;
    bool verbose = false, intercept = true;
    const setting table[] = {CHOICE("loss", task->loss, covey_linear_loss_name),
                             SETTING("quantile", task->quantile_tau),
                             SETTING("adaptive", task->adaptive),
                             SETTING("normalized", task->normalized),
                             SETTING("invariant", task->invariant),
                             SETTING("classes", features->classes),
                             SETTING("fit_intercept", intercept),
                             CHOICE("solver", options->method, method_name),
                             SETTING("max_iter", options->passes),
                             SETTING("tol", options->termination),
                             SETTING("learning_rate", options->learning_rate),
                             SETTING("power_t", options->power_t),
                             SETTING("l1", options->l1),
                             SETTING("l2", options->l2),
                             SETTING("holdout_period", options->holdout_period),
                             SETTING("n_iter_no_change", options->early_terminate),
                             SETTING("verbose", verbose),
                             {0}};
    if (!read_settings(dict, table)) return false;
    features->no_constant = !intercept;
    features->bits = covey_linear_bits_for(job->matrix.columns, features->classes);
    options->free_constant = true;
    options->progress = verbose ? print_progress : NULL;
    options->interrupt = &job->interrupt;
    covey_status status = covey_linear_check(&job->spec, options);
    return status == COVEY_OK || raise_status(status);
}

PyObject *linear_fit(PyObject *held, PyObject *args) {
    PyObject *matrix, *labels, *importances, *settings;
    int ranks;
    linear_job job = {.options = covey_linear_defaults(), .data.matrix = &job.matrix};
    covey_linear_default_spec(&job.spec);
    if (!PyArg_ParseTuple(args, "OOOz#O!i", &matrix, &labels, &importances, &job.earlier,
                          &job.earlier_size, &PyDict_Type, &settings, &ranks) ||
        !read_matrix(held, matrix, &job.matrix) ||
        !read_vector(held, labels, COVEY_F64, job.matrix.rows, &job.data.labels) ||
        !read_vector(held, importances, COVEY_F64, job.matrix.rows, &job.data.importances) ||
        !read_options(settings, &job))
        return NULL;
    size_t outputs = Py_MAX(job.spec.features.classes, 1);
    PyObject *weights = hold(held, array_bytes(NULL, job.matrix.columns, outputs * sizeof(double)));
    PyObject *intercepts = weights ? hold(held, array_bytes(NULL, outputs, sizeof(double))) : NULL;
    if (!intercepts) return NULL;
    job.weights = (double *)PyByteArray_AS_STRING(weights);
    job.intercepts = (double *)PyByteArray_AS_STRING(intercepts);
    PyObject *fit = NULL;
    if (run_job(ranks, learn, &job, &job.interrupt))
        fit = Py_BuildValue("{sy#sOsOsisdsN}", "model", job.encoded, (Py_ssize_t)job.encoded_size,
                            "weights", weights, "intercepts", intercepts, "passes",
                            job.result.passes, "average_loss", job.result.average_loss, "converged",
                            PyBool_FromLong(job.result.converged));
    free(job.encoded);
    return fit;
}
