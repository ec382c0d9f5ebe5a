/* NMF's inner loops, in one table for each precision and instruction set.
 *
 * A factor has a line of k values for each row or column of the matrix, and takes two forms:
 *   lines   one line after another, each padded with zeros to whole vectors. Products read and
 *           write this form, and it travels between ranks.
 *   panel   k by PANEL: PANEL lines side by side, so that an update rule treats a vector of lines
 *           at once and no work goes to padding.
 * Strides are in elements. Nothing needs alignment, though lines and panels have it. */
#ifndef COVEY_NMF_KERNELS_H
#define COVEY_NMF_KERNELS_H

#include <covey/system.h>
#include <covey/types.h>

enum {
    PANEL = 64,
    SWEEP_BLOCK = 4 /* a sweep reads its coefficients in whole blocks of this many rows */
};

/* Memory that a later call will need; products fetch it little by little. */
typedef struct lookahead {
    const char *start;
    size_t bytes;             /* in each run */
    size_t runs, stride;      /* a stride of 0 means one run */
    size_t done, run, credit; /* how far the fetching has come */
    size_t pace;              /* multiply-add instructions to a cache line */
} lookahead;

/* c (rows by width) gets, or gains, a (rows by depth) times b (depth by width).
 * `width` is whole vectors. */
typedef struct product_args {
    size_t rows, width, depth;
    const void *a, *b;
    void *c;
    size_t a_row_stride, a_depth_stride, b_stride, c_stride;
    bool add;
    lookahead *ahead; /* or NULL */
} product_args;

/* Consecutive rows of a sparse matrix. */
typedef struct sparse_rows {
    size_t count;
    const size_t *starts;
    const uint32_t *indices; /* readable for SPARSE_SLACK past the last */
    const void *values;      /* from the first of these rows on */
    double scale;            /* applied to each value */
} sparse_rows;

typedef struct value_summary {
    double sum, squares, largest;
    size_t nonzero;
    bool invalid; /* a value is negative or not finite */
} value_summary;

/* One side's update as the rules need it; see rules.c. */
typedef struct rule_args {
    size_t k;
    void *gram, *sweep, *inverse;  /* k by k */
    void *reciprocals, *constants; /* k values; ADMM's constants are its rho */
    void *scratch;                 /* rule_scratch_bytes */
    double l1;
    bool has_inverse;
    double calm; /* the share of its fit by which a line that counts as solved may still move */
    int repeats;
    size_t most_free; /* variables that pivoting may solve for in one line */
} rule_args;

/* Four panels, and then three more or a triangle of k + 3 rows of the widest vectors. */
static inline size_t rule_scratch_bytes(size_t k) {
    size_t panel = k * PANEL * sizeof(double), triangle = (k + 3) * (k + 4) / 2 * 64;
    return 4 * panel + (triangle > 3 * panel ? triangle : 3 * panel);
}

typedef struct nmf_kernels {
    covey_type type;
    size_t size, lanes; /* bytes in a real, reals in a vector */
    double epsilon;

    void (*product)(const product_args *args);
    /* As `product`, but b is given as `width` (any number) rows of `depth` (whole vectors), and
     * a's rows are contiguous, and readable up to a multiple of four. */
    void (*dot_product)(const product_args *args);
    /* Reads and writes whole vectors, so both strides must cover them; the padding gets zeros. */
    void (*transpose)(const void *from, size_t from_rows, size_t from_stride, void *to,
                      size_t to_rows, size_t to_stride);
    /* Scales rows of u8, f32 or f64 into reals, padded to whole vectors. */
    void (*convert)(const void *from, covey_type type, size_t from_stride, size_t rows,
                    size_t length, double scale, void *to, size_t to_stride);

    /* With `lines` of `width`: out = A * lines; sums += A' * lines; and for each entry (i, j), the
     * dot product of left's line i and right's line j. */
    void (*sparse_multiply)(const sparse_rows *a, const void *lines, size_t width, void *out);
    void (*sparse_accumulate)(const sparse_rows *a, const void *lines, size_t width, void *sums);
    void (*sparse_sample)(const sparse_rows *a, const void *left, const void *right, size_t width,
                          void *out);

    /* Over `count` reals, any number of them. Sums are in double. */
    void (*summarise)(const void *x, size_t count, value_summary *summary);
    double (*inner)(const void *x, const void *y, size_t count);
    double (*distance)(const void *x, const void *y, size_t count); /* squared */
    void (*add_signed_squares)(const void *x, size_t count, double positive_then_negative[2]);
    /* fitted = scale * actual / fitted; and the sum of a * log(a / fitted) for a = scale * actual
     */
    void (*ratio)(const void *actual, double scale, void *fitted, size_t count);
    double (*log_ratio)(const void *actual, double scale, const void *fitted, size_t count);

    /* Adds the upper triangle of k rows of reals to that of a k by k matrix. */
    void (*add_triangle)(const void *from, size_t k, size_t stride, double *to);

    /* Update the panel x from the panel r of right-hand sides, which they may overwrite. */
    void (*hals)(const rule_args *rule, void *r, void *x);
    void (*pivoting)(const rule_args *rule, void *r, void *x);
    void (*multiplicative)(const rule_args *rule, void *r, void *x);
    /* Leaves calm lines alone, and returns how many of the first `filled` are not. */
    size_t (*with_momentum)(const rule_args *rule, void *r, void *x, void *previous, size_t filled);
    void (*admm)(const rule_args *rule, void *r, void *x, void *dual);
    /* x, previous = max(0, x + step * (x - previous)), x */
    void (*extrapolate)(size_t k, double step, void *x, void *previous);
    /* Multiplies each component by its scale, and puts `fill`'s value where that is not positive.
     */
    void (*keep_positive)(size_t k, const double *scales, const void *fill, void *x);
    /* Uniform in (low, high), from one key for each line. */
    void (*randomise)(size_t k, const uint32_t *keys, double low, double high, void *x);
} nmf_kernels;

const nmf_kernels *nmf_kernels_for(covey_isa isa, covey_type type);

/* For the paths that are not worth a kernel. */
static inline double real_get(const nmf_kernels *kernels, const void *reals, size_t i) {
    return kernels->type == COVEY_F32 ? ((const float *)reals)[i] : ((const double *)reals)[i];
}

static inline void real_set(const nmf_kernels *kernels, void *reals, size_t i, double value) {
    if (kernels->type == COVEY_F32)
        ((float *)reals)[i] = (float)value;
    else
        ((double *)reals)[i] = value;
}

static inline void *real_at(const nmf_kernels *kernels, const void *reals, size_t i) {
    return (char *)reals + i * kernels->size;
}

static inline size_t whole_vectors(const nmf_kernels *kernels, size_t count) {
    return (count + kernels->lanes - 1) / kernels->lanes * kernels->lanes;
}

#endif
