#include "learn/density/blend/descent.h"

#include "learn/density/points.h"

#include <math.h>

enum { HISTORY = 5, HALVINGS = 12 };

typedef struct history {
    double *moves[HISTORY], *changes[HISTORY]; /* of x and of the gradient */
    double products[HISTORY], scale;
    int count;
} history;

static void add_multiple(double *to, const double *from, double factor, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] += factor * from[i];
}

static void find_direction(const descent *how, const history *past, const double *gradient,
                           double *direction) {
    const size_t count = how->count;
    const int oldest = past->count > HISTORY ? past->count - HISTORY : 0;
    double weights[HISTORY];
    for (size_t i = 0; i < count; i++) direction[i] = -gradient[i];
    for (int age = past->count - 1; age >= oldest; age--) {
        const int at = age % HISTORY;
        weights[at] = dot(past->moves[at], direction, count) / past->products[at];
        add_multiple(direction, past->changes[at], -weights[at], count);
    }
    for (size_t i = 0; i < count; i++) direction[i] *= past->scale / how->curvatures[i];
    for (int age = oldest; age < past->count; age++) {
        const int at = age % HISTORY;
        const double back = dot(past->changes[at], direction, count) / past->products[at];
        add_multiple(direction, past->moves[at], weights[at] - back, count);
    }
}

/* A step along which the function was not convex teaches nothing. */
static void remember(const descent *how, history *past, const double *direction, double length,
                     const double *before, const double *after) {
    double product = 0, square = 0;
    for (size_t i = 0; i < how->count; i++) {
        const double change = after[i] - before[i];
        product += change * direction[i] * length;
        square += change * change / how->curvatures[i];
    }
    if (!(product > 0 && square > 0)) return;
    const int at = past->count++ % HISTORY;
    for (size_t i = 0; i < how->count; i++) {
        past->moves[at][i] = direction[i] * length;
        past->changes[at][i] = after[i] - before[i];
    }
    past->products[at] = product;
    past->scale = product / square;
}

covey_status descend(const descent *how, double *x) {
    const size_t count = how->count;
    double *room;
    COVEY_TRY(array_alloc(&room, (4 + 2 * HISTORY) * count, sizeof *room));
    double *gradient = room, *next = room + count, *direction = next + count;
    double *trial = direction + count;
    history past = {.scale = 1};
    for (size_t at = 0; at < HISTORY; at++) {
        past.moves[at] = trial + (1 + 2 * at) * count;
        past.changes[at] = past.moves[at] + count;
    }
    double value = how->function(how->context, x, gradient);
    for (int step = 0; step < how->steps; step++) {
        find_direction(how, &past, gradient, direction);
        const double slope = dot(gradient, direction, count);
        double length = 1, found = INFINITY;
        for (int tries = 0; slope < 0 && tries < HALVINGS; tries++) {
            for (size_t i = 0; i < count; i++) trial[i] = x[i] + length * direction[i];
            found = how->function(how->context, trial, next);
            if (found <= value + 1e-4 * length * slope) break;
            /* The bottom of the parabola through what is known, within reason. */
            const double bottom = -slope * length / (2 * (found - value - slope * length));
            length *= fmin(fmax(bottom, 0.1), 0.5);
            found = INFINITY;
        }
        if (!(found < value)) break;
        remember(how, &past, direction, length, gradient, next);
        memcpy(x, trial, count * sizeof *x);
        memcpy(gradient, next, count * sizeof *x);
        const bool settled = step > 1 && value - found < how->tolerance * found;
        value = found;
        if (settled) break;
    }
    array_free(room);
    return COVEY_OK;
}
