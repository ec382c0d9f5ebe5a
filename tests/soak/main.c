/* soak BACK_END RANKS SECONDS [SEED]: random operations of all kinds, many pending at once, on one
 * long-lived group and on parts of it that come and go. Every result is checked.
 *
 * The first arguments are those of the conformance suite. A run of minutes also fails if memory,
 * mappings or open files grow in its second half. */
#include "core/tuning.h"
#include "processes/relaunch.h"
#include "soak/footprint.h"
#include "soak/job.h"
#include "soak/post.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PENDING = 6, GROUPS = 3, STEPS_A_ROUND = 100, STAGES = 10 };
enum { SPARE_MAIL_KIB = 2048 }; /* a mailbox keeps the buffers of its longest queue so far */
#define HANG_SECONDS 300.0
#define LONGEST_ROUND_SECONDS 1.0 /* counted, so that a suspended job does not earn its time */
#define WARM_SECONDS 60.0 /* shorter runs are still touching their rings for the first time */

typedef struct settings {
    double seconds;
    uint64_t seed;
} settings;

typedef struct soak {
    covey_group *groups[GROUPS]; /* the whole, and two ways to split it */
    post post;
    job pending[MOST_PENDING]; /* without a group if free */
    uint64_t plan, own, steps;
    double played; /* seconds */
} soak;

covey_status expectation_failed(const char *file, int line, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return covey_set_error(COVEY_ERR_DATA, "%s:%d: %s", file, line, message);
}

/* Mostly small, so that many calls are made; rarely so large that memory is lent. */
static size_t draw_bytes(uint64_t *plan) {
    size_t draw = random_below(plan, 20000);
    if (draw == 0) return LEND_BYTES + random_below(plan, 4096);
    return random_below(plan, (size_t)2 << random_below(plan, draw < 400 ? 21 : 15));
}

static covey_status vacate(job *place) {
    if (place->group) COVEY_TRY(job_finish(place));
    place->group = NULL;
    return COVEY_OK;
}

static covey_status take_step(soak *self) {
    static covey_status (*const starts[])(job *) = {
        start_reduction, start_reduction, start_reduction, start_move,
        start_move,      start_message,   start_exchange,  start_merge};
    job *place = &self->pending[random_below(&self->own, MOST_PENDING)];
    COVEY_TRY(vacate(place));
    size_t which = random_below(&self->plan, GROUPS);
    *place = (job){.step = self->steps++};
    place->plan = random_next(&self->plan);
    place->own = random_next(&self->own);
    place->bytes = draw_bytes(&self->plan);
    covey_status (*start)(job *) =
        starts[random_below(&self->plan, sizeof starts / sizeof *starts)];
    /* A group keeps a merge's largest arrival, up to 16 MiB. In the lasting one, a merge as rare as
     * this would look like growth. */
    if (start == start_merge && place->bytes >= LEND_BYTES && which == 0) which = 1;
    place->group = self->groups[which];
    place->rank = covey_rank(place->group);
    place->ranks = covey_size(place->group);
    COVEY_TRY(start(place));
    if (random_below(&self->own, 8) == 0) random_delay(&self->own, covey_size(self->groups[0]));
    return random_below(&self->own, 2) ? post_send(&self->post, &self->own) : COVEY_OK;
}

static covey_status play_round(soak *self) {
    covey_group *whole = self->groups[0];
    for (int part = 1; part < GROUPS; part++) {
        int colour = (int)random_below(&self->own, (size_t)part + 1);
        int key = (int)random_below(&self->own, MOST_RANKS);
        COVEY_TRY(covey_group_split(whole, colour, key, &self->groups[part]));
    }
    COVEY_TRY(covey_phase_begin(whole, "round"));
    for (int step = 0; step < STEPS_A_ROUND; step++) COVEY_TRY(take_step(self));
    for (int i = 0; i < MOST_PENDING; i++) COVEY_TRY(vacate(&self->pending[i]));
    COVEY_TRY(covey_phase_end(whole));
    for (int part = 1; part < GROUPS; part++) COVEY_TRY(covey_group_free(self->groups[part]));
    return post_settle(&self->post);
}

/* Plays rounds until rank 0 has played `end` seconds, and finds the most that any rank then holds.
 */
static covey_status play_stage(soak *self, double end, footprint *most) {
    covey_group *whole = self->groups[0];
    for (uint8_t goes_on = true; goes_on;) {
        double start = covey_seconds();
        COVEY_TRY(play_round(self));
        self->played += fmin(covey_seconds() - start, LONGEST_ROUND_SECONDS);
        goes_on = self->played < end;
        COVEY_TRY(covey_broadcast(whole, &goes_on, 1, COVEY_U8, 0));
    }
    COVEY_TRY(covey_barrier(whole));
    bool speaks = covey_rank(whole) == 0 || !covey_is_threads(whole); /* one for each process */
    footprint own = speaks ? footprint_now() : (footprint){0};
    return covey_allreduce(whole, own.held, most->held, HELD_KINDS, COVEY_U64, COVEY_MAX);
}

static covey_status check_growth(const footprint *stages) {
    static const char *const names[HELD_KINDS] = {"heap", "resident memory", "shared memory",
                                                  "mappings", "open files"};
    for (int kind = 0; kind < HELD_KINDS; kind++) {
        uint64_t early = 0, last = stages[STAGES - 1].held[kind];
        for (int stage = 0; stage < STAGES / 2; stage++)
            if (stages[stage].held[kind] > early) early = stages[stage].held[kind];
        uint64_t slack = early / 10 + (kind == HELD_HEAP_KIB ? SPARE_MAIL_KIB : 0);
        EXPECT(last <= early + slack, "%s grew from %" PRIu64 " to %" PRIu64, names[kind], early,
               last);
    }
    return COVEY_OK;
}

static covey_status run_rank(covey_group *whole, void *context) {
    const settings *wish = context;
    int rank = covey_rank(whole);
    soak self = {
        .groups = {whole}, .plan = wish->seed, .own = random_at(wish->seed, (uint64_t)rank, 1)};
    COVEY_TRY(covey_set_deadline(whole, HANG_SECONDS));
    COVEY_TRY(post_open(&self.post, whole));
    if (rank == 0) puts("seconds      steps   heap KiB  resident KiB  shared KiB  mappings  files");
    footprint stages[STAGES];
    for (int stage = 0; stage < STAGES; stage++) {
        COVEY_TRY(play_stage(&self, wish->seconds * (stage + 1) / STAGES, &stages[stage]));
        if (rank != 0) continue;
        const uint64_t *held = stages[stage].held;
        printf("%7.0f %10" PRIu64 " %10" PRIu64 " %13" PRIu64 " %11" PRIu64 " %9" PRIu64
               " %6" PRIu64 "\n",
               self.played, self.steps, held[HELD_HEAP_KIB], held[HELD_RESIDENT_KIB],
               held[HELD_SHARED_KIB], held[HELD_MAPPINGS], held[HELD_FILES]);
        fflush(stdout);
    }
    COVEY_TRY(covey_mailbox_shutdown(self.post.mailbox));
    return wish->seconds >= WARM_SECONDS ? check_growth(stages) : COVEY_OK;
}

int main(int argc, char **argv) {
    int ranks = argc > 3 ? layout_ranks(argv[2]) : 0;
    if (ranks < 1 || ranks > MOST_RANKS) {
        fputs("usage: soak threads|processes|openmpi|mpich RANKS SECONDS [SEED]\n", stderr);
        return 2;
    }
    if (!covey_launch_info().launcher && strcmp(argv[1], "threads") != 0)
        return relaunch(argv[1], argv[2], argv);
    settings wish = {strtod(argv[3], NULL), argc > 4 ? strtoull(argv[4], NULL, 10) : 1};
    if (covey_run(ranks, run_rank, &wish) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
