/* A killed process is an error within a second, whatever the others are doing. A stopped one is no
 * error at all. */
#include <covey/covey.h>

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { MOST_RANKS = 64 };

typedef enum others { IDLE, BUSY, LATE, MAILING_THEMSELVES, POLLING } others;

/* Shared by the ranks and the test. */
typedef struct stage {
    int ranks;
    others others;
    _Atomic int ready, failed;
    double noticed[MOST_RANKS];
} stage;

static covey_status mail_again(covey_mailbox *box, const covey_mail *mail, void *context) {
    (void)context;
    return covey_mailbox_send(box, mail->source, COVEY_ORDINARY, 0, NULL, 0);
}

static covey_status go_on_until_failure(covey_group *group, stage *shared) {
    int rank = covey_rank(group), value = 0;
    covey_mailbox *box;
    COVEY_TRY(covey_mailbox_create(group, 0, &box));
    COVEY_TRY(covey_mailbox_on(box, 0, mail_again, NULL));
    shared->ready++;
    if (rank == shared->ranks - 1 && shared->others != BUSY) pause();
    while (rank == 0 && shared->others == LATE && shared->failed < shared->ranks - 2) usleep(1000);
    if (shared->others == MAILING_THEMSELVES) {
        COVEY_TRY(covey_mailbox_send(box, rank, COVEY_ORDINARY, 0, NULL, 0));
        return covey_mailbox_settle(box);
    }
    for (covey_request *request = NULL;;) {
        COVEY_TRY(covey_iallreduce(group, &value, &value, 1, COVEY_I32, COVEY_SUM,
                                   shared->others == POLLING ? &request : NULL));
        for (bool done; request;) COVEY_TRY(covey_test(&request, &done));
    }
}

static bool blames_the_last(covey_group *group, stage *shared) {
    covey_status status = go_on_until_failure(group, shared);
    shared->noticed[covey_rank(group)] = covey_seconds();
    shared->failed++;
    char words[32];
    snprintf(words, sizeof words, "rank %d died", shared->ranks - 1);
    if (status == COVEY_ERR_RANK_LOST && strstr(covey_error(), words)) return true;
    fprintf(stderr, "status %d: %s\n", status, covey_error());
    return false;
}

static stage *start_ranks(stage wanted, bool (*succeeds)(covey_group *, stage *), pid_t *ranks) {
    stage *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    *shared = wanted;
    char job[32];
    snprintf(job, sizeof job, "lost-%d", (int)getpid());
    for (int rank = 0; rank < wanted.ranks; rank++) {
        assert_true((ranks[rank] = fork()) >= 0);
        if (ranks[rank] > 0) continue;
        alarm(30); /* so that a hang leaves no process behind */
        covey_group *group;
        _exit(covey_group_join(job, rank, wanted.ranks, 0, &group) || !succeeds(group, shared));
    }
    while (shared->ready < wanted.ranks) usleep(1000);
    return shared;
}

static int count_failures(const pid_t *ranks, int count) {
    int failures = 0;
    for (int rank = 0, ending; rank < count; rank++)
        failures += waitpid(ranks[rank], &ending, 0) < 0 || ending != 0;
    return failures;
}

static void kill_the_last(void **state) {
    static const int sizes[] = {2, 9, MOST_RANKS};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        pid_t ranks[MOST_RANKS] = {0};
        int size = sizes[i];
        stage *shared =
            start_ranks((stage){size, .others = *(others *)*state}, blames_the_last, ranks);
        usleep(30000);
        double killed = covey_seconds(), latest = 0;
        kill(ranks[size - 1], SIGKILL);
        assert_int_equal(count_failures(ranks, size), 1);
        for (int rank = 0; rank < size - 1; rank++)
            if (shared->noticed[rank] - killed > latest) latest = shared->noticed[rank] - killed;
        print_message("%2d ranks: the last error came %.2f s after the kill\n", size, latest);
        assert_true(latest < 1);
        munmap(shared, sizeof *shared);
    }
}

/* Rank 1 is stopped in a long wait, which its message then ends unseen. */
static bool pass_a_message_around(covey_group *group, stage *shared) {
    int rank = covey_rank(group);
    shared->ready++;
    while (rank == 0 && !shared->failed) usleep(1000);
    if (rank == 0 && covey_send(group, NULL, 0, 1, 0)) return false;
    if (covey_receive(group, NULL, 0, 1 - rank, 0, NULL)) return false;
    return rank == 0 || covey_send(group, NULL, 0, 0, 0) == COVEY_OK;
}

static void a_rank_stopped_in_a_wait_is_no_deadlock(void **state) {
    (void)state;
    pid_t ranks[2];
    stage *shared = start_ranks((stage){.ranks = 2}, pass_a_message_around, ranks);
    usleep(100000);
    kill(ranks[1], SIGSTOP);
    waitpid(ranks[1], NULL, WUNTRACED);
    shared->failed = 1;
    usleep(1000000);
    kill(ranks[1], SIGCONT);
    assert_int_equal(count_failures(ranks, 2), 0);
    munmap(shared, sizeof *shared);
}

#define KILL_BESIDE(OTHERS)                                                                        \
    {                                                                                              \
#OTHERS, kill_the_last, NULL, NULL, &(others) { OTHERS }                                   \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        KILL_BESIDE(IDLE),    KILL_BESIDE(BUSY),
        KILL_BESIDE(LATE),    KILL_BESIDE(MAILING_THEMSELVES),
        KILL_BESIDE(POLLING), cmocka_unit_test(a_rank_stopped_in_a_wait_is_no_deadlock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
