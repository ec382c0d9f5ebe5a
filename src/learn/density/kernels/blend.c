/* Compiled once per instruction set. No sum runs across a vector, so each gives the same bits. */
#include "learn/density/blend/kernels.h"
#include "learn/density/points.h"

#include <float.h>
#include <math.h>

typedef double reals __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));

enum {
    WIDTH = VECTOR_BYTES / sizeof(double),
    SPAN = VECTOR_BYTES == 64 ? 4 : 2 /* vectors of a strip that fit the registers at once */
};

#define EACH_ROW(i) _Pragma("omp simd") for (int i = 0; i < TILE; i++)
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (size_t i = 0; i < (count); i++)
#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Unlike libm's these two are vectorised. They are Taylor series, good to about 12 digits. */
INLINE double exp_of_negative(double x) {
    const double rounder = 0x1.8p52;
    x = x > -600 ? x : -600;
    const double shifted = x * M_LOG2E + rounder, r = x - (shifted - rounder) * M_LN2;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = 1 + r + r2 * (1. / 2 + r * (1. / 6));
    const double middle = 1. / 24 + r * (1. / 120) + r2 * (1. / 720 + r * (1. / 5040));
    const double high = 1. / 40320 + r * (1. / 362880) + r2 * (1. / 3628800);
    return (low + r4 * (middle + r4 * high)) * from_bits((bits_of(shifted) + 1023) << 52);
}

INLINE double log_of_positive(double x) {
    const uint64_t exponent = (bits_of(x) + (bits_of(1) - bits_of(M_SQRT1_2))) >> 52;
    const double m = from_bits(bits_of(x) - ((exponent - 1023) << 52));
    const double s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2;
    const double low = 2 + s2 * (2. / 3) + s4 * (2. / 5 + s2 * (2. / 7));
    const double high = 2. / 9 + s2 * (2. / 11) + s4 * (2. / 13 + s2 * (2. / 15));
    return (from_bits(exponent | bits_of(0x1p52)) - (0x1p52 + 1023)) * M_LN2 +
           s * (low + s4 * s4 * high);
}

/* For `height` rows of W, which end at column `end`. */
INLINE void add_squares(size_t height, const double *w, size_t stride, size_t end, const double *x,
                        reals *squares) {
    reals sums[4][SPAN];
    UNROLLED(i, height) UNROLLED(v, SPAN) sums[i][v] = (reals){0};
    for (size_t j = 0; j < end; j++, x += TILE)
        UNROLLED(i, height) UNROLLED(v, SPAN) sums[i][v] += w[i * stride + j] * ((reals *)x)[v];
    UNROLLED(i, height) UNROLLED(v, SPAN) squares[v] += sums[i][v] * sums[i][v];
}

static void distances(size_t dims, strip *restrict x, const double *mean, const double *w,
                      size_t stride, strip *restrict centred, double *squares) {
    for (size_t k = 0; k < dims; k++) {
        const double middle = mean[k];
        EACH_ROW(i) centred[k][i] = isnan(x[k][i]) ? 0 : x[k][i] - middle;
    }
    for (size_t first = 0; first < TILE; first += (size_t)SPAN * WIDTH) {
        reals sums[SPAN] = {0};
        size_t k = 0;
        for (; k + 4 <= dims; k += 4)
            add_squares(4, w + k * stride, stride, k + 4, *centred + first, sums);
        for (; k < dims; k++) add_squares(1, w + k * stride, stride, k + 1, *centred + first, sums);
        UNROLLED(v, SPAN)((reals *)(squares + first))[v] = sums[v];
    }
}

static void fall_off(double *restrict squares, const double *constants, const double *powers,
                     double tail) {
    const double rate = 1 / tail;
    EACH_ROW(i) squares[i] = constants[i] - powers[i] * log_of_positive(1 + squares[i] * rate);
}

static void scatter(const double *rows, size_t stride, const uint32_t *which, const double *weights,
                    size_t count, double *sums, size_t side) {
    for (size_t top = 0; top < side; top += PAD)
        for (size_t left = 0; left < top + PAD; left += WIDTH) {
            reals block[PAD] = {0};
            for (size_t i = 0; i < count; i++) {
                const double *row = rows + which[i] * stride;
                const reals weighted = *(const reals *)(row + left) * weights[i];
                UNROLLED(k, PAD) block[k] += row[top + k] * weighted;
            }
            UNROLLED(k, PAD) * (reals *)(sums + (top + k) * side + left) += block[k];
        }
}

/* Elimination on [A | I], in one triangle: columns up to the pivot's hold the inverse. */
static double whiten(size_t dims, double *matrix, size_t stride) {
    double pivot_row[MAX_DIMS + PAD], log_det = 0;
    memset(pivot_row, 0, padded(dims) * sizeof *pivot_row);
    for (size_t k = 0; k < dims; k++) {
        double *own = matrix + k * stride;
        const double pivot = own[k] > DBL_EPSILON ? own[k] : DBL_EPSILON;
        const double inverse = 1 / pivot, scale = sqrt(inverse);
        own[k] = 1;
        for (size_t j = 0; j <= k; j++) pivot_row[j] = own[j];
        for (size_t i = k + 1; i < dims; i++) {
            pivot_row[i] = matrix[i * stride + k];
            matrix[i * stride + k] = 0;
        }
        for (size_t i = k + 1; i < dims; i++) {
            const double factor = pivot_row[i] * inverse;
            for (size_t j = 0; j <= i; j += WIDTH)
                *(reals *)(matrix + i * stride + j) -= factor * *(reals *)(pivot_row + j);
        }
        for (size_t j = 0; j <= k; j++) own[j] *= scale;
        memset(own + k + 1, 0, (stride - k - 1) * sizeof *own);
        log_det += log_of_positive(pivot) / 2;
    }
    return log_det;
}

static void bend(double *restrict values, double *restrict log_slopes) {
    EACH_ROW(i) {
        const double x = isnan(values[i]) ? 0 : values[i], root = sqrt(1 + x * x);
        values[i] = isnan(values[i]) ? values[i] : copysign(log_of_positive(fabs(x) + root), x);
        log_slopes[i] -= log_of_positive(root);
    }
}

static void softmax(strip *restrict values, size_t count, double *restrict log_sums) {
    strip highest, sums = {0};
    EACH_ROW(i) highest[i] = values[0][i];
    for (size_t c = 1; c < count; c++)
        EACH_ROW(i) highest[i] = values[c][i] > highest[i] ? values[c][i] : highest[i];
    for (size_t c = 0; c < count; c++)
        EACH_ROW(i) sums[i] += values[c][i] = exp_of_negative(values[c][i] - highest[i]);
    EACH_ROW(i) {
        log_sums[i] = highest[i] + log_of_positive(sums[i]);
        sums[i] = 1 / sums[i];
    }
    for (size_t c = 0; c < count; c++) EACH_ROW(i) values[c][i] *= sums[i];
}

static void logs(double *values, double factor, double offset) {
    EACH_ROW(i) values[i] = log_of_positive(values[i] * factor + offset);
}

static void add_strips(strip *restrict sums, strip *restrict values, size_t count, double weight) {
    for (size_t c = 0; c < count; c++) EACH_ROW(i) sums[c][i] += weight * values[c][i];
}

static double multiply_strips(strip *a, strip *b, size_t count) {
    strip sums = {0};
    for (size_t c = 0; c < count; c++) EACH_ROW(i) sums[i] += a[c][i] * b[c][i];
    UNROLLED(i, TILE / 2) sums[i] += sums[i + TILE / 2];
    UNROLLED(i, TILE / 4) sums[i] += sums[i + TILE / 4];
    return ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
           ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

static void look_up(const double *table, size_t classes, const entry_rows *rows,
                    const uint32_t *which, size_t count, strip *scores) {
    const size_t stride = padded(classes);
    for (size_t i = 0; i < count; i++) {
        const table_entry *first = rows->entries + rows->starts[which[i]];
        const table_entry *end = rows->entries + rows->starts[which[i] + 1];
        for (size_t c = 0; c < classes; c += WIDTH) {
            reals sum = *(const reals *)(table + c);
            for (const table_entry *entry = first; entry < end; entry++) {
                const double *at = table + entry->slot * stride + c;
                const reals low = *(const reals *)at, high = *(const reals *)(at + stride);
                sum += low + (double)entry->share * (high - low);
            }
            UNROLLED(lane, WIDTH) if (c + lane < classes) scores[c + lane][i] = sum[lane];
        }
    }
}

static void spread_out(double *table, size_t classes, const entry_rows *rows, const uint32_t *which,
                       size_t count, strip *scores) {
    const size_t stride = padded(classes);
    for (size_t c = 0; c < classes; c += WIDTH) {
        double by_row[TILE][WIDTH] = {0};
        for (size_t lane = 0; lane < smaller(WIDTH, classes - c); lane++)
            for (size_t i = 0; i < TILE; i++) by_row[i][lane] = scores[c + lane][i];
        for (size_t i = 0; i < count; i++) {
            const reals score = *(reals *)by_row[i];
            const table_entry *end = rows->entries + rows->starts[which[i] + 1];
            *(reals *)(table + c) += score;
            for (const table_entry *entry = rows->entries + rows->starts[which[i]]; entry < end;
                 entry++) {
                double *at = table + entry->slot * stride + c;
                const reals high = (double)entry->share * score;
                *(reals *)at += score - high;
                *(reals *)(at + stride) += high;
            }
        }
    }
}

#define JOIN(a, b) a##b
#define TABLE(suffix) JOIN(blend_kernels_, suffix)
const blend_kernels TABLE(ISA_SUFFIX) = {distances, fall_off, scatter,    whiten,          bend,
                                         softmax,   logs,     add_strips, multiply_strips, look_up,
                                         spread_out};
