/* A rank is killed while the others have work pending. All of it must fail, soon, naming the rank.
 */
#include <covey/covey.h>

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { RANKS = 3, VICTIM = 2, MOST_REQUESTS = 8, LARGE = 4 << 20 };

enum {
    NAMED_RECEIVE = 1,
    WILD_RECEIVE = 2,
    LARGE_SEND = 4,
    COLLECTIVE = 8,
    EXCHANGE = 16,
    EVERY_REQUEST = 31,
    BY_TESTS = 32,
    MAILBOX_WAIT = 64,
    MAILBOX_FLOOD = 128
};

static char data[LARGE];

static bool blames_victim(covey_status status) {
    if (status == COVEY_ERR_RANK_LOST && strstr(covey_error(), "rank 2 died")) return true;
    fprintf(stderr, "status %d: %s\n", status, covey_error());
    return false;
}

static covey_status start(covey_group *group, covey_exchange *plan, int kind,
                          covey_request **request) {
    switch (kind) {
    case NAMED_RECEIVE: return covey_ireceive(group, NULL, 0, VICTIM, 0, NULL, request);
    case WILD_RECEIVE: return covey_ireceive(group, NULL, 0, COVEY_ANY_SOURCE, 0, NULL, request);
    case LARGE_SEND: return covey_isend(group, data, LARGE, VICTIM, 0, request);
    case COLLECTIVE: return covey_ibarrier(group, request);
    default: {
        static char out[RANKS];
        return covey_exchange_start(plan, data, out, NULL, request);
    }
    }
}

static bool requests_fail(covey_group *group, covey_exchange *plan, int work) {
    covey_request *requests[MOST_REQUESTS] = {NULL};
    size_t count = 0;
    for (int kind = 1; kind < EVERY_REQUEST; kind *= 2) {
        covey_status status = work & kind ? start(group, plan, kind, &requests[count]) : COVEY_OK;
        if (status != COVEY_OK && !blames_victim(status)) return false;
        count += requests[count] != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        covey_status status = work & BY_TESTS ? COVEY_OK : covey_wait(&requests[i]);
        for (bool done = !requests[i]; !done;) status = covey_test(&requests[i], &done);
        if (!blames_victim(status) || requests[i]) return false;
    }
    return true;
}

static bool mailbox_fails(covey_mailbox *box, int work) {
    covey_status status = COVEY_OK;
    while (status == COVEY_OK)
        status = work & MAILBOX_FLOOD
                     ? covey_mailbox_send(box, VICTIM, COVEY_ORDINARY, 0, data, 1000)
                     : covey_mailbox_wait(box, COVEY_ORDINARY);
    return blames_victim(status);
}

static bool survives(const char *job, int rank, int work) {
    covey_group *group;
    covey_exchange *plan;
    covey_mailbox *box;
    covey_index_lists lists = {RANKS, (size_t[]){1, 1, 1}, NULL};
    if (covey_group_join(job, rank, RANKS, 30, &group) != COVEY_OK ||
        covey_exchange_create(group, 1, &lists, &lists, &plan) != COVEY_OK ||
        covey_mailbox_create(group, 0, &box) != COVEY_OK)
        return false;
    if (rank == VICTIM) {
        usleep(10000);
        raise(SIGKILL);
    }
    double began = covey_seconds();
    bool failed =
        work >= MAILBOX_WAIT ? mailbox_fails(box, work) : requests_fail(group, plan, work);
    bool soon = covey_seconds() - began < 1.5;
    covey_exchange_free(plan);
    return failed && soon && blames_victim(covey_mailbox_shutdown(box)) &&
           blames_victim(covey_group_free(group));
}

static void kill_a_rank(void **state) {
    int work = *(const int *)*state;
    char job[64];
    snprintf(job, sizeof job, "killed-%d-%d", (int)getpid(), work);
    pid_t ranks[RANKS];
    for (int rank = 0; rank < RANKS; rank++) {
        ranks[rank] = fork();
        assert_true(ranks[rank] >= 0);
        if (ranks[rank] > 0) continue;
        alarm(60); /* so that a hang leaves no process behind */
        _exit(!survives(job, rank, work));
    }
    int endings[RANKS];
    for (int rank = 0; rank < RANKS; rank++) waitpid(ranks[rank], &endings[rank], 0);
    assert_true(WIFSIGNALED(endings[VICTIM]) && WTERMSIG(endings[VICTIM]) == SIGKILL);
    for (int rank = 0; rank < VICTIM; rank++) assert_int_equal(endings[rank], 0);
}

#define KILL_DURING(WORK)                                                                          \
    {                                                                                              \
#WORK, kill_a_rank, NULL, NULL, &(int) { WORK }                                            \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        KILL_DURING(NAMED_RECEIVE), KILL_DURING(WILD_RECEIVE),
        KILL_DURING(LARGE_SEND),    KILL_DURING(EXCHANGE),
        KILL_DURING(EVERY_REQUEST), KILL_DURING(EVERY_REQUEST | BY_TESTS),
        KILL_DURING(MAILBOX_WAIT),  KILL_DURING(MAILBOX_FLOOD)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
