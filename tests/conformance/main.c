/* conformance BACK_END RANKS [PATTERN]: runs the cases whose names match.
 *
 * BACK_END is threads, processes, openmpi or mpich. With an MPI, RANKS may lay the ranks out on
 * pretend hosts, as COVEY_HOSTS does: 2+2, 3+1 or 4x1. */
#include "conformance/harness.h"
#include "processes/relaunch.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_CASES = 256 };
static const test_case *cases[MOST_CASES];
static size_t case_count;
static int rank_count;
static atomic_int broken_expectations;

covey_status expectation_failed(const char *file, int line, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (atomic_fetch_add(&broken_expectations, 1) < 4)
        fprintf(stderr, "%s:%d: %s\n", file, line, message);
    return covey_set_error(COVEY_ERR_DATA, "an expectation failed");
}

void register_case(const test_case *added) {
    if (case_count == MOST_CASES) abort();
    cases[case_count++] = added;
}

typedef struct attempt {
    const test_case *chosen;
    atomic_bool began;
} attempt;

static covey_status begin_case(covey_group *group, void *context) {
    attempt *self = context;
    atomic_store(&self->began, true);
    /* A rank with a deadline lends the network no memory, so odd ranks take that way. */
    if (!self->chosen->fails && covey_rank(group) % 2) COVEY_TRY(covey_set_deadline(group, 3600));
    return self->chosen->run(group, NULL);
}

static bool passes(const test_case *chosen) {
    atomic_store(&broken_expectations, 0);
    attempt self = {chosen, false};
    covey_status status = covey_run(rank_count, begin_case, &self);
    return atomic_load(&self.began) && atomic_load(&broken_expectations) == 0 &&
           (status == COVEY_OK || chosen->fails);
}

static bool applies(const test_case *chosen) {
    return rank_count >= chosen->fewest_ranks && rank_count <= chosen->most_ranks;
}

static void report_case(void **state) {
    const test_case *chosen = *state;
    if (!applies(chosen)) skip();
    if (!passes(chosen)) fail_msg("%s", covey_error());
}

/* Of several processes, the first writes the report; the others speak only of what fails. */
static int run_cases(const char *pattern, int process) {
    static struct CMUnitTest tests[MOST_CASES];
    size_t test_count = 0;
    int failed = 0;
    for (size_t i = 0; i < case_count; i++) {
        const test_case *each = cases[i];
        if (fnmatch(pattern, each->name, 0) != 0) continue;
        tests[test_count++] = (struct CMUnitTest){
            .name = each->name, .test_func = report_case, .initial_state = (void *)each};
        if (process == 0 || !applies(each) || passes(each)) continue;
        fprintf(stderr, "%s failed on rank %d: %s\n", each->name, process, covey_error());
        failed++;
    }
    if (process == 0)
        failed = _cmocka_run_group_tests("conformance", tests, test_count, NULL, NULL);
    return failed != 0 || test_count == 0;
}

int main(int argc, char **argv) {
    rank_count = argc > 2 ? layout_ranks(argv[2]) : 0;
    if (rank_count < 1) {
        fputs("usage: conformance threads|processes|openmpi|mpich RANKS [PATTERN]\n", stderr);
        return 2;
    }
    covey_launch launch = covey_launch_info();
    if (!launch.launcher && strcmp(argv[1], "threads") != 0)
        return relaunch(argv[1], argv[2], argv);
    return run_cases(argc > 3 ? argv[3] : "*", launch.rank);
}
