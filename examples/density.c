/* Learns to tell a ring from the disc inside it, and keeps the model as bytes. */
#include <covey/covey.h>
#include <covey/density.h>
#include <math.h>
#include <stdlib.h>

enum { ROWS = 2000 };
static double points[ROWS][2];
static int32_t labels[ROWS];

static covey_status learn(covey_group *group, void *result) {
    covey_density_rows rows = {
        .features = {.rows = ROWS, .columns = 2, .type = COVEY_F64, .values = points},
        .labels = labels};
    covey_density_options options = covey_density_defaults();
    options.level = 3;
    options.refine.steps = 3;
    covey_density *model;
    COVEY_TRY(covey_density_fit(group, &rows, &options, NULL, &model, NULL));
    if (covey_rank(group) == 0)
        *(covey_density **)result = model;
    else
        covey_density_free(model);
    return COVEY_OK;
}

static covey_status ask(const void *bytes, size_t size, int32_t *classes) {
    static const double queries[2][2] = {{0.1, -0.2}, {0, 2.5}};
    covey_matrix features = {.rows = 2, .columns = 2, .type = COVEY_F64, .values = queries};
    covey_density *model;
    COVEY_TRY(covey_density_decode(bytes, size, &model));
    covey_status status =
        covey_density_predict(NULL, model, &features, &(covey_density_answers){.classes = classes});
    covey_density_free(model);
    return status;
}

int main(void) {
    for (int i = 0; i < ROWS; i++) {
        labels[i] = i % 2;
        double radius = 2.0 * labels[i] + (double)i / ROWS;
        points[i][0] = radius * cos(i);
        points[i][1] = radius * sin(i);
    }
    covey_density *model = NULL;
    void *bytes = NULL;
    size_t size = 0;
    int32_t classes[2] = {0};
    covey_status status = covey_run_threads(0, learn, &model);
    if (status == COVEY_OK) status = covey_density_encode(model, &bytes, &size);
    if (status == COVEY_OK) status = ask(bytes, size, classes);
    covey_density_free(model);
    free(bytes);
    if (status != COVEY_OK) fprintf(stderr, "%s\n", covey_error());
    printf("the centre is class %d, and the ring class %d\n", classes[0], classes[1]);
    return status != COVEY_OK || classes[0] != 0 || classes[1] != 1;
}
