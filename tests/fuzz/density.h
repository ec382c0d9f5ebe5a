#ifndef COVEY_TESTS_FUZZ_DENSITY_H
#define COVEY_TESTS_FUZZ_DENSITY_H

#include "harness.h"

#include <covey/density.h>

enum { DENSITY_KINDS = 8 };

/* A small grid whose kind, below DENSITY_KINDS, sets its basis and its refinement. */
covey_density_options density_options(unsigned kind);

/* A few rows of any number of features, in two classes if labelled. */
covey_density_rows density_rows(size_t features, bool labelled);

/* Enough rows of three features for a blend to have several components. They have gaps, and the
 * last feature has categories. */
covey_density_rows blend_rows(bool labelled);

#endif
