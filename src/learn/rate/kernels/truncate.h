/* rate_truncate on every lane of a vector. */
#ifndef COVEY_RATE_KERNELS_TRUNCATE_H
#define COVEY_RATE_KERNELS_TRUNCATE_H

#include "learn/rate/gaussian.h"
#include "learn/rate/kernels/vector.h"

/* Outside these bounds the vector formulas lose digits, and rate_truncate takes over. */
static const double MAX_SURPRISE = 10, MIN_MARGIN = 1e-3;
static const double LEAST_LOG_CHANCE = -75;

typedef struct forces {
    vector pull, grip;
    vector chance; /* of the outcome, but no less than exp(LEAST_LOG_CHANCE) */
} forces;

INLINE forces truncate_lanes(vector t, vector e, mask live, mask drawn, bool any_drawn) {
    vector low = choose(drawn, magnitude(t) - e, e - t);
    normal_values at_low = normal_at(low);
    vector mass = at_low.upper_tail, density = at_low.density, moment = low * density;
    if (any_drawn) {
        vector high = low + 2 * e;
        normal_values at_high = normal_at(high);
        mass -= only(drawn, at_high.upper_tail);
        density -= only(drawn, at_high.density);
        moment -= only(drawn, high * at_high.density);
    }
    vector scale = 1 / mass, mean = density * scale;
    forces on = {choose(drawn & (t > 0), -mean, mean), mean * mean - moment * scale, mass};

    mask unsafe = live & ((low > MAX_SURPRISE) | (drawn & (e < MIN_MARGIN)));
    int64_t any = 0;
    for (int lane = 0; lane < LANES; lane++) any |= unsafe[lane];
    if (__builtin_expect(any != 0, 0)) {
        double pull[LANES], grip[LANES], chance[LANES], ts[LANES], es[LANES];
        store(ts, t);
        store(es, e);
        for (int lane = 0; lane < LANES; lane++) {
            double log_chance = 0;
            force exact = rate_truncate(ts[lane], es[lane], drawn[lane], &log_chance);
            pull[lane] = exact.pull;
            grip[lane] = exact.grip;
            chance[lane] = exp(fmax(log_chance, LEAST_LOG_CHANCE));
        }
        on = (forces){load(pull), load(grip), load(chance)};
    }
    return on;
}

#endif
