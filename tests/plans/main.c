/* check-plan CALL LAYOUT BYTES [ALGORITHM]: checks one call's plans and counts what they carry.
 * LAYOUT is as in COVEY_HOSTS, such as 1024x64. BYTES are those of the vector, or of one block. */
#include "plans/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_load(const char *what, load most) {
    printf("%-24s %10" PRIu64 " messages %14" PRIu64 " bytes\n", what, most.messages, most.bytes);
}

static covey_status check(const problem *given) {
    job whole;
    job_counts counts;
    covey_status status = job_plan(&whole, given);
    if (status == COVEY_OK) status = job_check(&whole, &counts);
    if (status == COVEY_OK) {
        printf("%s by '%s' on %d ranks of %d hosts: every send has its receive, no deadlock is "
               "possible, and the result is the promised one\n",
               operation_name(given->kind), whole.algorithm->name, given->topology->size,
               topology_hosts(given->topology)->domains);
        printf("%-24s %10d messages\n", "longest chain", counts.rounds);
        print_load("busiest rank sends", counts.rank_sent);
        print_load("busiest rank receives", counts.rank_received);
        print_load("busiest link, one way", counts.link);
    }
    job_destroy(&whole);
    return status;
}

int main(int argc, char **argv) {
    operation kind = OPERATION_BARRIER;
    while (argc > 1 && kind < OPERATIONS && strcmp(argv[1], operation_name(kind)) != 0) kind++;
    if (argc < 4 || argc > 5 || !(CHECKED_CALLS >> kind & 1)) {
        fputs("usage: check-plan CALL LAYOUT BYTES [ALGORITHM]\n", stderr);
        return 2;
    }
    algorithm_choices choices;
    topology layout = {0};
    covey_status status = algorithm_read_choices(argv[4], &choices);
    if (status == COVEY_OK) status = layout_topology(argv[2], &layout);
    size_t count = kind == OPERATION_BARRIER ? 0 : strtoull(argv[3], NULL, 10) / sizeof(float);
    if (status == COVEY_OK)
        status = check(&(problem){kind, &layout, choices.forced[kind], 0, count, .commutes = true});
    if (status != COVEY_OK) fprintf(stderr, "%s\n", covey_error());
    topology_destroy(&layout);
    return status != COVEY_OK;
}
