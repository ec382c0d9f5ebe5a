/* The C API. With the argument "launched", compares the launcher's ranks with one thread. */
#include <covey/covey.h>
#include <covey/density.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { ROWS = 3000, DIMS = 3, CLASSES = 3 };
static double features[ROWS][DIMS];
static int32_t labels[ROWS];
static const double lambda = 1e-3;

static double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (double)(*state >> 11) * 0x1p-53;
}

static void make_rows(void) {
    uint64_t state = 1;
    for (int i = 0; i < ROWS; i++) {
        int c = (int)(uniform(&state) * CLASSES);
        labels[i] = 1000 * (c - 1);
        for (int k = 0; k < DIMS; k++)
            features[i][k] = uniform(&state) + uniform(&state) + (c == k ? 0.7 : 0);
    }
}

typedef struct job {
    covey_density_rows rows;
    covey_density_options options;
    const covey_density *earlier;
    covey_density *model; /* rank 0's */
    covey_density_result result;
    int32_t predictions[ROWS];
} job;

static job new_job(void) {
    job made = {.options = covey_density_defaults()};
    made.rows.features =
        (covey_matrix){.rows = ROWS, .columns = DIMS, .type = COVEY_F64, .values = features};
    made.rows.labels = labels;
    made.options.level = 3;
    made.options.lambdas = &lambda;
    made.options.lambda_count = 1;
    made.options.batch = 100;
    return made;
}

static covey_status fit_and_predict(covey_group *group, void *arg) {
    job *self = arg;
    const bool root = covey_rank(group) == 0;
    covey_density *model;
    COVEY_TRY(covey_density_fit(group, root ? &self->rows : NULL, &self->options, self->earlier,
                                &model, root ? &self->result : NULL));
    covey_status status = covey_density_predict(
        group, model, &self->rows.features, &(covey_density_answers){.classes = self->predictions});
    if (root)
        self->model = model;
    else
        covey_density_free(model);
    return status;
}

static void run(job *self, int ranks) {
    if (covey_run_threads(ranks, fit_and_predict, self) != COVEY_OK) fail_msg("%s", covey_error());
}

static bool have_same_bytes(const covey_density *a, const covey_density *b) {
    void *bytes[2] = {0};
    size_t sizes[2];
    bool same = covey_density_encode(a, &bytes[0], &sizes[0]) == COVEY_OK &&
                covey_density_encode(b, &bytes[1], &sizes[1]) == COVEY_OK && sizes[0] == sizes[1] &&
                !memcmp(bytes[0], bytes[1], sizes[0]);
    free(bytes[0]);
    free(bytes[1]);
    return same;
}

static covey_status slow_rank_one(const covey_density_progress *progress, void *context) {
    (void)context;
    uint64_t state = (uint64_t)(covey_seconds() * 1e9);
    if (progress->rank == 1) usleep((useconds_t)(uniform(&state) * 600));
    return COVEY_OK;
}

static const covey_density_refinement refinements[] = {
    {.steps = 2, .score = COVEY_DENSITY_DATA_BASED},
    {.steps = 4, .trigger = COVEY_DENSITY_PERIODIC, .period = 200, .coarsen = 3},
    {.steps = 3, .trigger = COVEY_DENSITY_PERIODIC, .single_pass = true},
    {.steps = 2, .trigger = COVEY_DENSITY_CONVERGENCE, .score = COVEY_DENSITY_ZERO_CROSSING}};
enum { REFINEMENTS = sizeof refinements / sizeof *refinements };

static job refining_job(size_t index) {
    job made = new_job();
    covey_density_refinement *how = &made.options.refine;
    *how = refinements[index];
    how->points = how->window = 4;
    how->coarsen_threshold = 1;
    how->convergence = 0.1;
    made.options.on_batch = slow_rank_one;
    made.options.lambda_count = index > 0;
    made.options.forgetting = how->single_pass ? 0.05 : 0;
    return made;
}

static bool has_same_outcome(const job *a, const job *b) {
    return a->result.steps == a->options.refine.steps && have_same_bytes(a->model, b->model) &&
           !memcmp(a->predictions, b->predictions, sizeof a->predictions);
}

static void ranks_do_not_change_the_model(void **state) {
    (void)state;
    size_t stale = 0;
    for (size_t i = 0; i < REFINEMENTS; i++) {
        job alone = refining_job(i);
        run(&alone, 1);
        for (const int *ranks = (const int[]){2, 3, 8, 0}; *ranks; ranks++) {
            job together = refining_job(i);
            run(&together, *ranks);
            assert_true(has_same_outcome(&alone, &together));
            stale += together.result.stale_batches;
            covey_density_free(together.model);
        }
        covey_density_free(alone.model);
    }
    assert_true(stale > 0);
}

static job blending_job(void) {
    job made = new_job();
    made.options = covey_density_defaults();
    return made;
}

static void ranks_do_not_change_a_blend(void **state) {
    (void)state;
    job alone = blending_job();
    run(&alone, 1);
    assert_int_equal(covey_density_describe(alone.model).method, COVEY_DENSITY_BLEND);
    assert_int_equal(covey_density_describe(alone.model).kept_rows, 0);
    for (const int *ranks = (const int[]){2, 3, 9, 0}; *ranks; ranks++) {
        job together = blending_job();
        run(&together, *ranks);
        assert_true(has_same_outcome(&alone, &together));
        covey_density_free(together.model);
    }
    covey_density_free(alone.model);
}

static covey_status fail_on_rank_one(const covey_density_progress *progress, void *step) {
    if (progress->rank != 1 || progress->step != *(int *)step) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ABORTED, "enough");
}

static covey_status fail_and_blend(covey_group *group, void *arg) {
    const job *self = arg;
    for (int step = 0; step < 3; step++) {
        covey_density_options options = self->options;
        options.on_batch = fail_on_rank_one;
        options.context = &step;
        covey_density *model;
        if (covey_density_fit(group, &self->rows, &options, NULL, &model, NULL) !=
                COVEY_ERR_ABORTED ||
            model)
            return covey_set_error(COVEY_ERR_ARGUMENT, "the failure in step %d was lost", step);
    }
    return fit_and_predict(group, arg);
}

/* Nine ranks are more than the crew. */
static void a_failure_in_a_blend_reaches_all(void **state) {
    (void)state;
    job self = blending_job();
    if (covey_run_threads(9, fail_and_blend, &self) != COVEY_OK) fail_msg("%s", covey_error());
    assert_int_equal(self.result.sample_rows, ROWS);
    covey_density_free(self.model);
}

static int compare_launched_ranks(void) {
    covey_group *group;
    covey_status status = covey_group_open(&group);
    bool same = true;
    for (size_t i = 0; i <= REFINEMENTS && status == COVEY_OK; i++) {
        job alone = i < REFINEMENTS ? refining_job(i) : blending_job(), together = alone;
        status = fit_and_predict(group, &together);
        if (status != COVEY_OK || covey_rank(group)) continue;
        status = covey_run_threads(1, fit_and_predict, &alone);
        same &= status == COVEY_OK && covey_size(group) > 1 && has_same_outcome(&alone, &together);
        covey_density_free(alone.model);
        covey_density_free(together.model);
    }
    if (status == COVEY_OK) status = covey_group_free(group);
    if (status != COVEY_OK || !same) fprintf(stderr, "no equal models: %s\n", covey_error());
    return status != COVEY_OK || !same;
}

static void assert_close(const covey_density *a, const covey_density *b) {
    for (size_t c = 0; c < CLASSES; c++) {
        covey_density_class_info left = covey_density_class(a, c),
                                 right = covey_density_class(b, c);
        assert_int_equal(left.points, right.points);
        assert_int_equal(left.rows, right.rows);
        for (size_t i = 0; i < left.points; i++)
            assert_true(fabs(left.coefficients[i] - right.coefficients[i]) < 1e-10);
    }
}

static void batches_and_layouts_do_not_change_the_model(void **state) {
    (void)state;
    static double columns[DIMS][ROWS];
    for (int i = 0; i < ROWS * DIMS; i++)
        columns[i % DIMS][i / DIMS] = features[i / DIMS][i % DIMS];
    job whole = new_job();
    whole.options.batch = ROWS;
    run(&whole, 1);
    assert_string_equal(covey_density_class(whole.model, 0).label, "-1000");
    for (const int *batch = (const int[]){1, 7, 999, 100000, 0}; *batch; batch++) {
        job cut = new_job();
        cut.options.batch = (size_t)*batch;
        cut.rows.features.layout = COVEY_DENSE_COLUMNS;
        cut.rows.features.values = columns;
        run(&cut, *batch == 1 ? 1 : 2);
        assert_close(whole.model, cut.model);
        covey_density_free(cut.model);
    }
    covey_density_free(whole.model);
}

static void names_label_the_classes(void **state) {
    (void)state;
    static int32_t indices[ROWS];
    for (int i = 0; i < ROWS; i++) indices[i] = labels[i] / 1000 + 1;
    job named = new_job();
    named.rows.labels = indices;
    named.rows.label_names = (const char *[]){"wren", "10", "9"};
    named.rows.label_name_count = CLASSES;
    run(&named, 2);
    int correct = 0;
    for (int i = 0; i < ROWS; i++)
        correct += !strcmp(covey_density_class(named.model, (size_t)named.predictions[i]).label,
                           named.rows.label_names[indices[i]]);
    assert_true(correct > 0.75 * ROWS);
    assert_string_equal(covey_density_class(named.model, 0).label, "9");
    covey_density_free(named.model);
    named.rows.label_name_count = 2;
    assert_int_equal(covey_run_threads(2, fit_and_predict, &named), COVEY_ERR_ARGUMENT);
}

static uint32_t crc32_of(const unsigned char *bytes, size_t count) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < 8 * count; i++) {
        if (i % 8 == 0) crc ^= bytes[i / 8];
        crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

/* With the checksum mended, a changed byte gives an error or a model that is safe to use. */
static void damaged_models_are_refused(void **state) {
    (void)state;
    enum { HEADER = 32 };
    job self = refining_job(1);
    self.options.level = 1;
    self.options.refine.steps = 2;
    run(&self, 1);
    unsigned char *bytes;
    size_t size, refused = 0;
    covey_density *read;
    assert_int_equal(covey_density_encode(self.model, (void **)&bytes, &size), COVEY_OK);
    assert_int_equal(covey_density_decode(bytes, size, &read), COVEY_OK);
    assert_true(have_same_bytes(self.model, read));
    covey_density_free(read);
    assert_int_equal(covey_density_decode(bytes, size - 1, &read), COVEY_ERR_DATA);
    self.rows.features.rows = 9;
    for (size_t at = HEADER; at < size - 4; at++) {
        const unsigned char flip = (unsigned char)(1 << at % 7);
        bytes[at] ^= flip;
        assert_int_equal(covey_density_decode(bytes, size, &read), COVEY_ERR_DATA);
        uint32_t crc = crc32_of(bytes + HEADER, size - HEADER - 4);
        memcpy(bytes + size - 4, &crc, 4);
        covey_density_answers answers = {.classes = self.predictions};
        if (covey_density_decode(bytes, size, &read) == COVEY_OK)
            assert_int_equal(covey_density_predict(NULL, read, &self.rows.features, &answers),
                             COVEY_OK);
        refused += !read;
        covey_density_free(read);
        bytes[at] ^= flip;
    }
    assert_in_range(refused, 100, size - 100);
    free(bytes);
    covey_density_free(self.model);
}

static covey_status fail_on_a_worker(const covey_density_progress *progress, void *context) {
    (void)context;
    return progress->rank ? covey_set_error(COVEY_ERR_SYSTEM, "called off") : COVEY_OK;
}

static covey_status fail_then_fit(covey_group *group, void *arg) {
    job failing = new_job();
    failing.options.on_batch = fail_on_a_worker;
    if (fit_and_predict(group, &failing) != COVEY_ERR_SYSTEM ||
        strcmp(covey_error(), "called off") != 0)
        return covey_set_error(COVEY_ERR_DATA, "the failure was lost: %s", covey_error());
    return fit_and_predict(group, arg);
}

static void a_failure_reaches_all_and_spares_the_group(void **state) {
    (void)state;
    job self = new_job();
    assert_int_equal(covey_run_threads(3, fail_then_fit, &self), COVEY_OK);
    covey_density_free(self.model);
    const double kept = features[2500][1];
    features[2500][1] = NAN;
    covey_status status = covey_run_threads(3, fit_and_predict, &self);
    features[2500][1] = kept;
    assert_int_equal(status, COVEY_ERR_DATA);
    assert_non_null(strstr(covey_error(), "row 2501, column 2"));
}

static long count_threads(void) {
    char line[256];
    long threads = 0;
    FILE *status = fopen("/proc/self/status", "re");
    assert_non_null(status);
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "Threads:", 8)) threads = strtol(line + 8, NULL, 10);
    fclose(status);
    return threads;
}

/* This runs first, so it is the fit that loads OpenBLAS. */
static void openblas_starts_no_threads(void **state) {
    (void)state;
    const int cores = covey_usable_cores();
    const long threads = count_threads();
    job self = new_job();
    run(&self, 1);
    assert_int_equal(count_threads(), threads);
    assert_int_equal(covey_usable_cores(), cores);
    covey_density_free(self.model);
}

int main(int argc, char **argv) {
    make_rows();
    if (argc > 1 && !strcmp(argv[1], "launched")) return compare_launched_ranks();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(openblas_starts_no_threads),
        cmocka_unit_test(ranks_do_not_change_the_model),
        cmocka_unit_test(ranks_do_not_change_a_blend),
        cmocka_unit_test(a_failure_in_a_blend_reaches_all),
        cmocka_unit_test(batches_and_layouts_do_not_change_the_model),
        cmocka_unit_test(names_label_the_classes),
        cmocka_unit_test(damaged_models_are_refused),
        cmocka_unit_test(a_failure_reaches_all_and_spares_the_group)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
