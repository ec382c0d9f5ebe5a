/* Factors a matrix in memory on every core, and checks the product against it. */
#include <covey/covey.h>
#include <covey/nmf.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 200, COLUMNS = 30, K = 3 };

static float values[ROWS][COLUMNS];

static covey_status check(const covey_nmf_result *result) {
    const float *w = result->w.values, *h = result->h.values;
    float worst = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) {
            float fitted = 0;
            for (int t = 0; t < K; t++) fitted += w[i * K + t] * h[t * COLUMNS + j];
            worst = fmaxf(worst, fabsf(fitted - values[i][j]));
        }
    const covey_nmf_run *run = &result->runs[result->best];
    printf("relative error %.1e after %d iterations\n", run->relative_error, run->iterations);
    return worst < 0.01F ? COVEY_OK
                         : covey_set_error(COVEY_ERR_DATA, "an entry is off by %g", worst);
}

static covey_status factor(covey_group *group, void *matrix) {
    covey_nmf_input *input;
    COVEY_TRY(covey_nmf_wrap(group, matrix, NULL, &input));
    covey_nmf_options options = covey_nmf_defaults(K);
    options.target_error = 1e-5;
    covey_nmf_result result;
    covey_status status = covey_nmf_fit(input, &options, &result);
    if (status == COVEY_OK && covey_rank(group) == 0) status = check(&result);
    covey_nmf_result_free(&result);
    covey_nmf_input_free(input);
    return status;
}

int main(void) {
    /* Each row mixes three stripes of columns. */
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) values[i][j] = (float)(i % (3 + j / 10) * (1 + j % 10));
    covey_matrix matrix = {.rows = ROWS,
                           .columns = COLUMNS,
                           .layout = COVEY_DENSE_ROWS,
                           .type = COVEY_F32,
                           .values = values};
    if (covey_run(0, factor, &matrix) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
