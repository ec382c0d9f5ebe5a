/* programs BACK_END RANKS wrong|right FIRST COUNT [SECONDS]: runs the random programs of those
 * seeds.
 *
 * A wrong one must end, and any deadlock must be named truly, within SECONDS if that is given. A
 * right one, whose ranks dawdle, must raise nothing. BACK_END and RANKS are as for `conformance`.
 * On threads, programs have from 2 to RANKS ranks and run side by side, since they mostly sleep. */
#include "processes/relaunch.h"
#include "waiting/program.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE_BY_SIDE = 40 };

static struct {
    pthread_mutex_t lock;
    int ranks;
    bool are_wrong;
    long next, end;
    int endings[COVEY_ERR_DEADLOCK + 1], faults;
    double slowest;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct trial {
    program program;
    outcome *outcomes; /* by rank */
} trial;

static covey_status run_rank(covey_group *world, void *context) {
    trial *self = context;
    program_run(&self->program, world, &self->outcomes[covey_rank(world)]);
    return COVEY_OK;
}

static covey_status share_outcomes(covey_group *world, void *context) {
    outcome *outcomes = context;
    return covey_allgather(world, &outcomes[covey_rank(world)], outcomes, sizeof *outcomes,
                           COVEY_U8);
}

/* A deadlock is complete once its last rank has begun to wait. */
static void judge(const trial *self, int ranks) {
    const outcome *first = self->outcomes;
    double named_after = INFINITY;
    bool sound = true;
    for (const outcome *each = self->outcomes; each != self->outcomes + ranks; each++) {
        if (!first->status) first = each;
        if (each->status == COVEY_ERR_DEADLOCK) named_after = fmin(named_after, each->waited);
        sound &= each->chain_is_true;
    }
    covey_status status = first->status;
    sound &= status == COVEY_OK || (self->program.has_error &&
                                    (status == COVEY_ERR_DEADLOCK || status == COVEY_ERR_MISMATCH ||
                                     status == COVEY_ERR_RANK_LOST));
    pthread_mutex_lock(&all.lock);
    all.endings[status]++;
    all.faults += !sound;
    if (status == COVEY_ERR_DEADLOCK) all.slowest = fmax(all.slowest, named_after);
    pthread_mutex_unlock(&all.lock);
    if (!sound)
        fprintf(stderr, "seed %lu: %s\n", (unsigned long)self->program.seed, first->message);
}

static void *run_programs(void *launched) {
    for (;;) {
        pthread_mutex_lock(&all.lock);
        long seed = all.next++;
        pthread_mutex_unlock(&all.lock);
        if (seed >= all.end) return NULL;
        int ranks = launched ? all.ranks : 2 + (int)(seed % (all.ranks - 1));
        trial self = {{(uint64_t)seed, all.are_wrong}, calloc((size_t)ranks, sizeof(outcome))};
        if (!self.outcomes) abort();
        covey_run(ranks, run_rank, &self);
        if (launched && covey_run(ranks, share_outcomes, self.outcomes) != COVEY_OK) abort();
        judge(&self, ranks);
        free(self.outcomes);
    }
}

int main(int argc, char **argv) {
    all.ranks = argc > 5 ? layout_ranks(argv[2]) : 0;
    if (all.ranks < 2) {
        fputs("usage: programs BACK_END RANKS wrong|right FIRST COUNT [SECONDS]\n", stderr);
        return 2;
    }
    covey_launch launch = covey_launch_info();
    if (!launch.launcher && strcmp(argv[1], "threads") != 0)
        return relaunch(argv[1], argv[2], argv);
    all.are_wrong = strcmp(argv[3], "wrong") == 0;
    all.next = strtol(argv[4], NULL, 10);
    all.end = all.next + strtol(argv[5], NULL, 10);

    pthread_t threads[SIDE_BY_SIDE];
    if (launch.launcher) run_programs(&launch);
    for (int i = 0; !launch.launcher && i < SIDE_BY_SIDE; i++)
        if (pthread_create(&threads[i], NULL, run_programs, NULL) != 0) abort();
    for (int i = 0; !launch.launcher && i < SIDE_BY_SIDE; i++) pthread_join(threads[i], NULL);

    if (launch.rank == 0)
        printf("%d deadlocks (the slowest named after %.2f s), %d mismatches, %d ranks that left, "
               "%d without an error; %d faults\n",
               all.endings[COVEY_ERR_DEADLOCK], all.slowest, all.endings[COVEY_ERR_MISMATCH],
               all.endings[COVEY_ERR_RANK_LOST], all.endings[COVEY_OK], all.faults);
    return all.faults || (all.are_wrong && !all.endings[COVEY_ERR_DEADLOCK]) ||
           (argc > 6 && all.slowest > strtod(argv[6], NULL));
}
