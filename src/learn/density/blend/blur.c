#include "learn/density/blend/blur.h"

enum { LONE_ROWS = 2 };

#define NOISE 0.5        /* of a usual step between two rows of a class */
#define NOISE_ACROSS 0.1 /* or of one between classes, where their rows do not differ */

static double usual_noise(const row_sample *sample, size_t k) {
    double sums[2] = {0}, counts[2] = {0}, last = NAN;
    const double *value = sample->rows + k;
    for (size_t c = 0, last_class = 0; c < sample->classes; c++)
        for (size_t i = 0; i < sample->strata[c].count; i++, value += sample->dims) {
            if (isnan(*value)) continue;
            if (!isnan(last)) {
                sums[c != last_class] += fabs(*value - last) / (double)sample->count;
                counts[c != last_class] += 1 / (double)sample->count;
            }
            last = *value;
            last_class = c;
        }
    if (sums[0] > 0) return NOISE * sums[0] / counts[0];
    return sums[1] > 0 ? NOISE_ACROSS * sums[1] / counts[1] : 0;
}

covey_status blur_lone_rows(const row_sample *sample, const bool *categorical, row_sample *made) {
    const size_t dims = sample->dims, values = sample->count * dims;
    *made = *sample;
    made->arrays = (pool){0};
    bool needed = false;
    for (size_t c = 0; c < sample->classes; c++) needed |= sample->strata[c].count <= LONE_ROWS;
    if (!needed) return COVEY_OK;
    POOL_ALLOC(&made->arrays, made->rows, values);
    uint64_t draws = 0;
    for (size_t i = 0; i < values; i++) {
        uint64_t bits = 0;
        if (!isnan(made->rows[i] = sample->rows[i])) memcpy(&bits, &sample->rows[i], sizeof bits);
        draws = mixed_bits(draws ^ bits);
    }
    for (size_t k = 0; k < dims; k++) {
        const double noise = categorical[k] ? 0 : usual_noise(sample, k);
        double *own = made->rows + k;
        for (size_t c = 0; c < sample->classes; own += sample->strata[c++].count * dims)
            for (size_t i = 0; sample->strata[c].count <= LONE_ROWS && i < sample->strata[c].count;
                 i++) {
                const double moved = own[i * dims] + noise * normal_at(draws += 2);
                if (isfinite(moved)) own[i * dims] = moved;
            }
    }
    return COVEY_OK;
}
