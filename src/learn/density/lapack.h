/* OpenBLAS, loaded by the first fit so that nothing else pays for it. It runs on the calling thread
 * alone, since the ranks already fill the cores. Matrices are by columns; U is upper triangular. */
#ifndef COVEY_LEARN_DENSITY_LAPACK_H
#define COVEY_LEARN_DENSITY_LAPACK_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>

/* The other lapack_ calls go between these two. */
covey_status lapack_enter(void);
void lapack_leave(void);

/* The memory that a thread's calls may take for matrices of this many columns. */
size_t lapack_work_bytes(size_t columns);

/* A = U^T U, in place. False if A is not positive definite. */
bool lapack_cholesky(size_t n, double *a, size_t lda);

/* B = U^-1 B, or U^-T B. */
void lapack_solve(bool transposed, size_t n, size_t columns, const double *u, size_t ldu, double *b,
                  size_t ldb);

/* The last two without OpenBLAS, for matrices that take less time than loading it. */
bool plain_cholesky(size_t n, double *a, size_t lda);
void plain_solve(bool transposed, size_t n, size_t columns, const double *u, size_t ldu, double *b,
                 size_t ldb);

/* C -= A B, or A^T B, where C is m by n. */
void lapack_subtract_product(bool transposed, size_t m, size_t n, size_t inner, const double *a,
                             size_t lda, const double *b, size_t ldb, double *c, size_t ldc);

/* The upper triangle of C -= A^T A, where C is n by n. */
void lapack_subtract_square(size_t n, size_t inner, const double *a, size_t lda, double *c,
                            size_t ldc);

#endif
