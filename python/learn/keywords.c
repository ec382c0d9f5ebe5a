/* From Python's keywords to a struct that a table of options describes. */
#include "arguments.h"

static bool set_text(const option_row *row, void *options, PyObject *value) {
    const char *text;
    if (!value) return false;
    if (PyBytes_Check(value)) /* a path */
        return PyArg_Parse(value, "y", &text) && covey_option_set_text(row, options, text);
    return PyArg_Parse(value, "s", &text) && covey_option_set_text(row, options, text);
}

/* The word that is this string, or that Python spells as this value's literal. */
static const char *word_for(PyObject *held, const option_row *row, PyObject *value) {
    const option_word *word = row->words;
    for (; PyUnicode_Check(value) && word && word->word; word++)
        if (!PyUnicode_CompareWithASCIIString(value, word->word)) return word->word;
    PyObject *literal = NULL;
    for (word = row->words; word && word->word; word++) {
        if (!word->in_python) continue;
        if (!literal && !(literal = hold(held, PyObject_Repr(value)))) return NULL;
        if (!PyUnicode_CompareWithASCIIString(literal, word->in_python)) return word->word;
    }
    return NULL;
}

static bool set_integer(PyObject *held, const option_row *row, void *options, PyObject *value) {
    PyObject *index = hold(held, PyNumber_Index(value));
    if (!index) return false;
    int overflow;
    long double number = PyLong_AsLongLongAndOverflow(index, &overflow);
    if (overflow) number = PyLong_AsUnsignedLongLong(index);
    return !PyErr_Occurred() && covey_option_set_number(row, options, number);
}

static bool set(PyObject *held, const option_row *row, void *options, PyObject *value) {
    const char *word = word_for(held, row, value);
    if (word) return covey_option_set_text(row, options, word);
    if (PyErr_Occurred()) return false;
    bool is_text = PyUnicode_Check(value) || PyBytes_Check(value);
    if (row->read) return set_text(row, options, is_text ? value : hold(held, PyObject_Str(value)));
    if (row->type == OPTION_TEXT) return set_text(row, options, value);
    if (is_text) return false;
    if (row->type == OPTION_BOOL) {
        int truth = PyObject_IsTrue(value);
        return truth >= 0 && covey_option_set_number(row, options, truth);
    }
    if (row->type != OPTION_DOUBLE && !row->unit) return set_integer(held, row, options, value);
    double number;
    return PyArg_Parse(value, "d", &number) && covey_option_set_number(row, options, number);
}

bool read_keywords(PyObject *held, PyObject *dict, const option_row *table, void *options) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        const char *keyword = PyUnicode_AsUTF8(key);
        if (!keyword) return false;
        void *inner = options;
        const option_row *row = covey_option_find(table, keyword, &inner);
        if (!row) return PyErr_Format(PyExc_TypeError, "there is no setting %R", key);
        if (value == Py_None || set(held, row, inner, value)) continue;
        PyErr_Clear();
        PyObject *shown = hold(held, PyObject_Repr(value));
        const char *given = shown ? PyUnicode_AsUTF8(shown) : NULL;
        return given && raise_status(covey_option_refuse(row, given));
    }
    return true;
}
