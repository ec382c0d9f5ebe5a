#include "density.h"

#include <math.h>

enum { ROWS = 6, BLEND_ROWS = 60 };

covey_density_options density_options(unsigned kind) {
    static const double lambda = 0.01;
    covey_density_options options = covey_density_defaults();
    options.basis = kind & 1 ? COVEY_DENSITY_MODIFIED : COVEY_DENSITY_HAT;
    options.level = 2;
    options.lambdas = &lambda;
    options.lambda_count = 1;
    options.batch = 8;
    options.cache_bytes = 1 << 14;
    options.refine.steps = kind >= 2;
    options.refine.points = 1;
    options.refine.coarsen = kind >= 4;
    options.refine.score = kind >= 6 ? COVEY_DENSITY_DATA_BASED : COVEY_DENSITY_SURPLUS;
    return options;
}

covey_density_rows density_rows(size_t features, bool labelled) {
    static const int32_t labels[ROWS] = {0, 1, 1, 0, 1, 0};
    static double values[ROWS * COVEY_DENSITY_MAX_FEATURES];
    for (size_t i = 0; i < ROWS * features; i++) values[i] = (double)(i * i % 17) / 16;
    covey_matrix matrix = {.rows = ROWS, .columns = features, .type = COVEY_F64, .values = values};
    return (covey_density_rows){.features = matrix, .labels = labelled ? labels : NULL};
}

covey_density_rows blend_rows(bool labelled) {
    static const bool categorical[] = {false, false, true};
    static int32_t labels[BLEND_ROWS];
    static double values[BLEND_ROWS][3];
    for (int i = 0; i < BLEND_ROWS; i++) {
        labels[i] = i % 5 == 0;
        values[i][0] = i % 2 * 90 + i % 7 + 4 * labels[i];
        values[i][1] = i % 11 ? ldexp(1, i % 9) : NAN;
        values[i][2] = i % 3;
    }
    covey_matrix matrix = {.rows = BLEND_ROWS, .columns = 3, .type = COVEY_F64, .values = values};
    return (covey_density_rows){
        .features = matrix, .labels = labelled ? labels : NULL, .categorical = categorical};
}
