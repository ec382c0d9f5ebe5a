/* conformance BACK_END RANKS [PATTERN]: runs the cases whose names match. */
#include "conformance/harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_CASES = 256 };
static struct CMUnitTest tests[MOST_CASES];
static size_t test_count;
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

static void run_case(void **state) {
    const test_case *chosen = *state;
    if (rank_count < chosen->fewest_ranks) skip();
    atomic_store(&broken_expectations, 0);
    covey_status status = covey_run(rank_count, chosen->run, NULL);
    assert_int_equal(atomic_load(&broken_expectations), 0);
    if (status != COVEY_OK && !chosen->fails) fail_msg("%s", covey_error());
}

void register_case(const test_case *added) {
    if (test_count == MOST_CASES) abort();
    tests[test_count++] = (struct CMUnitTest){
        .name = added->name, .test_func = run_case, .initial_state = (void *)added};
}

int main(int argc, char **argv) {
    rank_count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (rank_count < 1 || strcmp(argv[1], "threads") != 0) {
        fputs("usage: conformance threads RANKS [PATTERN]\n", stderr);
        return 2;
    }
    if (argc > 3) cmocka_set_test_filter(argv[3]);
    return _cmocka_run_group_tests("conformance", tests, test_count, NULL, NULL) != 0;
}
