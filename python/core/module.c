/* covey._core: the public C API, as Python types. covey/_core.pyi declares them. */
#include "core/group.h"
#include "core/payload.h"
#include "core/request.h"
#include "os/openmp.h"

#include <covey/system.h>
#include <sys/mman.h>

static PyObject *usable_cores(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(covey_usable_cores());
}

static PyObject *launcher(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("z", covey_launch_info().launcher);
}

/* A Python that was built against an old C library, as conda's are, lacks os.memfd_create. */
static PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int file = memfd_create("covey work", MFD_CLOEXEC);
    return file < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(file);
}

static PyObject *may_bind(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(openmp_may_bind());
}

static PyObject *unbind(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    openmp_unbind();
    Py_RETURN_NONE;
}

static PyObject *unbind_rank(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    openmp_unbind_rank();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"usable_cores", usable_cores, METH_NOARGS,
     "usable_cores()\n--\n\nThe cores of the affinity mask, or the cgroup's quota if less."},
    {"launcher", launcher, METH_NOARGS, NULL},
    {"memory_file", memory_file, METH_NOARGS, NULL},
    {"openmp_may_bind", may_bind, METH_NOARGS, NULL},
    {"openmp_unbind", unbind, METH_NOARGS, NULL},
    {"openmp_unbind_rank", unbind_rank, METH_NOARGS, NULL},
    {"wait_any", request_wait_any, METH_O,
     "wait_any(requests, /)\n--\n\n"
     "Waits for one of the pending requests and returns its index; None if none is pending."},
    {"test_any", request_test_any, METH_O,
     "test_any(requests, /)\n--\n\nThe index of a request that has now finished, or None."},
    {0},
};

static bool add_group_methods(PyMethodDef *method) {
    for (; method->ml_name; method++) {
        PyObject *descriptor = PyDescr_NewMethod(&group_type, method);
        bool added = descriptor &&
                     PyDict_SetItemString(group_type.tp_dict, method->ml_name, descriptor) == 0;
        Py_XDECREF(descriptor);
        if (!added) return false;
    }
    PyType_Modified(&group_type);
    return true;
}

static bool fill(PyObject *module) {
    envelope_type = PyStructSequence_NewType(&envelope_fields);
    mail_type = envelope_type ? PyStructSequence_NewType(&mail_fields) : NULL;
    if (!mail_type || !family_watch_forks()) return false;
    for (PyTypeObject **type = (PyTypeObject *[]){&resource_type, &group_type, &request_type,
                                                  &plan_type, &mailbox_type, &block_type,
                                                  &payload_type, envelope_type, mail_type, NULL};
         *type; type++)
        if (PyModule_AddType(module, *type) != 0) return false;
    for (PyMethodDef **table =
             (PyMethodDef *[]){collective_methods, message_methods, exchange_methods,
                               mailbox_methods, merge_methods, shared_methods, timing_methods,
                               unsized_methods, NULL};
         *table; table++)
        if (!add_group_methods(*table)) return false;
    return PyModule_AddStringConstant(module, "version", covey_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "covey._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module)) Py_CLEAR(module);
    return module;
}
