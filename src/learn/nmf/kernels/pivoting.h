/* Exact nonnegative least squares for a panel, by block principal pivoting.
 *
 * A few sweeps guess each line's free set, so most lines need one round. Lines seldom share a set;
 * instead each lane of a vector factors a different line's system. */
#ifndef COVEY_NMF_KERNELS_PIVOTING_H
#define COVEY_NMF_KERNELS_PIVOTING_H

#include "learn/nmf/kernels/updates.h"

#include <covey/nmf.h>

enum { FULL_EXCHANGES = 3 };

typedef struct pivot_line {
    size_t place; /* in the panel */
    size_t fewest_violators;
    int exchanges_left;
} pivot_line;

INLINE real *triangle_row(real *triangle, size_t i) { return triangle + i * (i + 1) / 2 * LANES; }

/* Solves one system in each lane by L D L'. Rows 0..size-1 of the packed triangle hold the matrices
 * and row `size` the right-hand sides, which become the solutions. A variable that depends on the
 * earlier ones is set to zero. */
static void solve_lanes(real *triangle, size_t size) {
    real *scaled = triangle_row(triangle, size + 1), *solution = triangle_row(triangle, size);
    for (size_t j = 0; j < size; j++) {
        real *row = triangle_row(triangle, j);
        vec diagonal = load(row + j * LANES), pivot = diagonal;
        for (size_t s = 0; s < j; s++) {
            vec entry = load(row + s * LANES);
            vec factor = entry * load(triangle_row(triangle, s) + s * LANES);
            pivot -= entry * factor;
            store(row + s * LANES, factor);
            store(scaled + s * LANES, factor);
        }
        mask independent = pivot > 16 * REAL_EPSILON * diagonal + REAL_FLOOR * REAL_FLOOR;
        store(row + j * LANES, (vec)((mask)(1 / pivot) & independent));
        for (size_t i = j + 1; i <= size; i++) {
            real *below = triangle_row(triangle, i);
            vec even = load(below + j * LANES), odd = splat(0);
            size_t s = 0;
            for (; s + 1 < j; s += 2) {
                even -= load(below + s * LANES) * load(scaled + s * LANES);
                odd -= load(below + (s + 1) * LANES) * load(scaled + (s + 1) * LANES);
            }
            if (s < j) even -= load(below + s * LANES) * load(scaled + s * LANES);
            store(below + j * LANES, even + odd);
        }
    }
    for (size_t j = 0; j < size; j++)
        store(solution + j * LANES,
              load(solution + j * LANES) * load(triangle_row(triangle, j) + j * LANES));
    for (size_t j = size; j-- > 1;) {
        const real *row = triangle_row(triangle, j);
        for (size_t s = 0; s < j; s++)
            store(solution + s * LANES,
                  load(solution + s * LANES) - load(row + s * LANES) * load(solution + j * LANES));
    }
}

/* For up to LANES lines, sets `trial` to the least-squares solution on the line's free set. */
static void solve_free_sets(const rule_args *rule, const pivot_line *lines, size_t count,
                            const bool *is_free, const real *r, real *trial, real *triangle) {
    const size_t k = rule->k;
    uint16_t members[LANES][COVEY_NMF_MAX_K];
    size_t sizes[LANES], size = 0;
    for (size_t lane = 0; lane < count; lane++) {
        size_t found = 0;
        for (size_t t = 0; t < k; t++) {
            members[lane][found] = (uint16_t)t;
            found += is_free[t * PANEL + lines[lane].place];
        }
        sizes[lane] = found;
        if (found > size) size = found;
    }
    real *right_side = triangle_row(triangle, size);
    memset(triangle, 0, (size_t)(right_side + size * LANES - triangle) * sizeof(real));
    for (size_t lane = 0; lane < count; lane++) {
        real *entry = triangle + lane;
        for (size_t i = 0; i < sizes[lane]; i++) {
            const real *row = (const real *)rule->gram + members[lane][i] * k;
            for (size_t j = 0; j <= i; j++, entry += LANES) *entry = row[members[lane][j]];
            right_side[i * LANES + lane] = r[members[lane][i] * PANEL + lines[lane].place];
        }
    }
    solve_lanes(triangle, size);
    for (size_t lane = 0; lane < count; lane++) {
        real *line = trial + lines[lane].place;
        for (size_t t = 0; t < k; t++) line[t * PANEL] = 0;
        for (size_t i = 0; i < sizes[lane]; i++)
            line[members[lane][i] * PANEL] = right_side[i * LANES + lane];
    }
}

/* Moves a line's violators into or out of its free set: all of them while that keeps helping, and
 * otherwise only the last, which cannot cycle. */
static void exchange(pivot_line *line, size_t k, size_t violators, const bool *violates,
                     bool *is_free) {
    bool all = true;
    if (violators < line->fewest_violators) {
        line->fewest_violators = violators;
        line->exchanges_left = FULL_EXCHANGES;
    } else {
        all = line->exchanges_left-- > 0;
    }
    for (size_t t = k; t--;) {
        size_t at = t * PANEL + line->place;
        is_free[at] ^= violates[at];
        if (!all && violates[at]) break;
    }
}

static void pivoting(const rule_args *rule, void *right_sides, void *panel) {
    const size_t k = rule->k, count = k * PANEL;
    real *x = panel, *r = rule->scratch, *trial = r + count, *fitted = trial + count;
    real *triangle = fitted + 2 * count;
    bool *is_free = (bool *)(fitted + count), *violates = is_free + count;
    for (size_t i = 0; i < count; i++) r[i] = ((real *)right_sides)[i] - (real)rule->l1;
    hals(rule, right_sides, x);
    for (size_t i = 0; i < count; i++) is_free[i] = x[i] > 0;

    pivot_line lines[PANEL];
    size_t pending = PANEL;
    for (size_t i = 0; i < PANEL; i++) lines[i] = (pivot_line){i, k + 1, FULL_EXCHANGES};
    /* A line that rounding keeps from settling is left as the sweeps made it. */
    for (size_t round = 0; pending && round < 10 + 3 * k; round++) {
        for (size_t i = 0; i < pending; i += LANES)
            solve_free_sets(rule, lines + i, smaller(pending - i, LANES), is_free, r, trial,
                            triangle);
        multiply_panel(k, rule->gram, trial, fitted);
        uint16_t violators[PANEL] = {0};
        for (size_t at = 0; at < count; at += PANEL)
            for (size_t i = 0; i < PANEL; i++) {
                bool rises = fitted[at + i] < r[at + i] * (1 - 32 * REAL_EPSILON);
                violates[at + i] = (trial[at + i] < 0) | (!is_free[at + i] & rises);
                violators[i] += violates[at + i];
            }
        size_t unsettled = 0;
        for (size_t i = 0; i < pending; i++) {
            size_t place = lines[i].place;
            if (violators[place]) {
                exchange(&lines[i], k, violators[place], violates, is_free);
                lines[unsettled++] = lines[i];
                continue;
            }
            /* A component that the other factor has lost keeps its value, and so can return. */
            for (size_t t = 0; t < k; t++)
                if (((const real *)rule->reciprocals)[t] > 0)
                    x[t * PANEL + place] = trial[t * PANEL + place];
        }
        pending = unsettled;
    }
}

#endif
