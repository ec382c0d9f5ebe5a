/* The C API: examples from memory, models in memory, and the ranks' models after averaging. */
#include <covey/covey.h>
#include <covey/linear.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 3000, COLUMNS = 20, CLASSES = 3, RANKS = 3 };

static double dense[ROWS][COLUMNS], targets[ROWS], classes[ROWS];
static const covey_matrix by_rows = {.rows = ROWS,
                                     .columns = COLUMNS,
                                     .layout = COVEY_DENSE_ROWS,
                                     .type = COVEY_F64,
                                     .values = dense};

/* The target is exactly 2 + the sum of (j - 5) x_j; the class is the largest of the first columns.
 */
static int make_data(void **state) {
    (void)state;
    uint32_t random = 1;
    for (int i = 0; i < ROWS; i++) {
        targets[i] = 2;
        for (int j = 0; j < COLUMNS; j++) {
            random = random * 1664525 + 1013904223;
            dense[i][j] = j < CLASSES || random >> 30 ? (random >> 16 & 1023) / 512.0 : 0;
            targets[i] += (j - 5) * dense[i][j];
            if (j < CLASSES && dense[i][j] > dense[i][(int)classes[i]]) classes[i] = j;
        }
    }
    return 0;
}

typedef struct trial {
    covey_linear_spec spec;
    covey_linear_options options;
    covey_linear_data data[RANKS];
    covey_linear *models[RANKS];
} trial;

static trial *new_trial(const double *labels) {
    trial *t = test_calloc(1, sizeof *t);
    covey_linear_default_spec(&t->spec);
    t->spec.features.classes = labels == classes ? CLASSES : 0;
    t->spec.features.bits = covey_linear_bits_for(COLUMNS, t->spec.features.classes);
    t->options = covey_linear_defaults();
    t->options.holdout_period = 0;
    t->data[0] = (covey_linear_data){.matrix = &by_rows, .labels = labels};
    return t;
}

static void free_trial(trial *t) {
    for (int i = 0; i < RANKS; i++) covey_linear_free(t->models[i]);
    test_free(t);
}

static covey_status train(covey_group *group, void *arg) {
    trial *t = arg;
    int rank = covey_rank(group);
    covey_linear_result result;
    covey_linear_free(t->models[rank]);
    COVEY_TRY(covey_linear_create(&t->spec, &t->models[rank]));
    return covey_linear_run(group, t->models[rank], &t->data[rank], &t->options, &result);
}

static void assert_same_model(const covey_linear *a, const covey_linear *b) {
    void *bytes[2];
    size_t sizes[2];
    assert_int_equal(covey_linear_encode(a, false, &bytes[0], &sizes[0]), COVEY_OK);
    assert_int_equal(covey_linear_encode(b, false, &bytes[1], &sizes[1]), COVEY_OK);
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    free(bytes[0]);
    free(bytes[1]);
}

static void lbfgs_recovers_exact_coefficients(void **state) {
    (void)state;
    trial *t = new_trial(targets);
    t->options.method = COVEY_LINEAR_LBFGS;
    t->options.passes = 100;
    assert_int_equal(covey_run_threads(2, train, t), COVEY_OK);
    double weights[COLUMNS], intercept;
    covey_linear_coefficients(t->models[0], COLUMNS, weights, &intercept);
    assert_float_equal(intercept, 2, 1e-4);
    for (int j = 0; j < COLUMNS; j++) assert_float_equal(weights[j], j - 5, 1e-4);
    static float scores[ROWS];
    assert_int_equal(covey_linear_scores(t->models[0], &by_rows, scores), COVEY_OK);
    for (int i = 0; i < ROWS; i++) assert_float_equal(scores[i], targets[i], 1e-3);
    free_trial(t);
}

static void every_layout_and_text_give_one_model(void **state) {
    (void)state;
    static float transposed[COLUMNS][ROWS], values[ROWS * COLUMNS];
    static int32_t indices[ROWS * COLUMNS];
    static int64_t starts[ROWS + 1];
    static char text[ROWS * COLUMNS * 20];
    size_t count = 0, bytes = 0;
    for (int i = 0; i < ROWS; i++) {
        bytes += (size_t)sprintf(text + bytes, "\n%.17g", targets[i]);
        for (int j = 0; j < COLUMNS; j++) {
            values[count] = transposed[j][i] = (float)dense[i][j];
            indices[count] = j;
            count += dense[i][j] != 0;
            bytes += (size_t)sprintf(text + bytes, " %d:%.12g", j, dense[i][j]);
        }
        starts[i + 1] = (int64_t)count;
    }
    const covey_matrix by_columns = {ROWS, COLUMNS, COVEY_DENSE_COLUMNS, COVEY_F32,
                                     .values = transposed};
    const covey_matrix sparse = {ROWS, COLUMNS, COVEY_SPARSE_ROWS, COVEY_F32, values,
                                 0,    starts,  indices,           COVEY_I64, COVEY_I32};
    const covey_linear_data forms[] = {{.matrix = &by_columns, .labels = targets},
                                       {.text = text, .text_bytes = bytes},
                                       {.matrix = &sparse, .labels = targets}};
    trial *first = new_trial(targets), *other = new_trial(targets);
    assert_int_equal(covey_run_threads(1, train, first), COVEY_OK);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        other->data[0] = forms[i];
        assert_int_equal(covey_run_threads(RANKS, train, other), COVEY_OK);
        assert_same_model(first->models[0], other->models[0]);
    }
    values[starts[7]] = NAN;
    assert_int_equal(covey_run_threads(2, train, other), COVEY_ERR_DATA);
    assert_non_null(strstr(covey_error(), "row 7: "));
    indices[0] = -1;
    assert_int_equal(covey_run_threads(2, train, other), COVEY_ERR_DATA);
    assert_non_null(strstr(covey_error(), "row 0: a column's index"));
    free_trial(first);
    free_trial(other);
}

static void ranks_hold_one_model_after_averaging(void **state) {
    (void)state;
    covey_matrix shards[RANKS] = {by_rows, by_rows, by_rows};
    shards[0].rows = 0;
    shards[1].rows = 1000;
    shards[2].rows = ROWS - 1000;
    shards[2].values = dense[1000];
    for (int variant = 0; variant < 3; variant++) {
        trial *t = new_trial(classes);
        t->spec.task.loss = COVEY_LINEAR_LOGISTIC;
        t->spec.task.adaptive = t->spec.task.normalized = variant != 1;
        t->options.method = variant == 2 ? COVEY_LINEAR_HYBRID : COVEY_LINEAR_ONLINE;
        t->options.average = COVEY_YES;
        t->options.passes = 10;
        t->options.l2 = 1e-6;
        for (int i = 0; i < RANKS; i++)
            t->data[i] =
                (covey_linear_data){.matrix = &shards[i], .labels = classes + (i == 2 ? 1000 : 0)};
        assert_int_equal(covey_run_threads(RANKS, train, t), COVEY_OK);
        for (int i = 1; i < RANKS; i++) assert_same_model(t->models[0], t->models[i]);
        static float scores[ROWS][CLASSES];
        assert_int_equal(covey_linear_scores(t->models[0], &by_rows, &scores[0][0]), COVEY_OK);
        int right = 0;
        for (int i = 0; i < ROWS; i++)
            right += scores[i][(int)classes[i]] ==
                     fmaxf(scores[i][0], fmaxf(scores[i][1], scores[i][2]));
        assert_in_range(right, ROWS * 9 / 10, ROWS);
        free_trial(t);
    }
}

static void a_model_loads_whole_or_not_at_all(void **state) {
    (void)state;
    trial *t = new_trial(classes);
    assert_int_equal(covey_linear_add_interaction(&t->spec, "::"), COVEY_OK);
    assert_int_equal(covey_run_threads(1, train, t), COVEY_OK);
    void *saved;
    size_t size;
    assert_int_equal(covey_linear_encode(t->models[0], false, &saved, &size), COVEY_OK);
    unsigned char *bytes = saved;
    for (size_t i = 0; i < size; i++) {
        assert_int_equal(covey_linear_decode(bytes, i, &t->models[1]), COVEY_ERR_DATA);
        bytes[i] ^= 4;
        assert_int_equal(covey_linear_decode(bytes, size, &t->models[1]), COVEY_ERR_DATA);
        bytes[i] ^= 4;
    }
    assert_int_equal(covey_linear_decode(bytes, size, &t->models[1]), COVEY_OK);
    assert_same_model(t->models[0], t->models[1]);
    free(saved);
    free_trial(t);
}

static void scores_keep_what_varies_beside_an_offset(void **state) {
    (void)state;
    static double shifted[ROWS][COLUMNS];
    static float scores[ROWS];
    memcpy(shifted, dense, sizeof shifted);
    for (int i = 0; i < ROWS; i++) shifted[i][0] += 1.7e9, shifted[i][7] -= 5e5;
    covey_matrix matrix = by_rows;
    matrix.values = shifted;
    trial *t = new_trial(targets);
    t->data[0].matrix = &matrix;
    t->options.method = COVEY_LINEAR_LBFGS;
    t->options.passes = 100;
    assert_int_equal(covey_run_threads(RANKS, train, t), COVEY_OK);
    assert_int_equal(covey_linear_scores(t->models[0], &matrix, scores), COVEY_OK);
    for (int i = 0; i < ROWS; i++) assert_true(fabs(scores[i] - targets[i]) < 1e-3);
    matrix.rows = 1;
    assert_int_equal(covey_linear_scores(t->models[0], &matrix, scores), COVEY_OK);
    assert_true(fabs(scores[0] - targets[0]) < 1e-3);
    free_trial(t);
}

static void names_that_are_refused_leave_the_earlier_ones(void **state) {
    (void)state;
    trial *t = new_trial(classes);
    assert_int_equal(covey_linear_create(&t->spec, &t->models[0]), COVEY_OK);
    covey_linear *model = t->models[0];
    assert_null(covey_linear_class_name(model, 0));
    assert_int_equal(covey_linear_name_classes(model, (const char *[]){"b", "a c", "ab"}),
                     COVEY_OK);
    assert_int_equal(covey_linear_name_classes(model, (const char *[]){"x", "y", "x"}),
                     COVEY_ERR_ARGUMENT);
    assert_string_equal(covey_linear_class_name(model, 1), "a c");
    assert_null(covey_linear_class_name(model, CLASSES));
    free_trial(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lbfgs_recovers_exact_coefficients),
        cmocka_unit_test(every_layout_and_text_give_one_model),
        cmocka_unit_test(ranks_hold_one_model_after_averaging),
        cmocka_unit_test(scores_keep_what_varies_beside_an_offset),
        cmocka_unit_test(names_that_are_refused_leave_the_earlier_ones),
        cmocka_unit_test(a_model_loads_whole_or_not_at_all)};
    return cmocka_run_group_tests(tests, make_data, NULL);
}
