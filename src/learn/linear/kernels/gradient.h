/* The loops of L-BFGS, in doubles. */
#include "learn/linear/kernels/vector.h"

enum { DOUBLE_LANES = LANES / 2 };

typedef double doubles VECTOR;
typedef float narrow __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1), may_alias));

INLINE doubles widen(const float *values) {
    return __builtin_convertvector(AT(const narrow, values), doubles);
}

/* How many features can go as whole vectors: a multiple of four, as the padded list's length is. */
INLINE size_t dense_part(const feature_list list, size_t step) {
    return step == 1 ? list.dense / 8 * 8 : 0;
}

INLINE double score_one(const double *weights, size_t step, const feature_list list) {
    double a = 0, b = 0, c = 0, d = 0; /* four sums hide the additions' latency */
    size_t dense = dense_part(list, step);
    if (dense) {
        const double *row = weights + list.slots[0];
        doubles sum = {0}, other = {0};
        for (size_t i = 0; i < dense; i += DOUBLE_LANES) {
            doubles latest = sum + AT(const doubles, row + i) * widen(list.values + i);
            sum = other;
            other = latest;
        }
        sum += other;
        for (int lane = 0; lane < DOUBLE_LANES; lane += 2) c += sum[lane], d += sum[lane + 1];
    }
    for (size_t i = dense; i < list.count; i += 4) {
        a += weights[step * list.slots[i]] * list.values[i];
        b += weights[step * list.slots[i + 1]] * list.values[i + 1];
        c += weights[step * list.slots[i + 2]] * list.values[i + 2];
        d += weights[step * list.slots[i + 3]] * list.values[i + 3];
    }
    return (a + b) + (c + d);
}

INLINE void add_slope(double *sums, size_t step, const feature_list list, double slope) {
    size_t dense = dense_part(list, step), first = dense ? list.slots[0] : 0;
    for (size_t i = 0; i < dense; i += DOUBLE_LANES)
        AT(doubles, sums + first + i) += slope * widen(list.values + i);
#pragma GCC unroll 4
    for (size_t i = dense; i < list.count; i++)
        sums[step * list.slots[i]] += slope * list.values[i];
}

/* For n outputs at once, with a vector across them. */
#define ACROSS_OUTPUTS(n)                                                                          \
    typedef double outputs##n __attribute__((vector_size(8 * (n)), aligned(1), may_alias));        \
    INLINE void score##n(const double *weights, size_t step, size_t shift,                         \
                         const feature_list list, double *scores) {                                \
        outputs##n sums[4] = {{0}};                                                                \
        for (size_t i = 0; i < list.count; i += 4)                                                 \
            for (size_t j = 0; j < 4; j++)                                                         \
                sums[j] += AT(const outputs##n, weights + step * (list.slots[i + j] >> shift)) *   \
                           (double)list.values[i + j];                                             \
        AT(outputs##n, scores) = (sums[0] + sums[1]) + (sums[2] + sums[3]);                        \
    }                                                                                              \
    INLINE void add_slopes##n(double *sums, size_t step, size_t shift, const feature_list list,    \
                              const double *slopes) {                                              \
        const outputs##n factors = AT(const outputs##n, slopes);                                   \
        for (size_t i = 0; i < list.count; i++)                                                    \
            AT(outputs##n, sums + step * (list.slots[i] >> shift)) +=                              \
                factors * (double)list.values[i];                                                  \
    }

ACROSS_OUTPUTS(2)
ACROSS_OUTPUTS(4)
ACROSS_OUTPUTS(8)

static void score(const cell_table *cells, const feature_list *features, double *scores) {
    const double *weights = cells->weights;
    size_t step = cells->step, width = cells->width, done = 0;
    for (; done + 8 <= width; done += 8)
        score8(weights + done, step, cells->shift, *features, scores + done);
    if (width - done == 4) score4(weights + done, step, cells->shift, *features, scores + done);
    if (width == 2) score2(weights, step, 0, *features, scores);
    if (width == 1) *scores = score_one(weights, step, *features);
}

static void add_slopes(const cell_table *cells, const feature_list *features,
                       const double *slopes) {
    double *sums = cells->sums;
    size_t step = cells->step, width = cells->width, done = 0;
    /* The sums follow the weights, so an odd four come first: then no vector straddles two lines.
     */
    if (width % 8 == 4) add_slopes4(sums, step, cells->shift, *features, slopes), done = 4;
    for (; done + 8 <= width; done += 8)
        add_slopes8(sums + done, step, cells->shift, *features, slopes + done);
    if (width == 2) add_slopes2(sums, step, 0, *features, slopes);
    if (width == 1) add_slope(sums, step, *features, *slopes);
}

typedef int64_t longs VECTOR;

/* For x <= 0, to 1e-14, and never below exp(-700). Adding ROUNDER leaves the nearest whole number
 * in a double's last bits. */
INLINE doubles exponential(doubles x) {
    const double ROUNDER = 0x1.8p52, LEAST = -700;
    longs low = ~(x >= LEAST);
    x = (doubles)((low & (longs)(LEAST - (doubles){0})) | (~low & (longs)x));
    doubles halvings = x * M_LOG2E + ROUNDER, r = x - (halvings - ROUNDER) * M_LN2;
    doubles r2 = r * r, r4 = r2 * r2;
    doubles first = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    doubles second = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    doubles third =
        (1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800 + r * (1.0 / 39916800));
    return (first + r4 * (second + r4 * third)) *
           (doubles)((((longs)halvings + 1023) & 0x7ff) << 52);
}

static double exponentiate(double *scores, size_t count, double *most) {
    double tops[4] = {scores[0], scores[0], scores[0], scores[0]}, total = 0;
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t j = 0; j < 4; j++) tops[j] = scores[i + j] > tops[j] ? scores[i + j] : tops[j];
    for (; i < count; i++) tops[0] = scores[i] > tops[0] ? scores[i] : tops[0];
    for (size_t j = 1; j < 4; j++) tops[0] = tops[j] > tops[0] ? tops[j] : tops[0];
    longs index;
    for (int lane = 0; lane < DOUBLE_LANES; lane++) index[lane] = lane;
    doubles sum = {0};
    for (i = 0; i < count; i += DOUBLE_LANES, index += DOUBLE_LANES) {
        doubles power = exponential(AT(doubles, scores + i) - tops[0]);
        sum += AT(doubles, scores + i) = (doubles)((longs)power & (index < (int64_t)count));
    }
    for (int lane = 0; lane < DOUBLE_LANES; lane++) total += sum[lane];
    *most = tops[0];
    return total;
}

static void add_square(double *triangle, double factor, const double *v, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double part = factor * v[i], *row = triangle + triangle_row(i);
        for (size_t j = 0; part != 0 && j <= i; j += DOUBLE_LANES)
            AT(doubles, row + j) += part * AT(const doubles, v + j);
    }
}

static double shift_and_dot(double *restrict v, double a, const float *p, const float *q,
                            size_t count) {
    double sums[MAX_LANES] = {0}, sum = 0;
    for (size_t i = 0; i < count; i += MAX_LANES)
        for (size_t j = 0; j < MAX_LANES; j++) sums[j] += (v[i + j] += a * p[i + j]) * q[i + j];
    for (size_t j = 0; j < MAX_LANES; j++) sum += sums[j];
    return sum;
}
