/* A host's sum of memory needs: who is in it, and until when. */
#include <covey/covey.h>
#include <covey/embed.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static bool sums_to(size_t own, size_t bytes, size_t processes) {
    const covey_memory_sum sum = covey_memory_sum_set(own);
    return sum.bytes == bytes && sum.processes == processes;
}

static bool joins(const char *job, int rank, size_t need, covey_group **group) {
    return sums_to(need, need, 1) && covey_group_join(job, rank, 2, 60, group) == COVEY_OK &&
           covey_memory_sum_join(*group) == COVEY_OK && covey_barrier(*group) == COVEY_OK;
}

static void assert_succeeds(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_peer_counts_until_the_group_is_freed(void **state) {
    (void)state;
    char job[32];
    covey_group *group = NULL;
    snprintf(job, sizeof job, "sum-%d", (int)getpid());
    const pid_t peer = fork();
    if (!peer) /* it ends as Python's workers do, with no word to the others */
        _exit(!(joins(job, 1, 500, &group) && covey_barrier(group) == COVEY_OK));
    assert_true(joins(job, 0, 30, &group));
    assert_true(sums_to(40, 540, 2));

    const pid_t child = fork();
    if (!child) _exit(!sums_to(7000, 7000, 1));
    assert_succeeds(child);
    assert_true(sums_to(20, 520, 2));

    covey_barrier(group); /* which may find that the peer has gone */
    assert_succeeds(peer);
    covey_group_free(group);
    assert_true(sums_to(20, 20, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_peer_counts_until_the_group_is_freed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
