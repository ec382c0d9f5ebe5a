#include "learn/nmf/small.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_JACOBI_SWEEPS = 30 };

void invert_cholesky(double *matrix, size_t k, double threshold) {
    for (size_t i = 0; i < k; i++) {
        /* The rows above are already the inverse's, so multiplying by them gives the factor's row.
         */
        double *row = matrix + i * k, pivot = row[i];
        for (size_t j = i; j--;) {
            double entry = 0;
            for (size_t s = 0; s <= j; s++) entry += matrix[j * k + s] * row[s];
            row[j] = entry;
            pivot -= entry * entry;
        }
        double reciprocal = pivot > threshold * row[i] && pivot > 0 ? 1 / sqrt(pivot) : 0;
        for (size_t j = 0; j < i; j++) {
            double weight = -row[j] * reciprocal;
            row[j] = 0;
            for (size_t s = 0; s <= j; s++) row[s] += weight * matrix[j * k + s];
        }
        row[i] = reciprocal;
        memset(row + i + 1, 0, (k - i - 1) * sizeof *row);
    }
}

static void rotate(double *restrict x, double *restrict y, size_t k, double cosine, double sine) {
    for (size_t i = 0; i < k; i++) {
        double old = x[i];
        x[i] = cosine * old - sine * y[i];
        y[i] = sine * old + cosine * y[i];
    }
}

/* Cyclic Jacobi. */
void diagonalise(double *matrix, size_t k, double *vectors) {
    for (size_t i = 0; i < k * k; i++) vectors[i] = i % (k + 1) == 0;
    bool rotated = true;
    for (int sweep = 0; rotated && sweep < MAX_JACOBI_SWEEPS; sweep++) {
        rotated = false;
        for (size_t p = 0; p < k; p++)
            for (size_t q = p + 1; q < k; q++) {
                double *x = matrix + p * k, *y = matrix + q * k, pp = x[p], qq = y[q], pq = x[q];
                if (pq * pq <= 1e-24 * fabs(pp * qq)) continue;
                rotated = true;
                double theta = (qq - pp) / (2 * pq);
                double tangent = copysign(1, theta) / (fabs(theta) + hypot(theta, 1));
                double cosine = 1 / hypot(tangent, 1), sine = tangent * cosine;
                rotate(x, y, k, cosine, sine);
                rotate(vectors + p * k, vectors + q * k, k, cosine, sine);
                x[p] = pp - tangent * pq;
                y[q] = qq + tangent * pq;
                x[q] = y[p] = 0;
                for (size_t i = 0; i < k; i++) {
                    matrix[i * k + p] = x[i];
                    matrix[i * k + q] = y[i];
                }
            }
    }
}
