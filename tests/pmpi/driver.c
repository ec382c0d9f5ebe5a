/* driver [PATTERN]: runs MPI programs under the drop-in, and checks how they end and what its
 * profile says. The launcher gets the preload too, as it does when a user exports LD_PRELOAD. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <cmocka.h>

#define PROFILED "COVEY_PROFILE=1 "
#define PRELOADED PROFILED "LD_PRELOAD='" DROP_IN "' "
#define AT_ONCE "COVEY_SERVE_AFTER=0 "
#define HOSTS(layout) "COVEY_FABRIC='" FABRIC "' COVEY_SERVE_HOSTS=2 COVEY_HOSTS=" layout " "
#define ON(ranks, program) "timeout 100 " MPIEXEC " -n " #ranks " '" program "' "

static char output[1 << 16];

static int run(const char *command) {
    char merged[4096];
    snprintf(merged, sizeof merged, "%s 2>&1", command);
    FILE *pipe = popen(merged, "r");
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void succeeds(const char *command) {
    if (run(command) != 0) fail_msg("%s failed:\n%s", command, output);
}

static const char *says(const char *text) {
    const char *found = strstr(output, text);
    if (!found) fail_msg("no '%s' in:\n%s", text, output);
    return found + strlen(text);
}

static void served_all(void) {
    assert_true(strtol(says("covey served "), NULL, 10) > 0);
    says(" calls and passed on 0\n");
}

#define CASE(name) static void name(void **state __attribute__((unused)))

CASE(results_are_right_on_two_ranks) {
    succeeds(PRELOADED ON(2, PROGRAM) "moves reductions progress memory");
    served_all();
}

CASE(messages_move_and_forks_are_private) {
    succeeds("LD_PRELOAD='" DROP_IN "' " ON(2, PROGRAM) "progress_without_waiting forked_memory");
}

CASE(results_are_right_on_five_ranks) {
    succeeds(PRELOADED ON(5, PROGRAM) "moves reductions");
    served_all();
}

CASE(results_are_right_without_the_profile) {
    succeeds("LD_PRELOAD='" DROP_IN "' " ON(2, PROGRAM) "moves reductions brief_communicators");
    assert_null(strstr(output, "covey"));
}

CASE(thousands_of_communicators_come_and_go) {
    succeeds(PRELOADED AT_ONCE ON(2, PROGRAM) "many_communicators");
    /* The world and 255 others have a group. The other 45 pass on two calls per rank. */
    says("covey served 5020 calls and passed on 180\n");
}

CASE(other_communicators_and_callbacks_work) {
    succeeds(PRELOADED AT_ONCE ON(3, PROGRAM) "other_communicators callbacks");
    says("callback at free");
    says("callback at finalize");
}

CASE(threads_use_their_own_communicators) {
    succeeds(PRELOADED AT_ONCE ON(2, PROGRAM) "threads");
    served_all();
}

CASE(results_are_right_across_hosts) {
    succeeds(PRELOADED HOSTS("0,1,0") ON(3, PROGRAM) "moves reductions");
    served_all();
    assert_null(strstr(output, "point-to-point  ")); /* the program makes none, but covey does */
}

#define CHOOSING "COVEY_SERVE_HOSTS=1 "

CASE(ranks_agree_on_what_to_pass_on_across_hosts) {
    succeeds(PRELOADED AT_ONCE HOSTS("1+1") CHOOSING ON(2, PROGRAM) "small_and_large");
    says("covey served 4 calls and passed on 4\n");
    if (!strstr(MPIEXEC, "mpich")) return; /* Open MPI 4.1's own moves fail on these datatypes */
    /* Ranks pass different types, and any that disagreed on a call's size would hang. */
    succeeds(PRELOADED HOSTS("1+1") CHOOSING ON(2, PROGRAM) "moves");
    assert_true(strtol(says("covey served "), NULL, 10) > 0);
    assert_true(strtol(says("calls and passed on "), NULL, 10) > 0);
}

CASE(messages_move_across_hosts) {
    succeeds(PRELOADED HOSTS("1+1") ON(2, PROGRAM) "progress progress_without_waiting");
    served_all();
}

CASE(communicators_come_and_go_across_hosts) {
    succeeds(PRELOADED AT_ONCE HOSTS("2+1") ON(3, PROGRAM) "other_communicators callbacks");
    says("callback at finalize");
    succeeds(PRELOADED AT_ONCE HOSTS("1+1") ON(2, PROGRAM) "crowd_of_communicators");
    /* The world and 31 others have a group at a time. The other 9 pass on two calls per rank. */
    says("covey served 144 calls and passed on 36\n");
}

CASE(threads_work_across_hosts) {
    succeeds(PRELOADED AT_ONCE HOSTS("1+1") ON(2, PROGRAM) "threads");
    served_all();
}

CASE(mpi_serves_between_hosts_if_told_to_or_without_a_transport) {
    succeeds(PRELOADED AT_ONCE HOSTS("2+2") "COVEY_SERVE_HOSTS=0 " ON(4, PROGRAM) "hosts");
    says("covey served 20 calls and passed on 12\n");
    succeeds(PRELOADED AT_ONCE HOSTS("2+2") "COVEY_FABRIC=missing.so " ON(4, PROGRAM) "hosts");
    says("MPI will serve the calls between hosts: cannot load MPI");
    says("covey served 20 calls and passed on 12\n");
}

CASE(mismatches_across_hosts_are_reported) {
    succeeds(PRELOADED HOSTS("1+1") ON(2, PROGRAM) "mismatch");
    says("allreduce(count 2, i32, sum)");
    assert_int_not_equal(run(PRELOADED HOSTS("1+1") ON(2, PROGRAM) "two_roots"), 0);
    says("covey: mismatch in call 1");
}

CASE(mpi_serves_all_if_covey_cannot_start) {
    succeeds(PRELOADED ON(2, PROGRAM "-starved") "counted");
    says("MPI will serve all calls on this host");
    says("covey served 0 calls and passed on 14\n");
}

CASE(mpi_serves_a_communicator_that_one_rank_cannot_set_up) {
    succeeds(PRELOADED AT_ONCE ON(2, PROGRAM) "no_room");
    says("covey served 2 calls and passed on 6\n");
}

CASE(errors_reach_the_handler) {
    succeeds(PRELOADED ON(2, PROGRAM) "bad_arguments mismatch");
    says("allreduce(count 1, i32, sum)");
    says("allreduce(count 2, i32, sum)");
}

CASE(a_mismatch_ends_the_job_by_default) {
    assert_int_not_equal(run(PRELOADED ON(2, PROGRAM) "fatal_mismatch"), 0);
    says("covey: mismatch in call 1");
}

CASE(a_mismatch_that_no_call_saw_is_reported) {
    assert_int_not_equal(run(PRELOADED ON(2, PROGRAM) "two_roots"), 0);
    says("covey: mismatch in call 1");
}

CASE(the_profile_counts_a_program_linked_ahead) {
    succeeds(PROFILED ON(2, PROGRAM "-linked") "counted");
    char *next;
    assert_int_equal(strtol(says("MPI_Allreduce"), &next, 10), 10);
    assert_int_equal(strtol(next, &next, 10), 40);
    says("covey served 12 calls and passed on 2\n");
    assert_int_equal(strtol(says("MPI_Barrier"), &next, 10), 2);
    assert_int_equal(strtol(next, &next, 10), 0);
    double seconds = strtod(next, &next), waiting = strtod(next, &next);
    assert_true(waiting > 0 && waiting <= seconds * 1.01);
}

CASE(the_profile_times_messages) {
    succeeds(PRELOADED HOSTS("1+1") ON(2, PROGRAM) "late_message");
    char *next;
    assert_int_equal(strtol(says("send, start"), NULL, 10), 1);
    assert_int_equal(strtol(says("wait, test"), &next, 10), 1);
    double waited = strtod(next, NULL), wall = strtod(says("wall time"), NULL);
    assert_true(waited > 0 && wall >= 0.05 && waited < wall);
    assert_float_equal(strtod(says("passed on, "), NULL), 100 * waited / wall, 25);
}

CASE(a_program_may_dlopen_mpi) {
    succeeds(PRELOADED HOSTS("1+1") ON(2, LOADER) "'" MODULE "' counted");
    says("covey served 12 calls and passed on 2\n");
    succeeds(PRELOADED ON(2, LOADER) "'" MODULE "' counted");
    says("covey served 12 calls and passed on 2\n");
}

CASE(a_program_without_mpi_loads_none) {
    succeeds(PRELOADED "cat /proc/self/maps");
    says("libcovey-pmpi");
    assert_null(strstr(output, "/libmpi"));
}

CASE(the_wrong_abi_is_named) {
    if (!*OTHER_DROP_IN) skip();
    assert_int_equal(run("LD_PRELOAD='" OTHER_DROP_IN "' '" PROGRAM "'"), 1);
    says("libcovey-pmpi.so is built for");
    says("Open MPI");
    says("MPICH");
}

CASE(fortran_is_served) {
    if (!*FORTRAN_PROGRAM) skip();
    succeeds(PRELOADED AT_ONCE ON(2, FORTRAN_PROGRAM));
    says("covey served 34 calls and passed on 0\n");
}

CASE(huge_types_are_packed) {
    succeeds(PRELOADED ON(2, PROGRAM) "huge");
    served_all();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_right_on_two_ranks),
        cmocka_unit_test(messages_move_and_forks_are_private),
        cmocka_unit_test(results_are_right_on_five_ranks),
        cmocka_unit_test(results_are_right_without_the_profile),
        cmocka_unit_test(thousands_of_communicators_come_and_go),
        cmocka_unit_test(other_communicators_and_callbacks_work),
        cmocka_unit_test(threads_use_their_own_communicators),
        cmocka_unit_test(results_are_right_across_hosts),
        cmocka_unit_test(ranks_agree_on_what_to_pass_on_across_hosts),
        cmocka_unit_test(messages_move_across_hosts),
        cmocka_unit_test(communicators_come_and_go_across_hosts),
        cmocka_unit_test(threads_work_across_hosts),
        cmocka_unit_test(mpi_serves_between_hosts_if_told_to_or_without_a_transport),
        cmocka_unit_test(mismatches_across_hosts_are_reported),
        cmocka_unit_test(the_profile_times_messages),
        cmocka_unit_test(mpi_serves_all_if_covey_cannot_start),
        cmocka_unit_test(mpi_serves_a_communicator_that_one_rank_cannot_set_up),
        cmocka_unit_test(errors_reach_the_handler),
        cmocka_unit_test(a_mismatch_ends_the_job_by_default),
        cmocka_unit_test(a_mismatch_that_no_call_saw_is_reported),
        cmocka_unit_test(the_profile_counts_a_program_linked_ahead),
        cmocka_unit_test(a_program_may_dlopen_mpi),
        cmocka_unit_test(a_program_without_mpi_loads_none),
        cmocka_unit_test(the_wrong_abi_is_named),
        cmocka_unit_test(fortran_is_served),
        cmocka_unit_test(huge_types_are_packed)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("huge_*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
