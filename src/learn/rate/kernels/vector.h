/* Vectors of doubles, and the normal distribution on them. Compiled once per instruction set. */
#ifndef COVEY_RATE_KERNELS_VECTOR_H
#define COVEY_RATE_KERNELS_VECTOR_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

#define JOIN(a, b) a##b
#define JOIN_EXPANDED(a, b) JOIN(a, b)
#define ISA_NAME(stem) JOIN_EXPANDED(stem, ISA_SUFFIX)

enum { LANES = VECTOR_BYTES / sizeof(double) };
typedef double vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t mask __attribute__((vector_size(VECTOR_BYTES)));

INLINE vector splat(double value) { return value - (vector){0}; }

INLINE vector load(const double *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE vector load_floats(const float *from) {
    vector value;
    for (int lane = 0; lane < LANES; lane++) value[lane] = from[lane];
    return value;
}

INLINE void store(double *to, vector value) { memcpy(to, &value, sizeof value); }

INLINE vector choose(mask where, vector yes, vector no) {
    return (vector)((where & (mask)yes) | (~where & (mask)no));
}

INLINE vector only(mask where, vector value) { return (vector)(where & (mask)value); }

/* The lanes i for which at + i < end. */
INLINE mask lanes_before(size_t at, size_t end) {
    static const double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(numbers) < (double)((int64_t)end - (int64_t)at);
}

INLINE void store_where(mask where, double *to, vector value) {
    store(to, choose(where, value, load(to)));
}

INLINE vector magnitude(vector x) { return (vector)((mask)x & INT64_MAX); }
INLINE vector larger(vector a, vector b) { return choose(a > b, a, b); }

INLINE vector root(vector x) {
    vector result;
    for (int lane = 0; lane < LANES; lane++) result[lane] = sqrt(x[lane]);
    return result;
}

INLINE double sum_lanes(vector x) {
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += x[lane];
    return sum;
}

/* An even number of terms, lowest first, as four chains that the CPU works on side by side. */
INLINE vector polynomial(vector x, const double *terms, int count) {
    vector square = x * x, fourth = square * square, chains[4];
#pragma GCC unroll 32
    for (int i = count - 1; i >= 0; i--)
        chains[i % 4] = i + 4 >= count ? splat(terms[i]) : chains[i % 4] * fourth + terms[i];
    return chains[0] + chains[1] * x + (chains[2] + chains[3] * x) * square;
}

/* For x from -700 to 0, to 1e-14: a power of two times Taylor's series for the rest. */
INLINE vector exponential(vector x) {
    static const double terms[] = {1,          1,           1. / 2,       1. / 6,
                                   1. / 24,    1. / 120,    1. / 720,     1. / 5040,
                                   1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800};
    const double rounder = 0x1.8p52; /* adding it leaves a whole number in the low bits */
    vector shifted = x * M_LOG2E + rounder, rest = x - (shifted - rounder) * M_LN2;
    typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));
    return (vector)((bits)polynomial(rest, terms, 12) + ((bits)shifted << 52));
}

enum { NORMAL_REACH = 20 }; /* beyond it, the density counts as its value there: 6e-88 */

typedef struct normal_values {
    vector density, upper_tail;
} normal_values;

/* The terms are the Chebyshev interpolant of (x + 5) R(x), where R is the Mills ratio, in
 * u = (x - 5) / (x + 5) for x from 0 to 20. Its relative error is under 2e-14. */
INLINE normal_values normal_at(vector x) {
    static const double terms[] = {
        1.9280810471531542,      -1.6678665951892142,     1.2415470615746902,
        -0.7859110755254388,     0.41364471571199196,     -0.17325473458725818,
        0.05212550241462672,     -0.007503277706367483,   -0.001999958616213361,
        0.0013658340406092148,   -0.00014886500197995914, -0.00012468371673563203,
        4.1935123919940875e-05,  9.987805977728876e-06,   -7.12553456015962e-06,
        -1.0467640354044527e-06, 1.097857876062215e-06,   3.157485543511606e-07};
    vector size = choose(magnitude(x) < NORMAL_REACH, magnitude(x), splat(NORMAL_REACH));
    vector scale = 1 / (size + 5);
    vector density = exponential(size * size * -0.5) * (M_2_SQRTPI * M_SQRT1_2 / 2);
    vector tail = density * scale * polynomial((size - 5) * scale, terms, 18);
    return (normal_values){density, choose(x < 0, 1 - tail, tail)};
}

#endif
