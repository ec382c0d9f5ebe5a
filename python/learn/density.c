#include "module.h"

#include "learn/density/options.h"

/* It never changes, so threads and copies of an estimator can share it. */
typedef struct density_model {
    PyObject ob_base;
    covey_density *model;
} density_model;

static PyTypeObject *density_model_type;

static const covey_density *model_in(PyObject *self) { return ((density_model *)self)->model; }

static PyObject *adopt(covey_density *model) {
    density_model *self = PyObject_New(density_model, density_model_type);
    if (self)
        self->model = model;
    else
        covey_density_free(model);
    return (PyObject *)self;
}

static PyObject *model_new(PyTypeObject *Py_UNUSED(type), PyObject *args,
                           PyObject *Py_UNUSED(keywords)) {
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size)) return NULL;
    covey_density *model;
    covey_status status = covey_density_decode(bytes, (size_t)size, &model);
    return status == COVEY_OK ? adopt(model) : raise_status(status);
}

static void model_free(PyObject *self) {
    covey_density_free(((density_model *)self)->model);
    PyObject_Free(self);
    Py_DECREF(density_model_type);
}

static PyObject *model_reduce(PyObject *self, PyObject *Py_UNUSED(args)) {
    void *bytes;
    size_t size;
    covey_status status = covey_density_encode(model_in(self), &bytes, &size);
    if (status != COVEY_OK) return raise_status(status);
    PyObject *recipe = Py_BuildValue("O(y#)", density_model_type, bytes, (Py_ssize_t)size);
    free(bytes);
    return recipe;
}

static PyMethodDef model_methods[] = {{"__reduce__", model_reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot model_slots[] = {{Py_tp_new, (void *)model_new},
                                    {Py_tp_dealloc, (void *)model_free},
                                    {Py_tp_methods, model_methods},
                                    {0}};

bool density_add_names(PyObject *module) {
    static PyType_Spec spec = {.name = "covey._learn.DensityModel",
                               .basicsize = sizeof(density_model),
                               .flags = Py_TPFLAGS_DEFAULT,
                               .slots = model_slots};
    density_model_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return density_model_type && PyModule_AddType(module, density_model_type) == 0 &&
           PyModule_AddIntConstant(module, "DENSITY_MAX_FEATURES", COVEY_DENSITY_MAX_FEATURES) == 0;
}

typedef struct fit_job {
    covey_density_rows rows;
    covey_density_options options;
    const covey_density *earlier;
    volatile sig_atomic_t interrupt;
    covey_density *model;
    covey_density_result result;
} fit_job;

static covey_status heed_interrupt(const covey_density_progress *Py_UNUSED(progress), void *job) {
    if (!((fit_job *)job)->interrupt) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ABORTED, "interrupted");
}

static covey_status learn(covey_group *group, void *arg) {
    fit_job *job = arg;
    if (covey_rank(group) == 0)
        return covey_density_fit(group, &job->rows, &job->options, job->earlier, &job->model,
                                 &job->result);
    covey_density *copy = NULL;
    covey_status status = covey_density_fit(group, NULL, &job->options, NULL, &copy, NULL);
    covey_density_free(copy);
    return status;
}

static bool read_options(PyObject *held, PyObject *dict, fit_job *job) {
    covey_density_options *options = &job->options;
    if (!read_keywords(held, dict, covey_density_options_table, options)) return false;
    options->on_batch = heed_interrupt;
    options->context = job;
    covey_status status = covey_density_check_options(options);
    return status == COVEY_OK || raise_status(status);
}

static PyObject *list_classes(const covey_density *model) {
    size_t count = covey_density_describe(model).classes;
    PyObject *classes = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; classes && i < count; i++) {
        covey_density_class_info info = covey_density_class(model, i);
        PyObject *entry = Py_BuildValue("snnd", info.label, (Py_ssize_t)info.rows,
                                        (Py_ssize_t)info.points, info.prior);
        PyList_SET_ITEM(classes, (Py_ssize_t)i, entry);
        if (!entry) Py_CLEAR(classes);
    }
    return classes;
}

PyObject *density_fit(PyObject *held, PyObject *args) {
    PyObject *matrix, *labels, *categorical, *lambdas, *earlier, *settings;
    int ranks;
    array tried;
    fit_job job = {.options = covey_density_defaults()};
    if (!PyArg_ParseTuple(args, "OOOOOO!i", &matrix, &labels, &categorical, &lambdas, &earlier,
                          &PyDict_Type, &settings, &ranks) ||
        !read_matrix(held, matrix, &job.rows.features) ||
        !read_vector(held, labels, COVEY_I32, job.rows.features.rows, &job.rows.labels) ||
        !read_vector(held, categorical, COVEY_U8, job.rows.features.columns,
                     &job.rows.categorical) ||
        !read_array(held, lambdas, &tried) ||
        !read_vector(held, lambdas, COVEY_F64, tried.count, &job.options.lambdas))
        return NULL;
    job.options.lambda_count = (int)Py_MIN(tried.count, INT_MAX);
    if (!read_options(held, settings, &job)) return NULL;
    if (Py_TYPE(earlier) == density_model_type) job.earlier = model_in(earlier);
    if (!run_job(ranks, learn, &job, &job.interrupt)) {
        covey_density_free(job.model);
        return NULL;
    }
    PyObject *model = hold(held, adopt(job.model));
    if (!model) return NULL;
    covey_density_info info = covey_density_describe(job.model);
    size_t count = (size_t)job.result.lambda_count;
    return Py_BuildValue(
        "{sOsNsisssdsNsNsnss}", "model", model, "classes", list_classes(job.model), "level",
        info.level, "basis", covey_option_word(covey_density_basis_words, info.basis), "alpha",
        info.lambda, "alphas", array_bytes(job.result.lambdas, count, sizeof(double)), "losses",
        array_bytes(job.result.losses, count, sizeof(double)), "rows_outside",
        (Py_ssize_t)job.result.rows_outside, "method",
        covey_option_word(covey_density_method_words, info.method));
}

typedef struct predict_job {
    const covey_density *model;
    covey_matrix features;
    covey_density_answers answers;
} predict_job;

static covey_status predict(covey_group *group, void *arg) {
    const predict_job *job = arg;
    return covey_density_predict(group, job->model, &job->features, &job->answers);
}

PyObject *density_predict(PyObject *held, PyObject *args) {
    PyObject *model, *matrix;
    const char *wanted;
    int ranks;
    predict_job job = {0};
    if (!PyArg_ParseTuple(args, "O!Osi", density_model_type, &model, &matrix, &wanted, &ranks) ||
        !read_matrix(held, matrix, &job.features))
        return NULL;
    job.model = model_in(model);
    bool classes = !strcmp(wanted, "classes");
    size_t row_bytes =
        classes ? sizeof(int32_t) : covey_density_describe(job.model).classes * sizeof(double);
    PyObject *answers = hold(held, array_bytes(NULL, job.features.rows, row_bytes));
    if (!answers) return NULL;
    void *values = PyByteArray_AS_STRING(answers);
    if (classes)
        job.answers.classes = values;
    else if (!strcmp(wanted, "probabilities"))
        job.answers.probabilities = values;
    else
        job.answers.densities = values;
    PyThreadState *state = PyEval_SaveThread();
    covey_status status =
        ranks == 1 ? predict(NULL, &job) : covey_run_threads(ranks, predict, &job);
    PyEval_RestoreThread(state);
    return status == COVEY_OK ? Py_NewRef(answers) : raise_status(status);
}
