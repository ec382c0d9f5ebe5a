#include "waiting/program.h"

#include "conformance/harness.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ACTIONS = 24, GROUPS = 4, LARGE = 300 << 10, DELAYS = 3, MAIL = 0 };
#define LONGEST_DELAY_SECONDS 1.2 /* twice what it takes to find a deadlock */

typedef enum verb {
    ALLREDUCE,
    BARRIER,
    BROADCAST,
    ALLGATHER,
    SETTLE,
    MESSAGE,
    ANY_MESSAGE,
    MAIL_AND_WAIT,
    VERBS
} verb;

typedef struct action {
    verb verb;
    int group, tag;
    int from, to; /* ranks of the world; of a message, in one group */
    bool is_large, by_request, is_missing;
} action;

typedef struct player {
    covey_group *groups[GROUPS]; /* the world, its twin, rows of two, and two columns */
    covey_mailbox *box;
    int rank, mail_had, mail_due;
    char *buffer;
    double handler_delay;
    const char *waits_in; /* what a chain should say of this rank */
} player;

static int rank_in(int group, int world_rank) {
    return group == 2 ? world_rank % 2 : group == 3 ? world_rank / 2 : world_rank;
}

static bool share_group(int group, int a, int b) {
    return group == 2 ? a / 2 == b / 2 : group != 3 || a % 2 == b % 2;
}

static action draw_action(uint64_t *state, int ranks, int number) {
    action drawn = {.verb = (verb)random_below(state, VERBS), .tag = number};
    drawn.group = (int)random_below(state, GROUPS);
    drawn.from = (int)random_below(state, (size_t)ranks);
    drawn.to = (drawn.from + 1 + (int)random_below(state, (size_t)ranks - 1)) % ranks;
    drawn.is_large = random_below(state, 4) == 0;
    drawn.by_request = random_below(state, 3) == 0;
    if (drawn.verb >= MESSAGE && !share_group(drawn.group, drawn.from, drawn.to)) drawn.group = 1;
    return drawn;
}

/* Changes one rank's list, at an action in which it takes part. */
static void plant_error(uint64_t *state, action *actions, int rank) {
    size_t kind = random_below(state, 4), at = random_below(state, ACTIONS - 1);
    for (int tries = 0; tries < ACTIONS; tries++, at = (at + 1) % (ACTIONS - 1)) {
        verb what = actions[at].verb;
        bool fits = kind == 0   ? what != SETTLE && what != MAIL_AND_WAIT
                    : kind == 1 ? what == MESSAGE || what == ANY_MESSAGE
                                : true;
        if (fits) break;
    }
    action *wrong = &actions[at], next = wrong[1];
    if (rank != (random_below(state, 2) ? wrong->from : wrong->to)) return;
    if (kind == 0) wrong->group = wrong->group == 0;
    if (kind == 1) wrong->tag += ACTIONS;
    if (kind == 2) wrong->is_missing = true;
    if (kind != 3) return;
    wrong[1] = *wrong;
    *wrong = next;
}

static covey_status on_mail(covey_mailbox *box, const covey_mail *mail, void *context) {
    (void)box, (void)mail;
    player *self = context;
    self->mail_had++;
    usleep((useconds_t)(1e6 * self->handler_delay));
    self->handler_delay = 0;
    return COVEY_OK;
}

static covey_status send_or_await_mail(player *self, const action *step, size_t bytes) {
    if (self->rank == step->from) {
        COVEY_TRY(
            covey_mailbox_send(self->box, step->to, COVEY_ORDINARY, MAIL, self->buffer, bytes));
        return covey_mailbox_flush(self->box);
    }
    self->mail_due += self->rank == step->to;
    while (self->mail_had < self->mail_due)
        COVEY_TRY(covey_mailbox_wait(self->box, COVEY_ORDINARY));
    return COVEY_OK;
}

static covey_status begin_action(player *self, const action *step, covey_request **request) {
    static const char *const names[VERBS] = {"allreduce", "barrier", "broadcast", "allgather"};
    covey_group *group = self->groups[step->group];
    size_t bytes = step->is_large ? LARGE : 8;
    char *data = self->buffer;
    self->waits_in = names[step->verb] ? names[step->verb] : "mailbox";
    switch (step->verb) {
    case ALLREDUCE: return covey_iallreduce(group, data, data, bytes, COVEY_U8, COVEY_SUM, request);
    case BARRIER: return covey_ibarrier(group, request);
    case BROADCAST: return covey_ibroadcast(group, data, bytes, COVEY_U8, 0, request);
    case ALLGATHER: return covey_iallgather(group, data, data + 8, 8, COVEY_U8, request);
    case SETTLE: return covey_mailbox_settle(self->box);
    case MAIL_AND_WAIT: return send_or_await_mail(self, step, bytes);
    default: break;
    }
    self->waits_in = self->rank == step->from ? "a send" : "a receive";
    if (self->rank == step->from)
        return covey_isend(group, data, bytes, rank_in(step->group, step->to), step->tag, request);
    int source = step->verb == ANY_MESSAGE ? COVEY_ANY_SOURCE : rank_in(step->group, step->from);
    return self->rank != step->to
               ? COVEY_OK
               : covey_ireceive(group, data, LARGE, source, step->tag, NULL, request);
}

/* The chain must come back to a rank on it, and say of this rank what it really waits in. */
static bool is_true_chain(const player *self, const char *message) {
    bool seen[COVEY_MAX_HOST_RANKS] = {false}, says_it = true;
    const char *at = strstr(message, "deadlock: rank ");
    if (!at) return false;
    long rank = strtol(at + strlen("deadlock: rank "), NULL, 10);
    while ((at = strstr(at + 1, "waits for "))) {
        const char *end = strstr(at, " on group "), *activity = strstr(at, self->waits_in);
        const char *cut = strstr(at - 40 > message ? at - 40 : message, "likewise");
        if (cut && cut < at) return says_it; /* the ranks in between are not shown */
        if (seen[rank] || !end) return false;
        seen[rank] = true;
        if (rank == self->rank) says_it = activity && activity < end;
        at = strpbrk(at, "0123456789");
        rank = strtol(at, NULL, 10);
    }
    return says_it && seen[rank];
}

static covey_status set_up(player *self, covey_group *world) {
    self->groups[0] = world;
    COVEY_TRY(covey_group_split(world, 0, 0, &self->groups[1]));
    COVEY_TRY(covey_group_split(world, self->rank / 2, 0, &self->groups[2]));
    COVEY_TRY(covey_group_split(world, self->rank % 2, 0, &self->groups[3]));
    COVEY_TRY(covey_mailbox_create(world, 0, &self->box));
    return covey_mailbox_on(self->box, MAIL, on_mail, self);
}

static void delay(player *self, uint64_t *state, int ranks) {
    bool now = random_below(state, ACTIONS) < DELAYS;
    bool here = (int)random_below(state, (size_t)ranks) == self->rank;
    double seconds = LONGEST_DELAY_SECONDS * (double)random_below(state, 1000) / 1000;
    bool in_handler = random_below(state, 4) == 0;
    if (now && here && in_handler) self->handler_delay = seconds;
    if (now && here && !in_handler) usleep((useconds_t)(1e6 * seconds));
}

void program_run(const program *self, covey_group *world, outcome *seen) {
    player own = {.rank = covey_rank(world), .buffer = calloc(1, LARGE), .waits_in = ""};
    if (!own.buffer) abort();
    uint64_t state = self->seed;
    action actions[ACTIONS + 1] = {[ACTIONS] = {.verb = BARRIER}};
    for (int i = 0; i < ACTIONS; i++) actions[i] = draw_action(&state, covey_size(world), i);
    if (self->has_error) plant_error(&state, actions, own.rank);

    covey_status status = set_up(&own, world);
    double began = 0;
    for (const action *step = actions; status == COVEY_OK && step <= actions + ACTIONS; step++) {
        if (step->is_missing) continue;
        if (!self->has_error) delay(&own, &state, covey_size(world));
        covey_request *request = NULL;
        began = covey_seconds();
        status = begin_action(&own, step, step->by_request ? &request : NULL);
        if (status == COVEY_OK) status = covey_wait(&request);
    }
    if (status == COVEY_OK) {
        own.waits_in = "mailbox";
        began = covey_seconds();
    }
    double failed = covey_seconds();
    covey_status closed = covey_mailbox_shutdown(own.box);
    *seen =
        (outcome){status ? status : closed, (status ? failed : covey_seconds()) - began, true, ""};
    if (seen->status) snprintf(seen->message, sizeof seen->message, "%s", covey_error());
    if (seen->status == COVEY_ERR_DEADLOCK)
        seen->chain_is_true = is_true_chain(&own, seen->message);
    free(own.buffer);
}
