/* Each rank has seen one noisy measurement. The product of their Gaussians is the posterior. */
#include <covey/covey.h>
#include <math.h>
#include <stdio.h>

typedef struct gaussian {
    double mean, variance;
} gaussian;

static void multiply(void *left, const void *right, size_t count, void *context) {
    (void)context;
    gaussian *a = left;
    const gaussian *b = right;
    for (size_t i = 0; i < count; i++) {
        double total = a[i].variance + b[i].variance;
        a[i] = (gaussian){(a[i].mean * b[i].variance + b[i].mean * a[i].variance) / total,
                          a[i].variance * b[i].variance / total};
    }
}

static covey_status infer(covey_group *group, void *arg) {
    (void)arg;
    covey_op product;
    COVEY_TRY(covey_op_create(
        &(covey_op_spec){"gaussian product", sizeof(gaussian), multiply, NULL, true}, &product));
    gaussian belief = {.mean = covey_rank(group), .variance = 4};
    covey_status status = covey_allreduce(group, &belief, &belief, 1, COVEY_CUSTOM, product);
    covey_op_free(product);
    COVEY_TRY(status);

    double ranks = covey_size(group);
    if (covey_rank(group) == 0) printf("mean %g, variance %g\n", belief.mean, belief.variance);
    if (fabs(belief.mean - (ranks - 1) / 2) + fabs(belief.variance - 4 / ranks) < 1e-9)
        return COVEY_OK;
    return covey_set_error(COVEY_ERR_DATA, "the posterior is wrong");
}

int main(void) {
    if (covey_run(0, infer, NULL) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
