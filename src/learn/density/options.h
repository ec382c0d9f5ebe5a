#ifndef COVEY_LEARN_DENSITY_OPTIONS_H
#define COVEY_LEARN_DENSITY_OPTIONS_H

#include "data/options.h"

#include <covey/density.h>

enum { MAX_WINDOW = 1024 };

#pragma GCC visibility push(default)
extern const option_row covey_density_options_table[], covey_density_rows_table[];
extern const option_word covey_density_basis_words[], covey_density_method_words[];
#pragma GCC visibility pop

/* The first option that is set and that only a grid has, or NULL. */
const option_row *find_grid_option(const covey_density_options *options);

/* Advice where a column looks like no labels, and its two arguments. */
#define OTHER_LABELS "name the labels' column with %s, or give %s for a density"
#define OTHER_LABELS_OPTIONS                                                                       \
    NAMED(covey_density_rows, label_column), SETTING_OF(covey_density_rows, label_column, "none")

#define AS_GRID SETTING_OF(covey_density_options, method, "grid")

#endif
