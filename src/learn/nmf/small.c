#include "learn/nmf/small.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { CHAINS = 8, MAX_QR_STEPS = 30 /* for each eigenvalue; two are usual */ };

static void add_multiple(double *restrict to, double factor, const double *restrict from,
                         size_t count) {
    for (size_t i = 0; i < count; i++) to[i] += factor * from[i];
}

static double dot(const double *x, const double *y, size_t count) {
    double sums[CHAINS] = {0}, total = 0;
    size_t i = 0;
    for (; i + CHAINS <= count; i += CHAINS)
        for (size_t c = 0; c < CHAINS; c++) sums[c] += x[i + c] * y[i + c];
    for (; i < count; i++) total += x[i] * y[i];
    for (size_t c = 0; c < CHAINS; c++) total += sums[c];
    return total;
}

void invert_cholesky(double *matrix, size_t k, double threshold) {
    for (size_t i = 0; i < k; i++) {
        /* The rows above are already the inverse's, so multiplying by them gives the factor's row.
         */
        double *row = matrix + i * k, pivot = row[i];
        for (size_t j = i; j--;) {
            double entry = dot(matrix + j * k, row, j + 1);
            row[j] = entry;
            pivot -= entry * entry;
        }
        double reciprocal = pivot > threshold * row[i] && pivot > 0 ? 1 / sqrt(pivot) : 0;
        for (size_t j = 0; j < i; j++) {
            double weight = -row[j] * reciprocal;
            row[j] = 0;
            add_multiple(row, weight, matrix + j * k, j + 1);
        }
        row[i] = reciprocal;
        memset(row + i + 1, 0, (k - i - 1) * sizeof *row);
    }
}

size_t find_rank(const double *matrix, size_t k, double least, double threshold, double *work,
                 double *least_pivot) {
    double *left = work + k * k; /* of each diagonal entry; -INFINITY once it is out of the game */
    for (size_t t = 0; t < k; t++) left[t] = matrix[t * k + t] < least ? -INFINITY : 1;
    *least_pivot = 1;
    for (size_t rank = 0;; rank++) {
        size_t best = 0;
        for (size_t t = 1; t < k; t++)
            if (left[t] > left[best]) best = t;
        if (isinf(left[best])) return rank;
        *least_pivot = left[best];
        if (!(left[best] > threshold)) return rank;
        double *column = memcpy(work + rank * k, matrix + best * k, k * sizeof *work);
        for (size_t j = 0; j < rank; j++)
            add_multiple(column, -work[j * k + best], work + j * k, k);
        double scale = 1 / sqrt(left[best] * matrix[best * k + best]);
        left[best] = -INFINITY;
        for (size_t t = 0; t < k; t++) {
            column[t] *= scale;
            if (!isinf(left[t])) left[t] -= column[t] * column[t] / matrix[t * k + t];
        }
    }
}

static void rotate(double *restrict x, double *restrict y, size_t k, double cosine, double sine) {
    for (size_t i = 0; i < k; i++) {
        double old = x[i];
        x[i] = cosine * old - sine * y[i];
        y[i] = sine * old + cosine * y[i];
    }
}

/* Householder reflections I - v v' clear one row after another, and each v takes its row's place.
 */
static void tridiagonalise(double *matrix, size_t k, double *beside, double *p) {
    for (size_t i = 0; i + 1 < k; i++) {
        const size_t n = k - i - 1;
        double *v = matrix + i * k + i + 1, *rest = v + k;
        double length = copysign(sqrt(dot(v, v, n)), v[0]), half = length * (length + v[0]);
        beside[i] = -length;
        v[0] += length;
        double scale = half > DBL_MIN ? 1 / sqrt(half) : 0;
        for (size_t j = 0; j < n; j++) v[j] *= scale;
        for (size_t j = 0; j < n; j++) p[j] = dot(rest + j * k, v, n);
        add_multiple(p, -dot(p, v, n) / 2, v, n);
        for (size_t j = 0; j < n; j++) {
            add_multiple(rest + j * k, -v[j], p, n);
            add_multiple(rest + j * k, -p[j], v, n);
        }
    }
}

static void multiply_reflections(const double *matrix, size_t k, double *vectors) {
    for (size_t i = 0; i < k * k; i++) vectors[i] = i % (k + 1) == 0;
    for (size_t i = k - 1; i--;) {
        const double *v = matrix + i * k + i + 1;
        for (size_t row = i + 1, n = k - row; row < k; row++) {
            double *x = vectors + row * k + i + 1;
            add_multiple(x, -dot(x, v, n), v, n);
        }
    }
}

/* An implicit QR step with Wilkinson's shift, on rows `first` to `last` of a tridiagonal matrix. */
static void chase_bulge(double *values, double *beside, size_t first, size_t last, double *vectors,
                        size_t k) {
    double gap = (values[last - 1] - values[last]) / 2, corner = beside[last - 1];
    double shift = values[last] - corner * corner / (gap + copysign(hypot(gap, corner), gap));
    double x = values[first] - shift, bulge = beside[first];
    for (size_t i = first; i < last; i++) {
        double length = hypot(x, bulge), c = length ? x / length : 1;
        double s = length ? -bulge / length : 0;
        if (i > first) beside[i - 1] = length;
        double a = values[i], b = beside[i], d = values[i + 1];
        values[i] = c * c * a - 2 * c * s * b + s * s * d;
        values[i + 1] = s * s * a + 2 * c * s * b + c * c * d;
        x = beside[i] = c * s * (a - d) + (c * c - s * s) * b;
        if (i + 1 < last) {
            bulge = -s * beside[i + 1];
            beside[i + 1] *= c;
        }
        rotate(vectors + i * k, vectors + (i + 1) * k, k, c, s);
    }
}

void diagonalise(double *matrix, size_t k, double *values, double *vectors) {
    double *beside = values + k, size = 0;
    tridiagonalise(matrix, k, beside, values);
    multiply_reflections(matrix, k, vectors);
    for (size_t i = 0; i < k; i++) {
        values[i] = matrix[i * k + i];
        size = fmax(size, fabs(values[i]));
    }
    for (size_t last = k - 1, steps = 0; last && steps < MAX_QR_STEPS * k;) {
        size_t first = last;
        while (first && fabs(beside[first - 1]) > DBL_EPSILON * size) first--;
        if (first == last) {
            last--;
        } else {
            chase_bulge(values, beside, first, last, vectors, k);
            steps++;
        }
    }
}
