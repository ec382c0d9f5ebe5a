/* Fits a logistic model to an array in memory, on every core, and prints its coefficients. */
#include <covey/covey.h>
#include <covey/linear.h>

enum { ROWS = 6, COLUMNS = 2 };

static const float hours[ROWS][COLUMNS] = {{1, 8}, {2, 7}, {3, 8}, {6, 6}, {7, 8}, {9, 7}};
static const double passed[ROWS] = {0, 0, 0, 1, 1, 1};

static covey_status fit(covey_group *group, void *arg) {
    (void)arg;
    covey_linear_spec spec;
    covey_linear_default_spec(&spec);
    spec.features.bits = covey_linear_bits_for(COLUMNS, 0);
    spec.task.loss = COVEY_LINEAR_LOGISTIC;
    covey_linear_options options = covey_linear_defaults();
    options.method = COVEY_LINEAR_LBFGS;
    options.passes = 100;
    options.holdout_period = 0;
    options.l2 = 1;
    options.average = COVEY_NO; /* rank 0's matrix is all the data */
    covey_matrix matrix = {ROWS, COLUMNS, COVEY_DENSE_ROWS, COVEY_F32, .values = hours};
    covey_linear_data data = {.matrix = &matrix, .labels = passed};

    covey_linear *model;
    covey_linear_result result;
    COVEY_TRY(covey_linear_create(&spec, &model));
    covey_status status = covey_linear_run(group, model, &data, &options, &result);
    if (status == COVEY_OK && covey_rank(group) == 0) {
        double weights[COLUMNS], intercept;
        covey_linear_coefficients(model, COLUMNS, weights, &intercept);
        printf("score = %.3f study %+.3f sleep %+.3f, loss %.3f\n", weights[0], weights[1],
               intercept, result.average_loss);
        if (weights[0] <= 0) status = covey_set_error(COVEY_ERR_DATA, "study should help");
    }
    covey_linear_free(model);
    return status;
}

int main(void) {
    if (covey_run(0, fit, NULL) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
