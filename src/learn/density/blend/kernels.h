/* The blend's inner loops. Most work on strips: one value for each of TILE rows. */
#ifndef COVEY_LEARN_DENSITY_BLEND_KERNELS_H
#define COVEY_LEARN_DENSITY_BLEND_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum { TILE = 32, PAD = 8 /* rows of a matrix are aligned to so many values */ };
#define NO_CLASS UINT32_MAX

typedef double strip[TILE];

static inline size_t padded(size_t count) { return (count + PAD - 1) / PAD * PAD; }

/* A row's place in one feature's part of a table: between `slot` and the next. */
typedef struct table_entry {
    uint32_t slot;
    float share; /* of the next */
} table_entry;

/* Row i has the entries from starts[i] to starts[i + 1]. */
typedef struct entry_rows {
    table_entry *entries;
    size_t *starts;
} entry_rows;

typedef struct blend_kernels {
    /* The squared lengths of W (x - mean), for a lower triangular W. `centred` gets x - mean, with
     * 0 where x is NaN. */
    void (*distances)(size_t dims, strip *x, const double *mean, const double *w, size_t stride,
                      strip *centred, double *squares);

    /* From such squares to constant - power * log(1 + square / tail). */
    void (*fall_off)(double *squares, const double *constants, const double *powers, double tail);

    /* Adds weights[i] x x^T, for x = rows[which[i]], to the lower triangle of a padded square. */
    void (*scatter)(const double *rows, size_t stride, const uint32_t *which, const double *weights,
                    size_t count, double *sums, size_t side);

    /* From the lower triangle of a covariance L L^T to the inverse of L. Returns log det L. */
    double (*whiten)(size_t dims, double *matrix, size_t stride);

    /* Takes asinh, and adds the log of its slope. NaN stays, and adds nothing. */
    void (*bend)(double *values, double *log_slopes);

    /* From logs to shares that add up to 1, and the log of their sum. */
    void (*softmax)(strip *values, size_t count, double *log_sums);

    /* To log(value * factor + offset). */
    void (*logs)(double *values, double factor, double offset);

    /* sums += weight * values; and the sum of their products. */
    void (*add_strips)(strip *sums, strip *values, size_t count, double weight);
    double (*multiply_strips)(strip *a, strip *b, size_t count);

    /* A table has padded(classes) values to a slot. The first gives, for the rows which[0..count),
     * slot 0 plus their entries' values; the second adds `scores` back along the same way. */
    void (*look_up)(const double *table, size_t classes, const entry_rows *rows,
                    const uint32_t *which, size_t count, strip *scores);
    void (*spread_out)(double *table, size_t classes, const entry_rows *rows, const uint32_t *which,
                       size_t count, strip *scores);
} blend_kernels;

const blend_kernels *blend_kernels_here(void);

/* From the classes' scores to the gradient of the log loss, which it returns. A row whose truth is
 * NO_CLASS counts for nothing. */
double score_loss(strip *scores, size_t classes, const uint32_t *truths);

#endif
