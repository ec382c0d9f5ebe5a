/* The C API: every layout, grid and precision must give one answer, and report its true error. */
#include "problem.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define assert_below(value, limit)                                                                 \
    do {                                                                                           \
        double found = (value);                                                                    \
        if (!(found <= (limit))) fail_msg("%s is %g, above %g", #value, found, (double)(limit));   \
    } while (0)

static void run(trial *t) {
    if (trial_run(t) != COVEY_OK) fail_msg("%s", covey_error());
}

static double reported(const trial *t) { return t->result.runs[t->result.best].relative_error; }

static trial short_trial(const covey_matrix *matrix, int k, int iterations) {
    trial t = {.matrix = matrix,
               .input.double_precision = true,
               .options = covey_nmf_defaults(k),
               .ranks = 1};
    t.options.start = COVEY_NMF_START_RANDOM;
    t.options.max_iterations = iterations;
    t.options.tolerance = 0;
    return t;
}

static void expect_same_everywhere(const problem *p, trial base, size_t turn) {
    static const int grids[][2] = {{1, 1}, {3, 1}, {1, 2}, {2, 3}};
    const covey_matrix *matrices[] = {
        &p->layouts[COVEY_DENSE_ROWS], &p->layouts[COVEY_DENSE_COLUMNS], &p->packed_floats,
        &p->layouts[COVEY_SPARSE_ROWS], &p->layouts[COVEY_SPARSE_COLUMNS]};
    for (size_t i = 0; i < 5; i++) {
        /* The default solver alone suits its number of sweeps to how the matrix is stored. */
        if (i == 0 || (i == 3 && base.options.solver == COVEY_NMF_HALS)) {
            covey_nmf_result_free(&base.result);
            base.matrix = matrices[i];
            run(&base);
            assert_below(fabs(reported(&base) - direct_error(p, &base.result)), 1e-7);
        }
        const int *grid = grids[(i + turn) % 4];
        trial other = base;
        other.matrix = matrices[i];
        other.ranks = grid[0] * grid[1];
        other.input = (covey_nmf_input_options){.double_precision = i != 2 && (i + turn) % 3,
                                                .grid_rows = grid[0],
                                                .grid_columns = grid[1]};
        run(&other);
        assert_below(factor_difference(&other.result, &base.result),
                     other.input.double_precision ? 1e-7 : 2e-2);
        assert_below(fabs(reported(&other) - reported(&base)), 1e-5);
        assert_below(fabs(reported(&other) - direct_error(p, &other.result)), 1e-6);
        covey_nmf_result_free(&other.result);
    }
    covey_nmf_result_free(&base.result);
}

static void every_solver_on_every_layout_and_grid(void **state) {
    (void)state;
    const size_t shapes[][3] = {{150, 37, 5}, {41, 263, 17}, {330, 300, 3}};
    for (size_t i = 0; i < 3; i++) {
        problem p = problem_make(shapes[i][0], shapes[i][1], 0.4, false, (unsigned)i);
        for (int solver = 0; covey_nmf_solver_name(solver); solver++) {
            trial t = short_trial(&p.layouts[0], (int)shapes[i][2], 4);
            t.options.solver = (covey_nmf_solver)solver;
            t.options.w_penalty = (covey_nmf_penalty){1e-3 * (double)i, 1e-3, 0};
            t.options.h_penalty.squared_l1 = 0.1;
            expect_same_everywhere(&p, t, i + (size_t)solver);
        }
        problem_free(&p);
    }
}

/* Each width takes its own mix of register blocks. */
static void many_widths(void **state) {
    (void)state;
    const int ks[] = {1, 2, 7, 9, 16, 23, 33, 48, 70, 100, 131};
    problem p = problem_make(270, 140, 0.5, false, 7);
    for (size_t i = 0; i < sizeof ks / sizeof *ks; i++)
        expect_same_everywhere(&p, short_trial(&p.layouts[0], ks[i], 2), i);
    problem_free(&p);
}

static void long_rows_and_many_strips(void **state) {
    (void)state;
    problem p = problem_make(1300, 1100, 0.05, false, 8);
    expect_same_everywhere(&p, short_trial(&p.layouts[0], 2, 2), 0);
    problem_free(&p);
}

static void more_ranks_than_rows(void **state) {
    (void)state;
    const size_t shapes[][2] = {{1, 1}, {2, 1}, {1, 5}, {2, 2}};
    for (size_t i = 0; i < 4; i++) {
        problem p = problem_make(shapes[i][0], shapes[i][1], 1, false, 3);
        for (size_t turn = 0; turn < 4; turn++)
            expect_same_everywhere(&p, short_trial(&p.layouts[0], 1, 3), turn);
        problem_free(&p);
    }
}

static void starts_and_symmetry_on_every_grid(void **state) {
    (void)state;
    problem p = problem_make(90, 90, 0.3, true, 4);
    for (int start = COVEY_NMF_START_RANDOM; covey_nmf_start_name(start); start++)
        for (int symmetric = 0; symmetric < 2; symmetric++) {
            trial t = short_trial(&p.layouts[0], 4, 5);
            t.options.start = (covey_nmf_start)start;
            t.options.symmetric = symmetric;
            expect_same_everywhere(&p, t, (size_t)start);
        }
    problem_free(&p);
}

static void transform_on_every_grid(void **state) {
    (void)state;
    for (size_t wide = 0; wide < 2; wide++) {
        problem p = problem_make(wide ? 30 : 140, 70, 0.6, false, 5),
                h = problem_make(6, 70, 0.5, false, 6);
        trial t = short_trial(&p.layouts[0], 6, 5);
        t.transform = true;
        t.options.start_h = &h.layouts[COVEY_DENSE_COLUMNS];
        expect_same_everywhere(&p, t, wide);
        problem_free(&p);
        problem_free(&h);
    }
}

static void a_transform_gives_the_fits_w_on_another_grid(void **state) {
    (void)state;
    for (int solver = 0; covey_nmf_solver_name(solver); solver++) {
        problem p = problem_make(solver % 2 ? 30 : 140, 70, 0.6, false, 7);
        trial fit = short_trial(&p.layouts[solver % 4], 6, 8);
        fit.options.solver = (covey_nmf_solver)solver;
        fit.options.w_penalty.l1 = fit.options.h_penalty.l2 = 0.002;
        fit.options.refit = COVEY_YES;
        trial again = fit;
        run(&fit);
        again.ranks = 6;
        again.input.grid_rows = 2;
        again.input.grid_columns = 3;
        again.transform = true;
        again.options.start_h = &fit.result.h;
        run(&again);
        assert_below(factor_difference(&fit.result, &again.result), 1e-4);
        assert_below(fabs(reported(&fit) - direct_error(&p, &fit.result)), 1e-7);
        covey_nmf_result_free(&fit.result);
        covey_nmf_result_free(&again.result);
        problem_free(&p);
    }
}

typedef struct watcher {
    int stop_at;
    double best, last;
    volatile sig_atomic_t interrupt;
} watcher;

static void watch(const covey_nmf_progress *progress, void *context) {
    watcher *w = context;
    w->best = fmin(w->best, progress->relative_error);
    w->last = progress->relative_error;
    if (progress->iteration == w->stop_at) w->interrupt = 1;
}

static void an_interrupt_keeps_the_best_so_far(void **state) {
    (void)state;
    problem p = problem_make(60, 40, 0.5, false, 9);
    int stops_after_a_rise = 0;
    for (int stop_at = 1; stop_at < 80; stop_at++) {
        watcher w = {.stop_at = stop_at, .best = INFINITY};
        trial t = short_trial(&p.layouts[0], 12, 1000);
        t.options.restarts = 3;
        t.options.progress = watch;
        t.options.context = &w;
        t.options.interrupt = &w.interrupt;
        run(&t);
        assert_int_equal(t.result.run_count, 1);
        assert_int_equal(t.result.runs[0].stop, COVEY_NMF_STOP_INTERRUPTED);
        assert_int_equal(t.result.runs[0].iterations, stop_at + 1);
        assert_below(direct_error(&p, &t.result), w.best * (1 + 1e-6));
        stops_after_a_rise += w.last > w.best * (1 + 1e-6);
        covey_nmf_result_free(&t.result);
    }
    assert_true(stops_after_a_rise > 0);
    problem_free(&p);
}

static void expect_refusal(trial t, covey_status status, const char *words) {
    assert_int_equal(trial_run(&t), status);
    if (!strstr(covey_error(), words)) fail_msg("\"%s\" lacks \"%s\"", covey_error(), words);
}

static void bad_calls_are_refused(void **state) {
    (void)state;
    problem p = problem_make(20, 10, 1, false, 1);
    trial good = short_trial(&p.layouts[COVEY_SPARSE_ROWS], 2, 2), t = good;
    good.ranks = 3;
    t.options.k = 0;
    expect_refusal(t, COVEY_ERR_ARGUMENT, "k must be an integer from 1 to 2048, not 0");
    t = good;
    t.options.start = COVEY_NMF_START_NNDSVD;
    t.options.k = 11;
    expect_refusal(t, COVEY_ERR_DATA, "give start = COVEY_NMF_START_RANDOM");
    t = good;
    t.options.h_penalty.l2 = NAN;
    expect_refusal(t, COVEY_ERR_ARGUMENT, "h_penalty.l2 must be a number of at least 0, not nan");
    t = good;
    t.input.grid_rows = t.input.grid_columns = 2;
    expect_refusal(t, COVEY_ERR_ARGUMENT, "2 by 2 grid");
    t = good;
    t.transform = true;
    expect_refusal(t, COVEY_ERR_ARGUMENT, "needs H");
    t.options.start_h = &p.packed_floats;
    expect_refusal(t, COVEY_ERR_DATA, "is 20 by 10, and must be 2 by 10");
    ((float *)good.matrix->values)[187] = -2;
    expect_refusal(good, COVEY_ERR_DATA, "row 19, column 8");
    ((int32_t *)good.matrix->indices)[5] = 10;
    expect_refusal(good, COVEY_ERR_DATA, "index 10");
    problem_free(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_solver_on_every_layout_and_grid),
        cmocka_unit_test(many_widths),
        cmocka_unit_test(long_rows_and_many_strips),
        cmocka_unit_test(more_ranks_than_rows),
        cmocka_unit_test(starts_and_symmetry_on_every_grid),
        cmocka_unit_test(transform_on_every_grid),
        cmocka_unit_test(a_transform_gives_the_fits_w_on_another_grid),
        cmocka_unit_test(an_interrupt_keeps_the_best_so_far),
        cmocka_unit_test(bad_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
