/* The vector loops, compiled once per instruction set. Every array is aligned to 64 bytes, and may
 * be read and written up to the next multiple of MAX_LANES elements. */
#ifndef COVEY_LEARN_LINEAR_KERNELS_H
#define COVEY_LEARN_LINEAR_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_LANES = 16 };

static inline size_t round_to_lanes(size_t count) {
    return (count + MAX_LANES - 1) / MAX_LANES * MAX_LANES;
}

typedef struct slot {
    float weight;
    float squares; /* G: the sum of squared gradients */
    float scale;   /* S: the largest |value| */
    uint32_t mark; /* 0, except while an example's repeats are being found */
} slot;

/* An example's features, interactions included. To the end of their last vector they are
 * followed by values of 0 in a spare slot past the table's end. */
typedef struct feature_list {
    size_t count;
    uint32_t *slots;
    float *values;
    size_t dense; /* this many features at the start are neighbours in the table */
} feature_list;

/* A hash's first slot is (hash << shift) & mask; one for each class follows. The spare is mask + 1.
 */
typedef struct slot_map {
    uint32_t shift, mask;
    bool constant;
    uint32_t constant_hash;
} slot_map;

/* The state of an example's slots between the three steps of an update, by feature. */
typedef struct gathered {
    float *weights, *squares, *scales, *rates;
    /* With `repeats`: over the feature and those before it in the same slot, the sum of the values,
     * the sum of their squares and the largest magnitude. The last of them is stored last. */
    bool repeats;
    float *value_sums, *square_sums, *largest;
    float norm; /* the sum of (value / scale)^2 */
} gathered;

typedef struct update_rule {
    bool adaptive, normalized;
    float power_t;
    float scale_power; /* a rate is G^-power_t (S^2)^scale_power */
} update_rule;

/* L-BFGS's table. A feature has `width` weights and as many sums, from step * (slot >> shift) on.
 */
typedef struct cell_table {
    double *weights, *sums;
    size_t step, width; /* the width is 1, 2 or a multiple of 4 */
    size_t shift;       /* 0 unless the width is a multiple of 4 */
} cell_table;

/* Where a row starts in a lower triangle whose rows are padded to 8 doubles. */
static inline size_t triangle_row(size_t row) {
    return 8 * (row / 8 + 1) * (row / 8 * 4 + row % 8);
}

/* In a plain row, all columns are below `columns` and none is `special`, and all magnitudes are
 * above 0 and at most `largest`. */
typedef struct plain_limits {
    uint32_t columns, special;
    float largest;
} plain_limits;

typedef enum row_kind { ROW_ODD, ROW_PLAIN, ROW_RISING /* plain, and its columns rise */ } row_kind;

typedef struct linear_kernels {
    /* Lists where ':', '|' and the bytes up to ' ' stand, and returns their count. */
    size_t (*find_stops)(const char *text, size_t bytes, uint32_t *stops);
    /* Turns seeds into hashes. An empty name keeps its seed. Reads 16 bytes past a name. */
    void (*hash_names)(const char *text, uint32_t *starts, uint32_t *lengths, size_t count,
                       bool hash_all, uint32_t *hashes);

    /* `from` is the caller's: it needs no alignment, and is not read past its end. */
    void (*narrow_values)(const double *from, size_t count, float *to);
    bool (*row_is_plain)(const uint32_t *columns, const float *values, uint32_t count,
                         plain_limits limits);
    /* Writes the columns, and right after them the values as floats; `wide` ones are doubles. Needs
     * no alignment, and touches up to MAX_LANES elements past each array's end. The count is not 0.
     */
    row_kind (*copy_row)(const uint32_t *columns, const void *values, bool wide, uint32_t count,
                         plain_limits limits, uint32_t *to);
    /* Whether each hash after the first exceeds the one before, and is not `shunned` under `mask`.
     * Reads up to MAX_LANES elements past the end. */
    bool (*hashes_rise)(const uint32_t *hashes, uint32_t count, uint32_t mask, uint32_t shunned);

    /* The next two need no alignment, and touch up to MAX_LANES elements past an array's end.
     * This one lists `count` features, of which `valued` have a value, and then the constant.
     * If `consecutive`, the hashes count up from the first. */
    void (*unpack)(const slot_map *map, const uint32_t *hashes, bool consecutive,
                   const float *values, uint32_t count, uint32_t valued, feature_list *list);
    /* Appends features with hashes[i] ^ outer and values[i] * factor, and pads the list. */
    void (*cross)(const slot_map *map, const uint32_t *hashes, const float *values, uint32_t count,
                  uint32_t outer, float factor, feature_list *list);

    /* The sum of value * weight, with each weight first moved `threshold` toward 0. */
    float (*gather)(const slot *table, const feature_list *features, float threshold,
                    gathered *state);
    /* Returns the sum of value^2 rate: how far the score moves per unit of update. */
    float (*adapt)(const feature_list *features, const update_rule *rule, float squared_gradient,
                   gathered *state);
    void (*scatter)(slot *table, const feature_list *features, const gathered *state, float update);

    void (*score)(const cell_table *cells, const feature_list *features, double *scores);
    void (*add_slopes)(const cell_table *cells, const feature_list *features, const double *slopes);
    /* Turns scores into exp(score - *most), with the largest in *most, and returns their sum. */
    double (*exponentiate)(double *scores, size_t count, double *most);
    /* Adds factor * v v' to a lower triangle. */
    void (*add_square)(double *triangle, double factor, const double *v, size_t count);
    /* Cholesky's factor in place, with its diagonal inverted. Each pivot is at least 0 before it
     * gains its `extras`. `panel` is room for MAX_LANES rows. */
    void (*factorise)(double *triangle, size_t count, const double *extras, double *panel);
    void (*solve)(const double *factor, size_t count, double *v);

    /* v += a * p; returns the sum of v * q. */
    double (*shift_and_dot)(double *v, double a, const float *p, const float *q, size_t count);
} linear_kernels;

const linear_kernels *linear_kernels_get(void);

#endif
