/* Linear algebra on symmetric k by k matrices of doubles. These are a sliver of the work, and a
 * BLAS would bring a pool of threads that spin on the ranks' cores from the moment it loads. */
#ifndef COVEY_NMF_SMALL_H
#define COVEY_NMF_SMALL_H

#include <stddef.h>

/* Overwrites `matrix` with the inverse of its lower Cholesky factor. A column whose pivot is below
 * `threshold` times its diagonal entry depends on the earlier ones, and gets a row of zeros. */
void invert_cholesky(double *matrix, size_t k, double threshold);

/* The rank, by Cholesky's method with the largest pivot first, ignoring columns whose diagonal is
 * below `least`. A pivot, taken as a share of its diagonal entry, counts if it is above
 * `threshold`. Also gives the last that was looked at. `work` has room for k + 1 rows. */
size_t find_rank(const double *matrix, size_t k, double least, double threshold, double *work,
                 double *least_pivot);

/* For a positive semidefinite matrix, which it overwrites: gives the eigenvalues, and the
 * eigenvectors as rows. `values` has room for 2k. */
void diagonalise(double *matrix, size_t k, double *values, double *vectors);

#endif
