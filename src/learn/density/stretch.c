#include "learn/density/stretch.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_values(double *values, size_t count) { qsort(values, count, sizeof *values, ascending); }

/* A classifier suffers from mere skew. A density is smoother without knots, so it waits for a long
 * tail. The shares are of the range. */
bool is_crowded(const double *sorted, size_t count, double least, double most, bool labelled) {
    const double range = most - least, median = sorted[count / 2];
    const double middle_half = sorted[3 * count / 4] - sorted[count / 4];
    if (!labelled) return middle_half < 0.05 * range;
    return middle_half < 0.1 * range || median - least < 0.25 * range ||
           most - median < 0.25 * range;
}

/* Equal values share the middle of their ranks. */
static double rank_of(const double *sorted, size_t count, double value) {
    size_t twice = 0;
    for (size_t i = 0; i < count; i++) twice += (sorted[i] < value) + (sorted[i] <= value);
    return (double)twice / 2;
}

stretch stretch_by_quantiles(const double *sorted, size_t count, double least, double most) {
    const double lowest = rank_of(sorted, count, least), highest = rank_of(sorted, count, most);
    stretch made = {1, {least}, {least}};
    for (size_t i = 1; i < MAX_KNOTS - 1; i++) {
        const double from = sorted[i * count / (MAX_KNOTS - 1)];
        const double share = (rank_of(sorted, count, from) - lowest) / (highest - lowest);
        const double to = least + share * (most - least);
        if (from > made.from[made.knots - 1] && to > made.to[made.knots - 1] && from < most &&
            to < most) {
            made.from[made.knots] = from;
            made.to[made.knots++] = to;
        }
    }
    made.from[made.knots] = made.to[made.knots] = most;
    made.knots++;
    return made.knots > 2 ? made : (stretch){0};
}

/* Returns the slope. */
static inline double follow(const double *from, const double *to, size_t knots, double *value) {
    if (!knots || !(*value >= from[0] && *value <= from[knots - 1])) return 1;
    size_t at = 0;
    for (size_t left = knots - 1; left > 1; left -= left / 2)
        at += (size_t)(*value >= from[at + left / 2]) * (left / 2);
    const double run = from[at + 1] - from[at], rise = to[at + 1] - to[at];
    *value = to[at] + (*value - from[at]) / run * rise;
    return rise / run;
}

void stretch_rows(const stretch *all, size_t dims, double *rows, size_t count, double *slopes) {
    for (size_t i = 0; slopes && i < count; i++) slopes[i] = 1;
    for (size_t k = 0; all && k < dims; k++)
        for (size_t i = 0; all[k].knots && i < count; i++) {
            const double slope = follow(all[k].from, all[k].to, all[k].knots, &rows[i * dims + k]);
            if (slopes) slopes[i] *= slope;
        }
}

double unstretch_row(const stretch *all, size_t dims, double *row) {
    double slope = 1;
    for (size_t k = 0; all && k < dims; k++)
        slope /= follow(all[k].to, all[k].from, all[k].knots, &row[k]);
    return slope;
}
