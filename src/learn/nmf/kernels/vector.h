/* Vectors of reals, for one REAL_BYTES and one VECTOR_BYTES. */
#ifndef COVEY_NMF_VECTOR_H
#define COVEY_NMF_VECTOR_H

#include "data/block.h"
#include "learn/nmf/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if REAL_BYTES == 4
typedef float real;
typedef int32_t real_bits;
#define REAL_TYPE COVEY_F32
#define REAL_EPSILON FLT_EPSILON
#define REAL_MAX FLT_MAX
#else
typedef double real;
typedef int64_t real_bits;
#define REAL_TYPE COVEY_F64
#define REAL_EPSILON DBL_EPSILON
#define REAL_MAX DBL_MAX
#endif

#define LANES (VECTOR_BYTES / REAL_BYTES)
typedef real vec __attribute__((vector_size(VECTOR_BYTES), aligned(REAL_BYTES), may_alias));
typedef real_bits mask __attribute__((vector_size(VECTOR_BYTES)));

/* A block of sums is up to BLOCK_VECTORS wide, and leaves registers for its operands. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define BLOCK_VECTORS 4
#define BLOCK_SUMS 24
#else
#define BLOCK_VECTORS 2
#define BLOCK_SUMS 12
#endif

/* Loops over registers: their bounds are constants once the function is inlined. */
#if defined(__SANITIZE_ADDRESS__) ||                                                               \
    defined(__SANITIZE_THREAD__) /* which would compile for minutes */
#define INLINE static inline
#define UNROLLED(i, count) for (size_t i = 0; i != (count); i++)
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (size_t i = 0; i != (count); i++)
#endif

#if LANES == 2
#define EVERY_OTHER(i) i, i + 2
#elif LANES == 4
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6
#elif LANES == 8
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14
#else
#define EVERY_OTHER(i)                                                                             \
    i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14, i + 16, i + 18, i + 20, i + 22, i + 24, \
        i + 26, i + 28, i + 30
#endif
#ifdef __clang__
#define UNZIP(a, b, first) __builtin_shufflevector(a, b, EVERY_OTHER(first))
#else
#define UNZIP(a, b, first) __builtin_shuffle(a, b, (mask){EVERY_OTHER(first)})
#endif

INLINE vec load(const real *from) { return *(const vec *)from; }
INLINE void store(real *to, vec value) { *(vec *)to = value; }
INLINE vec splat(real value) { return value - (vec){0}; }

/* The sums of neighbouring lanes: a's, then b's. */
INLINE vec add_pairs(vec a, vec b) { return UNZIP(a, b, 0) + UNZIP(a, b, 1); }

INLINE real add_lanes(vec v) {
    UNROLLED(step, (size_t)__builtin_ctz(LANES)) v = add_pairs(v, v);
    return v[0];
}

INLINE vec choose(mask first, vec a, vec b) {
    return (vec)(((mask)a & first) | ((mask)b & ~first));
}

/* These two give their second operand, or zero, for a NaN. */
INLINE vec positive_part(vec v) { return (vec)((mask)v & (v > 0)); }
INLINE vec larger(vec a, vec b) { return choose(a > b, a, b); }

/* The first of `parts` near-equal parts, where each is at most `most`. */
INLINE size_t even_part(size_t total, size_t most) {
    if (total >= 4 * most) return most;
    if (total <= most) return total;
    size_t parts = (total + most - 1) / most;
    return (total + parts - 1) / parts;
}

#endif
