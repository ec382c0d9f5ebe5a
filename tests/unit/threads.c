/* What only threads can show: callers' own threads, covey_run's result, and the cost of waiting. */
#include <covey/covey.h>
#include <covey/embed.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { RANKS = 4 };

static void assert_error_has(const char *words) {
    if (!strstr(covey_error(), words)) fail_msg("no '%s' in: %s", words, covey_error());
}

static void *sum_ranks_and_leave(void *group) {
    int64_t sum = covey_rank(group);
    covey_status status = covey_allreduce(group, &sum, &sum, 1, COVEY_I64, COVEY_SUM);
    return covey_group_free(group) == COVEY_OK && status == COVEY_OK ? (void *)(intptr_t)sum : NULL;
}

static void callers_hand_out_ranks_to_their_own_threads(void **state) {
    (void)state;
    covey_group *groups[RANKS];
    pthread_t threads[RANKS];
    assert_int_equal(covey_group_create_threads(RANKS, groups), COVEY_OK);
    for (int i = 0; i < RANKS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, sum_ranks_and_leave, groups[i]), 0);
    for (int i = 0; i < RANKS; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        assert_int_equal((intptr_t)sum, 0 + 1 + 2 + 3);
    }
}

static covey_status count_rank(covey_group *group, void *seen) {
    atomic_fetch_add((atomic_int *)seen, 1);
    return covey_barrier(group);
}

static void zero_ranks_means_one_per_core(void **state) {
    (void)state;
    atomic_int seen = 0;
    assert_int_equal(covey_run(0, count_rank, &seen), COVEY_OK);
    assert_int_equal(seen, covey_usable_cores());
    assert_int_equal(covey_run(-1, count_rank, &seen), COVEY_ERR_ARGUMENT);
    assert_int_equal(covey_run(COVEY_MAX_HOST_RANKS + 1, count_rank, &seen), COVEY_ERR_ARGUMENT);
    assert_error_has("1 to 1024 ranks");
    assert_int_equal(covey_barrier(NULL), COVEY_ERR_ARGUMENT);
}

static covey_status sum_and_split(covey_group *group, void *unused) {
    (void)unused;
    double sum = 1;
    covey_group *half;
    COVEY_TRY(covey_allreduce(group, &sum, &sum, 1, COVEY_F64, COVEY_SUM));
    COVEY_TRY(covey_group_split(group, covey_rank(group) % 2, 0, &half));
    return sum == RANKS ? covey_barrier(half) : COVEY_ERR_DATA;
}

static void *run_ranks(void *status) {
    *(covey_status *)status = covey_run_threads(RANKS, sum_and_split, NULL);
    return NULL;
}

static void a_small_stack_is_enough(void **state) {
    (void)state;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
    if (pthread_attr_setstacksize(&attributes, 40 << 10) != 0) skip(); /* Arm's least is more */
#endif
    pthread_t thread;
    covey_status status = COVEY_ERR_DATA;
    assert_int_equal(pthread_create(&thread, &attributes, run_ranks, &status), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_int_equal(status, COVEY_OK);
}

static covey_status rank_two_fails(covey_group *group, void *silently) {
    if (covey_rank(group) != 2) return covey_barrier(group);
    return silently ? COVEY_ERR_DATA : covey_set_error(COVEY_ERR_DATA, "data.csv:7: empty cell");
}

static void run_reports_the_first_failure(void **state) {
    assert_int_equal(covey_run(RANKS, rank_two_fails, NULL), COVEY_ERR_DATA);
    assert_string_equal(covey_error(), "data.csv:7: empty cell");
    assert_int_equal(covey_run(RANKS, rank_two_fails, state), COVEY_ERR_DATA);
    assert_error_has("rank 2 failed");
}

static covey_status each_is_its_own_root(covey_group *group, void *arg) {
    (void)arg;
    char value = 0;
    return covey_broadcast(group, &value, 1, COVEY_U8, covey_rank(group));
}

static covey_status only_the_root_broadcasts(covey_group *group, void *arg) {
    return covey_rank(group) == 0 ? each_is_its_own_root(group, arg) : COVEY_OK;
}

/* No rank waits in these, so only leaving can find the fault. */
static void a_mismatch_in_the_last_call_is_reported(void **state) {
    (void)state;
    for (int round = 0; round < 50; round++) {
        assert_int_equal(covey_run(2, each_is_its_own_root, NULL), COVEY_ERR_MISMATCH);
        assert_error_has("rank 1 called broadcast(count 1, u8, root 1)");
        assert_int_equal(covey_run(2, only_the_root_broadcasts, NULL), COVEY_ERR_RANK_LOST);
        assert_error_has("rank 1 left without joining rank 0 in call 1, broadcast");
    }
}

static double thread_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static covey_status wait_for_a_sleeper(covey_group *group, void *used) {
    if (covey_rank(group) == 1) usleep(400000);
    double before = thread_seconds();
    COVEY_TRY(covey_barrier(group));
    if (covey_rank(group) == 0) *(double *)used = thread_seconds() - before;
    return COVEY_OK;
}

static void a_slow_rank_is_no_error_and_costs_no_core(void **state) {
    (void)state;
    double used = 1;
    assert_int_equal(covey_run(2, wait_for_a_sleeper, &used), COVEY_OK);
    assert_true(used < 0.04);
}

static covey_status interrupt(void *context) {
    (void)context;
    return covey_set_error(COVEY_ERR_ABORTED, "Ctrl-C");
}

static void the_idle_function_can_end_a_wait(void **state) {
    (void)state;
    covey_group *groups[2];
    assert_int_equal(covey_group_create_threads(2, groups), COVEY_OK);
    assert_int_equal(covey_set_idle(groups[0], interrupt, NULL, 0.01), COVEY_OK);
    assert_int_equal(covey_barrier(groups[0]), COVEY_ERR_ABORTED);
    assert_int_equal(covey_barrier(groups[1]), COVEY_ERR_ABORTED);
    assert_error_has("rank 0 stopped waiting: Ctrl-C");
    for (int i = 0; i < 2; i++) assert_int_equal(covey_group_free(groups[i]), COVEY_ERR_ABORTED);
}

static long peak_kibibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

enum { LARGE_BYTES = 48 << 20 };

static covey_status run_large_calls(covey_group *group, void *buffers) {
    char *own = (char *)buffers + (size_t)covey_rank(group) * LARGE_BYTES;
    COVEY_TRY(covey_allreduce(group, own, own, LARGE_BYTES / 2, COVEY_BF16, COVEY_AVG));
    COVEY_TRY(covey_scan(group, own, own, LARGE_BYTES, COVEY_U8, COVEY_MAX));
    return covey_alltoall(group, own, own, LARGE_BYTES / RANKS, COVEY_U8);
}

static void working_memory_does_not_grow_with_the_message(void **state) {
    (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    skip(); /* their shadow memory does */
#endif
    char *buffers = malloc((size_t)RANKS * LARGE_BYTES);
    assert_non_null(buffers);
    memset(buffers, 1, (size_t)RANKS * LARGE_BYTES);
    long before = peak_kibibytes();
    assert_int_equal(covey_run(RANKS, run_large_calls, buffers), COVEY_OK);
    assert_in_range(peak_kibibytes() - before, 0, RANKS * 4096);
    free(buffers);
}

static long mapped_pages(void) {
    char text[64] = "";
    FILE *sizes = fopen("/proc/self/statm", "re");
    assert_non_null(fgets(text, sizeof text, sizes));
    fclose(sizes);
    return strtol(text, NULL, 10);
}

/* Memory is set aside for a part, as in a split, but the job fails before all ranks enter. */
static void a_group_that_never_formed_leaves_no_memory(void **state) {
    (void)state;
    enum { JOBS = 100, MOST_PAGES_A_JOB = 64 };
    long before = mapped_pages();
    for (int job = 0; job < JOBS; job++) {
        covey_group *groups[2], *part;
        uint64_t ticket;
        assert_int_equal(covey_group_create_threads(2, groups), COVEY_OK);
        assert_int_equal(covey_group_reserve(groups[0], 2, &ticket), COVEY_OK);
        assert_int_equal(covey_group_enter(groups[0], ticket, (int[]){0, 1}, 2, &part), COVEY_OK);
        covey_abort(groups[1], "too late");
        covey_group_free(part);
        for (int i = 0; i < 2; i++) covey_group_free(groups[i]);
    }
    assert_true(mapped_pages() - before < (long)JOBS * MOST_PAGES_A_JOB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_stack_is_enough), /* first, or it would reuse a larger one */
        cmocka_unit_test(callers_hand_out_ranks_to_their_own_threads),
        cmocka_unit_test(zero_ranks_means_one_per_core),
        cmocka_unit_test(run_reports_the_first_failure),
        cmocka_unit_test(a_mismatch_in_the_last_call_is_reported),
        cmocka_unit_test(a_slow_rank_is_no_error_and_costs_no_core),
        cmocka_unit_test(the_idle_function_can_end_a_wait),
        cmocka_unit_test(working_memory_does_not_grow_with_the_message),
        cmocka_unit_test(a_group_that_never_formed_leaves_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
