#include "module.h"

static PyObject *call_holding(PyCFunction function, PyObject *args) {
    PyObject *held = PyList_New(0);
    PyObject *result = held ? function(held, args) : NULL;
    Py_XDECREF(held);
    return result;
}

#define HOLDING(function)                                                                          \
    static PyObject *call_##function(PyObject *Py_UNUSED(module), PyObject *args) {                \
        return call_holding(function, args);                                                       \
    }

HOLDING(nmf_fit)
HOLDING(linear_fit)
HOLDING(density_fit)
HOLDING(density_predict)
HOLDING(rate_fit)
HOLDING(rate_save)
HOLDING(rate_predict)

static PyMethodDef functions[] = {
    {"nmf_fit", call_nmf_fit, METH_VARARGS, NULL},
    {"linear_fit", call_linear_fit, METH_VARARGS, NULL},
    {"density_fit", call_density_fit, METH_VARARGS, NULL},
    {"density_predict", call_density_predict, METH_VARARGS, NULL},
    {"rate_fit", call_rate_fit, METH_VARARGS, NULL},
    {"rate_save", call_rate_save, METH_VARARGS, NULL},
    {"rate_predict", call_rate_predict, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "covey._learn",
                                 .m_doc = "The binding of libcovey-learn.", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__learn(void);

PyMODINIT_FUNC PyInit__learn(void) {
    covey_options_speak(IN_PYTHON);
    PyObject *module = PyModule_Create(&definition);
    if (module && !density_add_names(module)) Py_CLEAR(module);
    return module;
}
