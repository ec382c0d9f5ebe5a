/* Exact nonnegative least squares for a panel, by block principal pivoting.
 *
 * A few sweeps guess each line's free set, so most lines need one round. Lines seldom share a set;
 * instead each lane of a vector factors a different line's system. The few lines that do not
 * settle, as on a singular Gram matrix, go to the active-set method. */
#ifndef COVEY_NMF_KERNELS_PIVOTING_H
#define COVEY_NMF_KERNELS_PIVOTING_H

#include "learn/nmf/kernels/active_set.h"
#include "learn/nmf/kernels/updates.h"

enum {
    FULL_EXCHANGES = 3, /* in a row that do not help */
    LAST_ADMM_STEPS = 100,
    LAST_SWEEPS = 20
};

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

/* Moves a line's violators into or out of its free set, unless that has stopped helping. */
static bool exchange(pivot_line *line, size_t k, size_t violators, const bool *violates,
                     bool *is_free) {
    if (violators < line->fewest_violators) {
        line->fewest_violators = violators;
        line->exchanges_left = FULL_EXCHANGES;
    } else if (!line->exchanges_left--) {
        return false;
    }
    for (size_t t = 0; t < k; t++)
        is_free[t * PANEL + line->place] ^= violates[t * PANEL + line->place];
    return true;
}

static bool may_be_solved(const rule_args *rule, const bool *is_free) {
    size_t size = 0;
    for (size_t t = 0; rule->most_free < rule->k && t < rule->k; t++) size += is_free[t * PANEL];
    return size <= rule->most_free;
}

/* A component that the other factor has lost keeps its value, and so can return. */
static void take_trial(const rule_args *rule, const real *trial, real *x) {
    for (size_t t = 0; t < rule->k; t++)
        if (((const real *)rule->reciprocals)[t] > 0) x[t * PANEL] = trial[t * PANEL];
}

/* Lines that need too many dependent variables are solved nearly: by ADMM, which spreads a line
 * over them far sooner than sweeps do. Overwrites `r`. */
static void solve_hard_lines(const rule_args *rule, size_t *places, size_t count, real *r, real *x,
                             real *trial, void *scratch) {
    size_t unfinished = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t place = places[i];
        if (!solve_by_active_set(rule, r + place, trial + place, scratch))
            places[unfinished++] = place;
        take_trial(rule, trial + place, x + place);
    }
    if (!unfinished || !rule->has_inverse) return;
    const size_t bytes = rule->k * PANEL * sizeof *x;
    rule_args last = *rule;
    last.l1 = 0;
    last.scratch = (char *)scratch + bytes;
    last.repeats = LAST_ADMM_STEPS;
    admm(&last, r, memset(trial, 0, bytes), memset(scratch, 0, bytes));
    last.repeats = LAST_SWEEPS;
    hals(&last, r, trial);
    for (size_t i = 0; i < unfinished; i++) take_trial(rule, trial + places[i], x + places[i]);
}

static void pivoting(const rule_args *rule, void *right_sides, void *panel) {
    const size_t k = rule->k, count = k * PANEL;
    const real *reciprocals = rule->reciprocals;
    real *x = panel, *r = rule->scratch, *trial = r + count, *fitted = trial + count;
    real *triangle = fitted + 2 * count;
    bool *is_free = (bool *)(fitted + count), *violates = is_free + count;
    for (size_t at = 0; at < count; at += PANEL)
        for (size_t i = at; i < at + PANEL; i++)
            r[i] = reciprocals[at / PANEL] > 0 ? ((real *)right_sides)[i] - (real)rule->l1 : 0;
    hals(rule, right_sides, x);
    for (size_t at = 0; at < count; at += PANEL)
        for (size_t i = at; i < at + PANEL; i++)
            is_free[i] = (x[i] > 0) & (reciprocals[at / PANEL] > 0);

    pivot_line lines[PANEL];
    size_t pending = 0, hard[PANEL], hard_count = 0;
    for (size_t i = 0; i < PANEL; i++)
        if (may_be_solved(rule, is_free + i))
            lines[pending++] = (pivot_line){i, k + 1, FULL_EXCHANGES};
        else
            hard[hard_count++] = i;
    while (pending) {
        for (size_t i = 0; i < pending; i += LANES)
            solve_free_sets(rule, lines + i, smaller(pending - i, LANES), is_free, r, trial,
                            triangle);
        multiply_panel(k, rule->gram, trial, fitted);
        uint16_t violators[PANEL] = {0};
        for (size_t at = 0; at < count; at += PANEL)
            for (size_t i = 0; i < PANEL; i++) {
                bool rises = fitted[at + i] < r[at + i] * (1 - 32 * REAL_EPSILON);
                violates[at + i] = (trial[at + i] < 0) | ((trial[at + i] == 0) & rises);
                violators[i] += violates[at + i];
            }
        size_t unsettled = 0;
        for (size_t i = 0; i < pending; i++) {
            size_t place = lines[i].place;
            if (!violators[place])
                take_trial(rule, trial + place, x + place);
            else if (exchange(&lines[i], k, violators[place], violates, is_free) &&
                     may_be_solved(rule, is_free + place))
                lines[unsettled++] = lines[i];
            else
                hard[hard_count++] = place;
        }
        pending = unsettled;
    }
    solve_hard_lines(rule, hard, hard_count, r, x, trial, triangle);
}

#endif
