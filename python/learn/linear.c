/* A model stays in the library between calls, so that a batch costs what its rows do, however many
 * columns there are. It is pickled as its file's bytes. */
#include "module.h"

#include "learn/linear/options.h"

#include <pthread.h>

typedef struct model_object {
    PyObject ob_base;
    covey_linear *model;
    pthread_mutex_t lock; /* partial_fit changes the model without the GIL */
} model_object;

static bool lock_model(model_object *self) {
    if (!pthread_mutex_trylock(&self->lock)) return true;
    PyThreadState *state = PyEval_SaveThread();
    int error = pthread_mutex_lock(&self->lock);
    PyEval_RestoreThread(state);
    if (error) PyErr_SetString(PyExc_RuntimeError, "the model is in the middle of partial_fit");
    return !error;
}

static PyObject *model_encode(PyObject *object, PyObject *Py_UNUSED(args)) {
    model_object *self = (model_object *)object;
    void *bytes;
    size_t size;
    if (!lock_model(self)) return NULL;
    covey_status status = covey_linear_encode(self->model, false, &bytes, &size);
    pthread_mutex_unlock(&self->lock);
    if (status != COVEY_OK) return raise_status(status);
    PyObject *encoded = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    free(bytes);
    return encoded;
}

static PyObject *model_coefficients(PyObject *object, PyObject *count) {
    model_object *self = (model_object *)object;
    size_t columns = PyLong_AsSize_t(count);
    if (PyErr_Occurred()) return NULL;
    size_t outputs = Py_MAX(covey_linear_get_spec(self->model)->features.classes, 1);
    PyObject *weights = array_bytes(NULL, columns, outputs * sizeof(double));
    PyObject *intercepts = weights ? array_bytes(NULL, outputs, sizeof(double)) : NULL,
             *both = NULL;
    if (intercepts && lock_model(self)) {
        covey_linear_coefficients(self->model, columns, (double *)PyByteArray_AS_STRING(weights),
                                  (double *)PyByteArray_AS_STRING(intercepts));
        pthread_mutex_unlock(&self->lock);
        both = PyTuple_Pack(2, weights, intercepts);
    }
    Py_XDECREF(weights);
    Py_XDECREF(intercepts);
    return both;
}

static void model_free(PyObject *object) {
    covey_linear_free(((model_object *)object)->model);
    PyObject_Free(object);
}

static PyMethodDef model_methods[] = {{"encode", model_encode, METH_NOARGS, NULL},
                                      {"coefficients", model_coefficients, METH_O, NULL},
                                      {0}};

static PyTypeObject model_type = {.ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name =
                                      "covey._learn._LinearModel",
                                  .tp_basicsize = sizeof(model_object),
                                  .tp_dealloc = model_free,
                                  .tp_flags = Py_TPFLAGS_DEFAULT,
                                  .tp_methods = model_methods};

typedef struct linear_job {
    covey_matrix matrix;
    covey_linear_data data;
    covey_linear_spec spec;
    covey_linear_options options;
    covey_linear *model;
    bool brief, verbose, intercept;
    bool started; /* until then, undoing would take back the run before */
    volatile sig_atomic_t interrupt;
    covey_linear_result result;
} linear_job;

static void print_progress(const covey_linear_progress *progress, void *Py_UNUSED(context)) {
    JOB_PRINT("pass %d: loss %.6f\n", progress->pass, progress->loss);
}

/* Every rank needs a model with the same features, but only rank 0's weights count. */
static covey_status learn(covey_group *group, void *arg) {
    linear_job *job = arg;
    bool root = covey_rank(group) == 0;
    covey_linear *own = NULL;
    covey_linear_result unused;
    covey_status status =
        covey_agree(group, root ? covey_linear_set_task(job->model, &job->spec.task)
                                : covey_linear_create(&job->spec, &own));
    if (root) job->started = status == COVEY_OK;
    if (status == COVEY_OK)
        status = covey_linear_run(group, root ? job->model : own, &job->data, &job->options,
                                  root ? &job->result : &unused);
    covey_linear_free(own);
    return status;
}

/* `earlier` is None, a model's bytes, or a model to change in place. */
static model_object *open_model(PyObject *held, PyObject *earlier, const covey_linear_spec *spec) {
    if (Py_IS_TYPE(earlier, &model_type)) return (model_object *)earlier;
    char *bytes = NULL;
    Py_ssize_t size;
    if (PyType_Ready(&model_type) < 0 ||
        (earlier != Py_None && PyBytes_AsStringAndSize(earlier, &bytes, &size) < 0))
        return NULL;
    model_object *self = (model_object *)hold(held, PyType_GenericAlloc(&model_type, 0));
    if (!self) return NULL;
    /* A signal's handler may ask for the model on the thread that holds it. */
    self->lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    covey_status status = bytes ? covey_linear_decode(bytes, (size_t)size, &self->model)
                                : covey_linear_create(spec, &self->model);
    return status == COVEY_OK ? self : (model_object *)raise_status(status);
}

/* A job that ends within a few milliseconds needs no thread of its own to stay open to Ctrl-C. */
static bool run_here_or_aside(linear_job *job, int ranks) {
    if (!job->brief) return run_job(ranks, learn, job, &job->interrupt);
    PyThreadState *state = PyEval_SaveThread();
    covey_status status = covey_run_threads(ranks, learn, job);
    PyEval_RestoreThread(state);
    return (status == COVEY_OK || raise_status(status)) && PyErr_CheckSignals() == 0;
}

static const option_row linear_job_table[] = {
    OPTION(linear_job, options.method, .keyword = "solver",
           WORDS(WORD("online", COVEY_LINEAR_ONLINE), WORD("lbfgs", COVEY_LINEAR_LBFGS),
                 WORD("hybrid", COVEY_LINEAR_HYBRID))),
    OPTION(linear_job, intercept, .keyword = "fit_intercept"),
    OPTION(linear_job, verbose, .keyword = "verbose"),
    OPTION(linear_job, brief, .keyword = "brief"),
    OPTIONS_OF(linear_job, spec.features, covey_linear_features),
    OPTIONS_OF(linear_job, spec.task, covey_linear_task),
    OPTIONS_OF(linear_job, options, covey_linear_options),
    {0}};

static bool read_options(PyObject *held, PyObject *dict, linear_job *job) {
    covey_linear_options *options = &job->options;
    covey_linear_features *features = &job->spec.features;
    if (!read_keywords(held, dict, linear_job_table, job)) return false;
    features->no_constant = !job->intercept;
    features->bits = covey_linear_bits_for(job->matrix.columns, features->classes);
    options->free_constant = true;
    options->average = COVEY_NO;
    options->progress = job->verbose ? print_progress : NULL;
    options->interrupt = &job->interrupt;
    covey_status status = covey_linear_check(&job->spec, options);
    return status == COVEY_OK || raise_status(status);
}

PyObject *linear_fit(PyObject *held, PyObject *args) {
    PyObject *matrix, *labels, *importances, *earlier, *settings;
    int ranks;
    linear_job job = {
        .options = covey_linear_defaults(), .data.matrix = &job.matrix, .intercept = true};
    covey_linear_default_spec(&job.spec);
    if (!PyArg_ParseTuple(args, "OOOOO!i", &matrix, &labels, &importances, &earlier, &PyDict_Type,
                          &settings, &ranks) ||
        !read_matrix(held, matrix, &job.matrix) ||
        !read_vector(held, labels, COVEY_F64, job.matrix.rows, &job.data.labels) ||
        !read_vector(held, importances, COVEY_F64, job.matrix.rows, &job.data.importances) ||
        !read_options(held, settings, &job))
        return NULL;
    model_object *self = open_model(held, earlier, &job.spec);
    if (!self) return NULL;
    job.model = self->model;
    job.options.undoable = (PyObject *)self == earlier;
    const covey_linear_features *features = &covey_linear_get_spec(job.model)->features;
    job.spec.features.dash_is_category = features->dash_is_category; /* only text has dashes */
    if (memcmp(features, &job.spec.features, sizeof *features) != 0)
        return raise_status(
            covey_set_error(COVEY_ERR_ARGUMENT,
                            "the features, classes or intercept differ from the earlier fit's"));
    if (!lock_model(self)) return NULL;
    bool done = run_here_or_aside(&job, ranks);
    if (!done && job.started) covey_linear_undo(job.model);
    pthread_mutex_unlock(&self->lock);
    if (!done) return NULL;
    return Py_BuildValue("{sOsisdsN}", "model", self, "passes", job.result.passes, "average_loss",
                         job.result.average_loss, "converged",
                         PyBool_FromLong(job.result.converged));
}
