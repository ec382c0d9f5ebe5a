/* Linear algebra on symmetric k by k matrices of doubles. These are a sliver of the work, and a
 * BLAS would bring a pool of threads that spin on the ranks' cores from the moment it loads. */
#ifndef COVEY_NMF_SMALL_H
#define COVEY_NMF_SMALL_H

#include <stddef.h>

/* Overwrites `matrix` with the inverse of its lower Cholesky factor. A column whose pivot is below
 * `threshold` times its diagonal entry depends on the earlier ones, and gets a row of zeros. */
void invert_cholesky(double *matrix, size_t k, double threshold);

/* Leaves the eigenvalues on the diagonal of `matrix`, and the eigenvectors in the rows of
 * `vectors`. */
void diagonalise(double *matrix, size_t k, double *vectors);

#endif
