/* Dense products and copies. Operands are used where they lie, and the next strip is fetched while
 * this one is multiplied; bench/nmf/products.c compares that with the libraries. */
#ifndef COVEY_NMF_KERNELS_DENSE_H
#define COVEY_NMF_KERNELS_DENSE_H

#include "learn/nmf/kernels/vector.h"

#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

enum { CACHE_LINE = 64, DOT_ROWS = 4, DOT_WIDTH = BLOCK_SUMS / DOT_ROWS };

/* What a block fetches: one address in each turn of its loop, since a burst would stall it. */
typedef struct trickle {
    uintptr_t at; /* may run past the matrix, which is harmless */
    size_t step;
} trickle;

INLINE trickle take_trickle(const product_args *p, size_t turns, size_t work_per_turn) {
    lookahead *ahead = p->ahead;
    if (!ahead || ahead->done >= ahead->bytes) return (trickle){(uintptr_t)p->b, 0};
    if (!ahead->stride) {
        trickle next = {(uintptr_t)ahead->start + ahead->done,
                        smaller(CACHE_LINE, work_per_turn * CACHE_LINE / ahead->pace + 1)};
        ahead->done += turns * next.step;
        return next;
    }
    /* Short runs are taken across: the same cache line of each. */
    ahead->credit += turns * work_per_turn;
    if (ahead->credit < turns * ahead->pace) return (trickle){(uintptr_t)p->b, 0};
    ahead->credit -= turns * ahead->pace;
    trickle next = {(uintptr_t)ahead->start + ahead->run * ahead->stride + ahead->done,
                    ahead->stride};
    if ((ahead->run += turns) >= ahead->runs) {
        ahead->run = 0;
        ahead->done += CACHE_LINE;
    }
    return next;
}

INLINE void fetch_next(trickle *next) {
    __builtin_prefetch((const void *)next->at, 0, 2);
    next->at += next->step;
}

INLINE void product_block(const product_args *p, const real *a, const real *b, real *c, size_t rows,
                          size_t vectors) {
    if (vectors > BLOCK_VECTORS || rows * vectors > BLOCK_SUMS) __builtin_unreachable();
    const size_t a_row = p->a_row_stride, a_depth = p->a_depth_stride;
    const size_t b_stride = p->b_stride, c_stride = p->c_stride;
    trickle next = take_trickle(p, p->depth, rows * vectors);
    vec sum[8][BLOCK_VECTORS];
    UNROLLED(i, rows) UNROLLED(v, vectors) sum[i][v] = splat(0);
    for (size_t left = p->depth; left; left--, a += a_depth, b += b_stride) {
        fetch_next(&next);
        vec line[BLOCK_VECTORS];
        UNROLLED(v, vectors) line[v] = load(b + v * LANES);
        UNROLLED(i, rows) UNROLLED(v, vectors) sum[i][v] += a[i * a_row] * line[v];
    }
    if (p->add)
        UNROLLED(i, rows) UNROLLED(v, vectors) sum[i][v] += load(c + i * c_stride + v * LANES);
    UNROLLED(i, rows) UNROLLED(v, vectors) store(c + i * c_stride + v * LANES, sum[i][v]);
}

INLINE void product_columns(const product_args *p, size_t column, size_t vectors) {
    const size_t most = 8 * vectors <= BLOCK_SUMS ? 8 : 6;
    const real *b = (const real *)p->b + column;
    for (size_t row = 0, rows; row < p->rows; row += rows) {
        rows = even_part(p->rows - row, most);
        const real *a = (const real *)p->a + row * p->a_row_stride;
        real *c = (real *)p->c + row * p->c_stride + column;
        switch (rows) {
        case 1: product_block(p, a, b, c, 1, vectors); break;
        case 2: product_block(p, a, b, c, 2, vectors); break;
        case 3: product_block(p, a, b, c, 3, vectors); break;
        case 4: product_block(p, a, b, c, 4, vectors); break;
        case 5: product_block(p, a, b, c, 5, vectors); break;
        case 6: product_block(p, a, b, c, 6, vectors); break;
        case 7: product_block(p, a, b, c, 7, vectors); break;
        default: product_block(p, a, b, c, 8, vectors);
        }
    }
}

static void product(const product_args *p) {
    for (size_t column = 0, vectors; column < p->width; column += vectors * LANES) {
        vectors = even_part((p->width - column) / LANES, BLOCK_VECTORS);
        switch (vectors) {
        case 1: product_columns(p, column, 1); break;
#if BLOCK_VECTORS == 4
        case 2: product_columns(p, column, 2); break;
        case 3: product_columns(p, column, 3); break;
#endif
        default: product_columns(p, column, BLOCK_VECTORS);
        }
    }
}

INLINE void dot_block(const product_args *p, const real *a, const real *b, real *c, size_t rows,
                      size_t width) {
    const size_t a_stride = p->a_row_stride, b_stride = p->b_stride;
    trickle next = take_trickle(p, p->depth / LANES, DOT_ROWS * width);
    vec sum[DOT_WIDTH][DOT_ROWS];
    UNROLLED(t, width) UNROLLED(i, DOT_ROWS) sum[t][i] = splat(0);
    for (const real *end = a + p->depth; a < end; a += LANES, b += LANES) {
        fetch_next(&next);
        vec row[DOT_ROWS];
        UNROLLED(i, DOT_ROWS) row[i] = load(a + i * a_stride);
        UNROLLED(t, width) {
            vec line = load(b + t * b_stride);
            UNROLLED(i, DOT_ROWS) sum[t][i] += row[i] * line;
        }
    }
    real dots[DOT_WIDTH][DOT_ROWS];
    UNROLLED(t, width) {
#if LANES > 2
        vec all = add_pairs(add_pairs(sum[t][0], sum[t][1]), add_pairs(sum[t][2], sum[t][3]));
        UNROLLED(step, (size_t)__builtin_ctz(LANES / DOT_ROWS)) all = add_pairs(all, all);
        memcpy(dots[t], &all, sizeof dots[t]);
#else
        UNROLLED(i, DOT_ROWS) dots[t][i] = add_lanes(sum[t][i]);
#endif
    }
    for (size_t i = 0; i < rows; i++, c += p->c_stride)
        UNROLLED(t, width) c[t] = p->add ? c[t] + dots[t][i] : dots[t][i];
}

static void dot_product(const product_args *p) {
    for (size_t row = 0; row < p->rows; row += DOT_ROWS) {
        const real *a = (const real *)p->a + row * p->a_row_stride;
        size_t rows = smaller(p->rows - row, DOT_ROWS);
        for (size_t t = 0, width; t < p->width; t += width) {
            width = even_part(p->width - t, DOT_WIDTH);
            const real *b = (const real *)p->b + t * p->b_stride;
            real *c = (real *)p->c + row * p->c_stride + t;
            switch (width) {
            case 1: dot_block(p, a, b, c, rows, 1); break;
            case 2: dot_block(p, a, b, c, rows, 2); break;
#if BLOCK_VECTORS == 4
            case 3: dot_block(p, a, b, c, rows, 3); break;
            case 4: dot_block(p, a, b, c, rows, 4); break;
            case 5: dot_block(p, a, b, c, rows, 5); break;
#endif
            default: dot_block(p, a, b, c, rows, DOT_WIDTH);
            }
        }
    }
}

INLINE void transpose_block(const real *from, size_t from_rows, size_t from_stride, real *to,
                            size_t to_rows, size_t to_stride) {
    vec v[LANES], next[LANES];
    UNROLLED(i, LANES) v[i] = i < from_rows ? load(from + i * from_stride) : splat(0);
    UNROLLED(step, (size_t)__builtin_ctz(LANES)) {
        UNROLLED(i, LANES / 2) {
            next[i] = UNZIP(v[2 * i], v[2 * i + 1], 0);
            next[i + LANES / 2] = UNZIP(v[2 * i], v[2 * i + 1], 1);
        }
        UNROLLED(i, LANES) v[i] = next[i];
    }
    UNROLLED(i, LANES) if (i < to_rows) store(to + i * to_stride, v[i]);
}

static void transpose(const void *from, size_t from_rows, size_t from_stride, void *to,
                      size_t to_rows, size_t to_stride) {
    for (size_t i = 0; i < from_rows; i += LANES)
        for (size_t j = 0; j < to_rows; j += LANES)
            transpose_block((const real *)from + i * from_stride + j, from_rows - i, from_stride,
                            (real *)to + j * to_stride + i, to_rows - j, to_stride);
}

/* GCC turns a vector of bytes into reals one lane at a time. */
INLINE vec load_bytes(const uint8_t *from) {
    typedef int32_t ints __attribute__((vector_size(4 * LANES)));
#if LANES == 16
    ints wide = (ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif LANES == 8
    ints wide = (ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#else
    ints wide;
    UNROLLED(i, LANES) wide[i] = from[i];
#endif
    return __builtin_convertvector(wide, vec);
}

INLINE vec load_as_reals(const void *from, covey_type type) {
    typedef float floats __attribute__((vector_size(4 * LANES), aligned(1), may_alias));
    typedef double doubles __attribute__((vector_size(8 * LANES), aligned(1), may_alias));
    if (type == COVEY_U8) return load_bytes(from);
    if (type == COVEY_F32) return __builtin_convertvector(*(const floats *)from, vec);
    return __builtin_convertvector(*(const doubles *)from, vec);
}

INLINE void convert_rows(const char *from, covey_type type, size_t size, size_t from_stride,
                         size_t rows, size_t length, real scale, real *to, size_t to_stride) {
    const size_t whole = length / LANES * LANES;
    for (; rows; rows--, from += from_stride * size, to += to_stride) {
        for (size_t j = 0; j < whole; j += LANES)
            store(to + j, scale * load_as_reals(from + j * size, type));
        if (whole == length) continue;
        store(to + whole, splat(0));
        for (size_t j = whole; j < length; j++) to[j] = scale * (real)element_get(from, type, j);
    }
}

static void convert(const void *from, covey_type type, size_t from_stride, size_t rows,
                    size_t length, double scale, void *to, size_t to_stride) {
    if (type == COVEY_U8)
        convert_rows(from, COVEY_U8, 1, from_stride, rows, length, (real)scale, to, to_stride);
    else if (type == COVEY_F32)
        convert_rows(from, COVEY_F32, 4, from_stride, rows, length, (real)scale, to, to_stride);
    else
        convert_rows(from, COVEY_F64, 8, from_stride, rows, length, (real)scale, to, to_stride);
}

#endif
