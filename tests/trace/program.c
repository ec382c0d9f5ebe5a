/* trace-program RANKS SCENE: makes known phases and calls. */
#include <covey/covey.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The last rank comes 30 ms late to an allreduce. One phase is left open. */
static covey_status plain(covey_group *group) {
    double values[5] = {0};
    covey_timing_set_clock(group, false);
    COVEY_TRY(covey_phase_begin(group, "fit"));
    COVEY_TRY(covey_barrier(group));
    COVEY_TRY(covey_phase_begin(group, "a \"b\"\\\n\xc3\xa9"));
    covey_timing_reset(group);
    if (covey_rank(group) == covey_size(group) - 1) usleep(30000);
    COVEY_TRY(covey_allreduce(group, values, values, 5, COVEY_F64, COVEY_SUM));
    COVEY_TRY(covey_phase_end(group));
    return covey_group_free(group);
}

static covey_status flood(covey_group *group) {
    for (int i = 0; i < 100007; i++) COVEY_TRY(covey_barrier(group));
    return covey_phase_begin(group, "after");
}

static covey_status act(covey_group *group, void *scene) {
    if (!strcmp(scene, "plain")) return plain(group);
    if (!strcmp(scene, "flood")) return flood(group);
    if (covey_rank(group) != 1) return COVEY_OK;
    if (!strcmp(scene, "nest")) COVEY_TRY(covey_run(2, act, "plain"));
    usleep(20000); /* the others are now waiting to write the trace */
    if (!strcmp(scene, "die")) raise(SIGKILL);
    if (!strcmp(scene, "wait")) return covey_receive(group, NULL, 0, 0, 0, NULL);
    return covey_set_error(COVEY_ERR_DATA, "bad luck");
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    if (covey_run((int)strtol(argv[1], NULL, 10), act, argv[2]) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
