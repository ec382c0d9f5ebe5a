/* Spreads a feature's crowded values over its range. A grid cannot tell apart rows that a long tail
 * or one outlier has pressed into a corner of the box. */
#ifndef COVEY_LEARN_DENSITY_STRETCH_H
#define COVEY_LEARN_DENSITY_STRETCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_KNOTS = 33, STRETCH_ROWS = 2048 /* are enough to place them */ };

/* Linear between its knots, which rise, and the identity outside them. Without knots it changes
 * nothing. */
typedef struct stretch {
    uint32_t knots;
    double from[MAX_KNOTS], to[MAX_KNOTS];
} stretch;

void sort_values(double *values, size_t count);

/* Each takes a sorted sample of a feature that runs from `least` to `most`. */
bool is_crowded(const double *sorted, size_t count, double least, double most, bool labelled);
stretch stretch_by_quantiles(const double *sorted, size_t count, double least, double most);

/* In place, with a stretch per feature, or NULL for none. `slopes`, unless NULL, gets the factor
 * by which each row's surroundings grow. */
void stretch_rows(const stretch *all, size_t dims, double *rows, size_t count, double *slopes);

/* The reverse, of one row. Returns that factor. */
double unstretch_row(const stretch *all, size_t dims, double *row);

#endif
