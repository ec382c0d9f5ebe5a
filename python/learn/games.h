/* A table of games, from a file or from Python's columns. */
#ifndef COVEY_PYTHON_LEARN_GAMES_H
#define COVEY_PYTHON_LEARN_GAMES_H

#include "arguments.h"

#include <covey/rate.h>

typedef struct games_source {
    const char **paths; /* or else the table */
    size_t path_count;
    covey_rate_table table;
    covey_rate_format format;
} games_source;

/* `games` is a tuple of paths as bytes, or a list of (title, kind, values). A column of kind
 * "cells" is a list, and `spell` turns each cell that is no string into one, or into None. */
bool read_source(PyObject *held, PyObject *games, PyObject *spell, PyObject *format,
                 games_source *source);

/* Needs no GIL. */
covey_status open_source(const games_source *source, covey_rate_games **games);

#endif
