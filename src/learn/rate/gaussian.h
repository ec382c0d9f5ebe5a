/* Gaussians, and what learning that one lies in an interval does to it. */
#ifndef COVEY_RATE_GAUSSIAN_H
#define COVEY_RATE_GAUSSIAN_H

#include <stdbool.h>

/* pi is 1 / variance and tau is pi * mean, so a product is a sum. Zeros are flat. */
typedef struct gaussian {
    double pi, tau;
} gaussian;

typedef struct moments {
    double mean, variance;
} moments;

/* The slope of an outcome's log probability in a variable's mean, and minus its curvature. The
 * mean moves by variance * pull, and the variance shrinks by variance^2 * grip. */
typedef struct force {
    double pull, grip;
} force;

static inline gaussian gaussian_times(gaussian a, gaussian b) {
    return (gaussian){a.pi + b.pi, a.tau + b.tau};
}

static inline gaussian gaussian_over(gaussian a, gaussian b) {
    return (gaussian){a.pi - b.pi, a.tau - b.tau};
}

/* Adds independent noise. */
static inline gaussian gaussian_widened(gaussian a, double variance) {
    double scale = 1 / (1 + a.pi * variance);
    return (gaussian){a.pi * scale, a.tau * scale};
}

static inline gaussian gaussian_of(moments a) {
    return (gaussian){1 / a.variance, a.mean / a.variance};
}

static inline moments moments_of(gaussian a) { return (moments){a.tau / a.pi, 1 / a.pi}; }

static inline moments moments_after(moments before, force on) {
    return (moments){before.mean + before.variance * on.pull,
                     before.variance * (1 - before.variance * on.grip)};
}

/* The Gaussian that, multiplied into `before`, has the force's effect; and the reverse. */
static inline gaussian message_of(moments before, force on) {
    double scale = 1 / (1 - before.variance * on.grip);
    return (gaussian){on.grip * scale, (on.pull + before.mean * on.grip) * scale};
}

static inline force force_of(moments before, gaussian message) {
    double scale = 1 / (1 + message.pi * before.variance);
    return (force){(message.tau - message.pi * before.mean) * scale, message.pi * scale};
}

/* For d ~ N(t, 1), the force of d > e, or of |d| <= e if `tied`: the v and w of the literature.
 * Adds the outcome's log probability to *log_evidence, unless that is NULL. */
force rate_truncate(double t, double e, bool tied, double *log_evidence);

/* The e for which |d| <= e has this probability when t is 0. */
double rate_draw_margin(double probability);

#endif
