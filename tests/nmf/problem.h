/* Small problems for the tests, and their plain answers. */
#ifndef COVEY_TESTS_NMF_PROBLEM_H
#define COVEY_TESTS_NMF_PROBLEM_H

#include <covey/nmf.h>

/* One matrix, as each layout holds it. The dense ones have a gap of NaN after each line. */
typedef struct problem {
    size_t rows, columns;
    double *values; /* packed, by rows */
    covey_matrix layouts[4];
    covey_matrix packed_floats;
} problem;

/* Random eighths, so that floats hold them exactly; about `density` of them are not zero. */
problem problem_make(size_t rows, size_t columns, double density, bool symmetric, unsigned seed);
void problem_free(problem *p);

typedef struct trial {
    const covey_matrix *matrix;
    covey_nmf_input_options input;
    covey_nmf_options options;
    int ranks;
    bool transform;
    covey_nmf_result result; /* rank 0's */
} trial;

covey_status trial_run(trial *t);

double entry(const covey_matrix *packed, size_t row, size_t column);
double direct_error(const problem *p, const covey_nmf_result *result);

/* The largest difference between two fits' factors, relative to the largest value in them. */
double factor_difference(const covey_nmf_result *a, const covey_nmf_result *b);

#endif
