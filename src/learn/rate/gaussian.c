#include "learn/rate/gaussian.h"

#include <math.h>

static const double TAIL = 5; /* from here on, erfc loses 1 - w and then underflows */
static const double LOG_ROOT_TWO_PI = 0.91893853320467274178;

static double log_density(double x) { return -x * x / 2 - LOG_ROOT_TWO_PI; }
static double upper_tail(double x) { return erfc(x * M_SQRT1_2) / 2; }

/* In the tail, by Laplace's continued fraction for the Mills ratio: the mean of x's excess over
 * the bound, and the mean of its square. */
typedef struct excess {
    double mean, square;
} excess;

static excess excess_over(double bound) {
    double rest = 0;
    for (int term = 40; term >= 2; term--) rest = term / (bound + rest);
    double mean = 1 / (bound + rest);
    return (excess){mean, mean * rest};
}

/* The standard normal x is known to lie in [low, low + width], far out in the upper tail. Working
 * with x - low keeps its small variance from cancelling. */
static force far_interval(double low, double width, double *log_evidence) {
    excess whole = excess_over(low), within = whole;
    double share = 1;
    if (isfinite(width)) {
        excess cut = excess_over(low + width);
        double beyond =
            exp(-width * (low + width / 2)) * (low + whole.mean) / (low + width + cut.mean);
        share = 1 - beyond;
        within.mean = (whole.mean - beyond * (width + cut.mean)) / share;
        within.square =
            (whole.square - beyond * (width * (width + 2 * cut.mean) + cut.square)) / share;
    }
    if (log_evidence) *log_evidence += log_density(low) + log(share / (low + whole.mean));
    return (force){low + within.mean, 1 - (within.square - within.mean * within.mean)};
}

static force interval(double low, double width, double *log_evidence) {
    if (low > TAIL) return far_interval(low, width, log_evidence);
    double mass = upper_tail(low), density = exp(log_density(low)), moment = low * density;
    if (isfinite(width)) {
        double high = low + width, high_density = exp(log_density(high));
        mass -= upper_tail(high);
        density -= high_density;
        moment -= high * high_density;
    }
    if (log_evidence) *log_evidence += log(mass);
    double mean = density / mass;
    return (force){mean, mean * mean - moment / mass};
}

force rate_truncate(double t, double e, bool tied, double *log_evidence) {
    force on;
    if (!tied) {
        on = interval(e - t, INFINITY, log_evidence);
    } else if (e < 1e-3 && e * fabs(t) < 1e-3) {
        /* So narrow that the density is nearly flat across it. */
        double variance = e * e / 3;
        if (log_evidence) *log_evidence += log(2 * e) + log_density(t) + variance * (t * t - 1) / 2;
        on = (force){-t * (1 - variance), 1 - variance};
    } else {
        on = interval(fabs(t) - e, 2 * e, log_evidence);
        if (t > 0) on.pull = -on.pull;
    }
    on.grip = on.grip < 0 ? 0 : on.grip > 1 ? 1 : on.grip;
    return on;
}

/* erf is concave above 0, so Newton's method climbs to the root without passing it. */
double rate_draw_margin(double probability) {
    double e = 0;
    for (int step = 0; step < 100; step++) {
        double gap = probability < 0.5 ? probability - erf(e * M_SQRT1_2)
                                       : 2 * upper_tail(e) - (1 - probability);
        double next = e + gap / (2 * exp(log_density(e)));
        if (!(next > e)) break;
        e = next;
    }
    return e;
}
