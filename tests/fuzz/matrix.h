#ifndef COVEY_TESTS_FUZZ_MATRIX_H
#define COVEY_TESTS_FUZZ_MATRIX_H

#include "harness.h"

/* Reads the file whole, and then as the ranks of a grid would. Both must give the same matrix, or
 * both refuse. With `may_gzip` the file holds the input, which the ranks may get compressed. */
void check_matrix_file(fuzz_input *input, const char *path, bool may_gzip);
void check_table_file(fuzz_input *input, const char *path, covey_table_options table);

#endif
