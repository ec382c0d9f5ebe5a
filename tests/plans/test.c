/* Every algorithm passes the checker on many layouts, and the checker finds faults planted in
 * plans.
 */
#include "plans/layout.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void check_problem(const problem *given, const char *layout) {
    rank_task first = problem_task(given, 0);
    bool served = algorithm_choose(&first.task, given->forced) == algorithm_numbered(given->forced);
    rank_task_destroy(&first);
    if (!served) return;
    job whole;
    job_counts counts;
    covey_status status = job_plan(&whole, given);
    if (status == COVEY_OK) status = job_check(&whole, &counts);
    job_destroy(&whole);
    if (status != COVEY_OK)
        fail_msg(
            "%s of %zu by '%s' on %s (root %d, placing %d, widens %d, commutes %d, subset %d): "
            "%s",
            operation_name(given->kind), given->count, algorithm_numbered(given->forced)->name,
            layout, given->root, given->placing, given->widens, given->commutes, given->subset,
            covey_error());
}

/* The largest makes a few windows. */
static size_t count_for(operation kind, int ranks, unsigned which) {
    size_t largest = WINDOW_BYTES / (kind == OPERATION_REDUCE_SCATTER ? (size_t)ranks : 1) + 12;
    const size_t counts[] = {0, 1, 9, 3 * SMALLEST_SLICE / 2 + 5, largest};
    return kind == OPERATION_BARRIER ? 0 : counts[which];
}

/* Each variant's bits choose the placing, the operator and the owners. */
static void check_layout(const char *layout, unsigned first_variant, unsigned variant_step) {
    topology ranks = {0};
    assert_int_equal(layout_topology(layout, &ranks), COVEY_OK);
    for (int forced = 1; algorithm_numbered(forced); forced++)
        for (operation kind = 0; kind < OPERATIONS; kind++) {
            if (!((algorithm_numbered(forced)->calls & CHECKED_CALLS) >> kind & 1)) continue;
            for (unsigned variant = first_variant; variant < 24 * 5; variant += variant_step)
                check_problem(&(problem){kind, &ranks, forced, (int)variant % ranks.size,
                                         count_for(kind, ranks.size, variant % 5), variant % 3,
                                         variant / 15 & 1, !(variant / 15 & 2), variant / 15 & 4,
                                         (1 << variant % 4) / 2},
                              layout);
        }
    topology_destroy(&ranks);
}

static void plans_keep_their_promises(void **state) {
    (void)state;
    static const char *const layouts[] = {"1",   "2",   "3",     "5",         "9",   "1+1",
                                          "3+1", "2+2", "1+4+2", "0,1,0,2,1", "3x3", "0,1,0,1"};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) check_layout(layouts[i], 0, 1);
    check_layout("67+1+9", 0, 11);
    check_layout("17+18+17+19+17+17+17", 1, 41);
    check_layout("79x1", 2, 41);
    for (unsigned hosts = 3; hosts <= 37; hosts++) {
        char layout[16];
        snprintf(layout, sizeof layout, "%ux%u", hosts, 1 + (hosts % 4 == 1));
        check_layout(layout, hosts % 13, 13);
    }
}

/* Plans an allreduce in place, lets `spoil` change rank 1's steps, and expects those words. */
static void expect_fault(const char *layout, const char *name, void (*spoil)(job *, job_step *),
                         const char *words) {
    topology ranks = {0};
    algorithm_choices choices;
    assert_int_equal(layout_topology(layout, &ranks), COVEY_OK);
    assert_int_equal(algorithm_read_choices(name, &choices), COVEY_OK);
    problem given = {
        OPERATION_ALLREDUCE, &ranks, choices.forced[OPERATION_ALLREDUCE], 0, 8, IN_PLACE,
        .commutes = true};
    job whole;
    job_counts counts;
    assert_int_equal(job_plan(&whole, &given), COVEY_OK);
    job_step *first = whole.steps;
    while (first->rank != 1) first++;
    spoil(&whole, first);
    assert_int_equal(job_check(&whole, &counts), COVEY_ERR_DATA);
    if (!strstr(covey_error(), words)) fail_msg("no '%s' in: %s", words, covey_error());
    job_destroy(&whole);
    topology_destroy(&ranks);
}

/* Flat plans are a send and a fold. */
static void drop_the_send(job *whole, job_step *send) {
    (void)whole;
    send->step.sinks = 0;
}

static void drop_a_source(job *whole, job_step *send) {
    (void)whole;
    send[1].step.sources--;
}

static void shorten_the_send(job *whole, job_step *send) {
    (void)whole;
    send->step.count--;
}

static void swap_sources(job *whole, job_step *send) {
    port *sources = &whole->ports[send[1].step.first_port], first = sources[0];
    sources[0] = sources[1];
    sources[1] = first;
}

static void let_the_fold_overtake(job *whole, job_step *send) {
    (void)whole;
    send[1].step.trails = 0;
}

/* That works while the message fits its pipe. */
static void fold_only_after_sending(job *whole, job_step *send) {
    send[1].step.needs_end = whole->steps[1].step.needs_end = 1;
}

static void lend_in_place(job *whole, job_step *send) {
    (void)whole;
    send->step.lending = LEND_READABLE;
}

static void planted_faults_are_found(void **state) {
    (void)state;
    expect_fault("3", "flat", drop_the_send, "never sent");
    expect_fault("3", "flat", drop_a_source, "never received");
    expect_fault("3", "flat", shorten_the_send, "rank 1 sends 7 x 4 bytes");
    expect_fault("3", "flat", swap_sources, "not the promised fold");
    expect_fault("3", "flat", let_the_fold_overtake, "do not belong together");
    expect_fault("3", "flat", lend_in_place, "overwrites what it has lent");
    expect_fault("2", "flat", fold_only_after_sending, "deadlock");
}

static void steps_out_of_bounds_are_refused(void **state) {
    (void)state;
    plan_bounds bounds = {.ranks = 2, .in_bytes = 32, .out_bytes = 16, .most_work_bytes = 8};
    const struct {
        port from, to;
        int trails;
        bool sound;
    } cases[] = {{port_at(AREA_IN, 24), port_at(AREA_OUT, 8), 0, true},
                 {port_of(LANE_COLLECTIVE, 1), port_at(AREA_WORK, 0), 0, true},
                 {port_at(AREA_IN, 25), port_at(AREA_OUT, 8), 0, false},
                 {port_at(AREA_IN, SIZE_MAX), port_at(AREA_OUT, 8), 0, false},
                 {port_at(AREA_IN, 0), port_at(AREA_OUT, 9), 0, false},
                 {port_at(AREA_IN, 0), port_at(AREA_WORK, 1), 0, false},
                 {port_at(AREA_IN, 0), port_of(LANE_COLLECTIVE, 2), 0, false},
                 {port_at(AREA_IN, 0), port_at(AREA_OUT, 0), 1, false}};
    call_plan made = {0};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        plan_clear(&made);
        step copy = step_of(2, 4);
        copy.trails = cases[i].trails;
        plan_copy(&made, cases[i].from, cases[i].to, copy);
        assert_int_equal(plan_check(&made, bounds) == COVEY_OK, cases[i].sound);
    }
    plan_destroy(&made);
}

/* A window has whole elements, so those that nearly fill it, or exceed it, need the most memory. */
static void large_elements_fit_the_working_memory(void **state) {
    (void)state;
    topology ranks = {0};
    assert_int_equal(layout_topology("11x9", &ranks), COVEY_OK);
    call_plan made = {0};
    for (size_t size = WINDOW_BYTES / 8 + 1; size < (size_t)2 * WINDOW_BYTES;
         size += WINDOW_BYTES / 8)
        for (operation kind = 0; kind < OPERATIONS; kind++) {
            unsigned reductions =
                CALLS(ALLREDUCE) | CALLS(REDUCE) | CALLS(REDUCE_SCATTER) | CALLS(SCAN);
            for (int rank = 0; reductions >> kind & 1 && rank < ranks.size; rank++) {
                rank_task own =
                    problem_task(&(problem){kind, &ranks, .count = 64, .commutes = true}, rank);
                own.task.element_size = own.task.wide_size = size;
                assert_true(blocks_measure(&own.task.in, size));
                assert_true(blocks_measure(&own.task.out, size));
                for (int forced = 1; algorithm_numbered(forced); forced++) {
                    const algorithm *chosen = algorithm_choose(&own.task, forced);
                    if (chosen == algorithm_numbered(forced) &&
                        algorithm_plan(chosen, &own.task, &made) != COVEY_OK)
                        fail_msg("%s of elements of %zu bytes by '%s': %s", operation_name(kind),
                                 size, chosen->name, covey_error());
                }
                rank_task_destroy(&own);
            }
        }
    plan_destroy(&made);
    topology_destroy(&ranks);
}

static void loads_are_counted(void **state) {
    (void)state;
    topology ranks = {0};
    assert_int_equal(layout_topology("7x2", &ranks), COVEY_OK);
    problem given = {OPERATION_GATHER, &ranks, .count = 1000, .commutes = true};
    job whole;
    job_counts counts;
    assert_int_equal(job_plan(&whole, &given), COVEY_OK);
    assert_int_equal(job_check(&whole, &counts), COVEY_OK);
    assert_int_equal(counts.rank_received.bytes, 13 * 4000);
    assert_int_equal(counts.link.bytes, 12 * 4000);
    assert_int_equal(counts.rank_sent.messages, 1);
    assert_int_equal(counts.rounds, 1);
    job_destroy(&whole);
    topology_destroy(&ranks);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(plans_keep_their_promises),
                                       cmocka_unit_test(planted_faults_are_found),
                                       cmocka_unit_test(steps_out_of_bounds_are_refused),
                                       cmocka_unit_test(large_elements_fit_the_working_memory),
                                       cmocka_unit_test(loads_are_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
