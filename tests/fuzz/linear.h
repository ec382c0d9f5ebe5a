#ifndef COVEY_TESTS_FUZZ_LINEAR_H
#define COVEY_TESTS_FUZZ_LINEAR_H

#include "harness.h"

#include <covey/linear.h>

enum { INDEXED_KIND = 10, LINEAR_KINDS = 11 };

/* A small model whose kind, below LINEAR_KINDS, sets its loss and its features. */
covey_linear *new_linear_model(unsigned kind);

/* Examples that any model takes. */
extern const char linear_examples[];

/* Few passes, with the predictions written to nowhere. */
covey_linear_options linear_options(covey_linear_method method);

#endif
