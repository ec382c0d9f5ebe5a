#include "games.h"

#include "learn/rate/options.h"

/* The list is the binding's own, so its strings stay put while the GIL is released. */
static bool read_cells(PyObject *held, PyObject *cells, PyObject *spell,
                       covey_rate_column *column) {
    Py_ssize_t count = PyList_GET_SIZE(cells);
    const char **texts = hold_memory(held, (size_t)count, sizeof *texts);
    if (!texts) return false;
    column->type = COVEY_RATE_TEXT;
    column->values = texts;
    for (Py_ssize_t row = 0; row < count; row++) {
        PyObject *cell = PyList_GET_ITEM(cells, row);
        if (!PyUnicode_Check(cell) && !(cell = hold(held, PyObject_CallOneArg(spell, cell))))
            return false;
        if (cell == Py_None) continue;
        Py_ssize_t size;
        if (!(texts[row] = PyUnicode_AsUTF8AndSize(cell, &size))) return false;
        if (strlen(texts[row]) != (size_t)size)
            return raise_status(covey_set_error(COVEY_ERR_DATA,
                                                "row %zd: column \"%.60s\" holds a NUL character",
                                                row + 1, column->title));
    }
    return true;
}

static bool read_column(PyObject *held, PyObject *entry, PyObject *spell, covey_rate_column *column,
                        size_t *rows) {
    const char *kind;
    PyObject *values;
    if (!PyArg_Parse(entry, "(ssO)", &column->title, &kind, &values)) return false;
    Py_ssize_t count = PyObject_Length(values);
    if (count < 0) return false;
    *rows = (size_t)count;
    if (PyList_Check(values)) return read_cells(held, values, spell, column);
    bool whole = !strcmp(kind, "integers");
    column->type = whole                   ? COVEY_RATE_I64
                   : !strcmp(kind, "days") ? COVEY_RATE_DAYS
                                           : COVEY_RATE_F64;
    return read_vector(held, values, whole ? COVEY_I64 : COVEY_F64, *rows, &column->values);
}

static bool read_table(PyObject *held, PyObject *list, PyObject *spell, covey_rate_table *table) {
    table->column_count = (size_t)PyList_GET_SIZE(list);
    covey_rate_column *columns = hold_memory(held, table->column_count, sizeof *columns);
    table->columns = columns;
    for (size_t i = 0, rows = 0; columns && i < table->column_count; i++) {
        if (!read_column(held, PyList_GET_ITEM(list, i), spell, &columns[i], &rows)) return false;
        if (i && rows != table->rows)
            return raise_status(covey_set_error(
                COVEY_ERR_DATA, "column \"%.60s\" has %zu rows, and \"%.60s\" has %zu",
                columns[i].title, rows, columns[0].title, table->rows));
        table->rows = rows;
    }
    return columns;
}

bool read_source(PyObject *held, PyObject *games, PyObject *spell, PyObject *format,
                 games_source *source) {
    if (!read_keywords(held, format, covey_rate_format_table, &source->format)) return false;
    if (PyList_Check(games)) return read_table(held, games, spell, &source->table);
    const Py_ssize_t count = PyTuple_Size(games);
    if (count < 0) return false;
    source->path_count = (size_t)count;
    if (!(source->paths = hold_memory(held, source->path_count, sizeof *source->paths)))
        return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(games, i), "y", &source->paths[i])) return false;
    return true;
}

covey_status open_source(const games_source *source, covey_rate_games **games) {
    return source->paths ? covey_rate_games_read_files(source->paths, source->path_count,
                                                       &source->format, games)
                         : covey_rate_games_from_table(&source->table, &source->format, games);
}
