/* Exact nonnegative least squares for one line, by a primal active-set method. Variables enter one
 * at a time, and the free ones stay independent, so unlike block pivoting this ends on a singular
 * Gram matrix too, and its cost follows the rank and not k. */
#ifndef COVEY_NMF_KERNELS_ACTIVE_SET_H
#define COVEY_NMF_KERNELS_ACTIVE_SET_H

#include "learn/nmf/kernels/sums.h"

#include <covey/nmf.h>

typedef struct active_set {
    size_t k, size;
    const real *gram;
    uint16_t members[COVEY_NMF_MAX_K]; /* the free variables */
    double *factor;                    /* the members' Cholesky factor, a column every k values */
    double *x, *descent;               /* by variable */
    double *border, *shift;            /* by member, for the variable that is entering */
} active_set;

/* The variable whose entry lowers the objective fastest, or k if only rounding would gain. */
static size_t choose_entrant(active_set *s, const real *r, const real *reciprocals) {
    const size_t k = s->k;
    double *restrict descent = s->descent;
    for (size_t t = 0; t < k; t++) descent[t] = r[t * PANEL];
    for (size_t i = 0; i < s->size; i++) {
        const real *row = s->gram + s->members[i] * k;
        const double value = s->x[s->members[i]];
        for (size_t t = 0; t < k; t++) descent[t] -= value * row[t];
    }
    for (size_t i = 0; i < s->size; i++) descent[s->members[i]] = 0;
    size_t best = k;
    double most = 0;
    for (size_t t = 0; t < k; t++) {
        double gain = descent[t] * descent[t] * reciprocals[t];
        if (gain <= most || descent[t] <= 32 * REAL_EPSILON * fabs((double)r[t * PANEL])) continue;
        most = gain;
        best = t;
    }
    return best;
}

/* Sets `border` to the entrant's row of the factor, and `shift` to what the members must give up
 * for each unit of it. Returns the objective's curvature along that path. */
static double find_path(active_set *s, size_t entrant) {
    const size_t k = s->k, size = s->size;
    double *restrict border = s->border, *restrict shift = s->shift;
    const double diagonal = s->gram[entrant * k + entrant];
    double curvature = diagonal;
    for (size_t i = 0; i < size; i++) border[i] = s->gram[entrant * k + s->members[i]];
    for (size_t j = 0; j < size; j++) {
        const double *column = s->factor + j * k, entry = border[j] /= column[j];
        curvature -= entry * entry;
        for (size_t i = j + 1; i < size; i++) border[i] -= entry * column[i];
    }
    for (size_t j = size; j--;) {
        const double *column = s->factor + j * k;
        double sum = border[j];
        for (size_t i = j + 1; i < size; i++) sum -= column[i] * shift[i];
        shift[j] = sum / column[j];
    }
    return fmax(curvature, 4 * REAL_EPSILON * diagonal);
}

/* Rotates the leaver's column into each later one, which moves up a place. */
static void remove_member(active_set *s, size_t place) {
    const size_t k = s->k, size = s->size--;
    double *restrict rest = s->border;
    s->x[s->members[place]] = 0;
    memcpy(rest, s->factor + place * k, size * sizeof *rest);
    for (size_t j = 0; j < place; j++)
        memmove(s->factor + j * k + place, s->factor + j * k + place + 1,
                (s->size - place) * sizeof *rest);
    for (size_t j = place + 1; j < size; j++) {
        const double *from = s->factor + j * k, length = hypot(from[j], rest[j]);
        const double cosine = from[j] / length, sine = rest[j] / length;
        double *restrict to = s->factor + (j - 1) * k;
        for (size_t i = j; i < size; i++) {
            to[i - 1] = cosine * from[i] + sine * rest[i];
            rest[i] = cosine * rest[i] - sine * from[i];
        }
        s->members[j - 1] = s->members[j];
    }
}

/* Raises the entrant until it gains no more. Members that reach zero on the way leave. */
static void admit(active_set *s, size_t entrant) {
    for (double descent = s->descent[entrant];;) {
        double curvature = find_path(s, entrant), step = fmax(descent, 0) / curvature;
        size_t leaver = s->size;
        for (size_t i = 0; i < s->size; i++) {
            if (s->shift[i] <= 0 || s->x[s->members[i]] >= step * s->shift[i]) continue;
            step = s->x[s->members[i]] / s->shift[i];
            leaver = i;
        }
        for (size_t i = 0; i < s->size; i++)
            s->x[s->members[i]] = fmax(s->x[s->members[i]] - step * s->shift[i], 0);
        s->x[entrant] += step;
        descent -= step * curvature;
        if (leaver < s->size) {
            remove_member(s, leaver);
            continue;
        }
        s->border[s->size] = sqrt(curvature);
        for (size_t j = 0; j <= s->size; j++) s->factor[j * s->k + s->size] = s->border[j];
        s->members[s->size++] = (uint16_t)entrant;
        return;
    }
}

/* `r` and `x` are one line of a panel. `scratch` has room for k + 4 rows of k doubles. Returns
 * false if it ran out of entries, and `x` is merely better than zero. */
static bool solve_by_active_set(const rule_args *rule, const real *r, real *x, void *scratch) {
    const size_t k = rule->k;
    double *room = scratch;
    active_set s = {.k = k,
                    .gram = rule->gram,
                    .x = memset(room, 0, k * sizeof *room),
                    .descent = room + k,
                    .border = room + 2 * k,
                    .shift = room + 3 * k,
                    .factor = room + 4 * k};
    size_t entrant = choose_entrant(&s, r, rule->reciprocals);
    for (size_t left = 10 + 4 * rule->most_free; left && entrant < k; left--) {
        admit(&s, entrant);
        entrant = choose_entrant(&s, r, rule->reciprocals);
        if (s.size > rule->most_free) break;
    }
    for (size_t t = 0; t < k; t++) x[t * PANEL] = (real)s.x[t];
    return entrant == k;
}

#endif
