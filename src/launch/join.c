/* Whoever comes first is the usher: it makes the arena, and hands it to each process that connects.
 * From then on all watch the roster, so each knows who is missing or has died. The usher stops
 * listening before it lets anyone go, so the job's name can be used again at once. */
#include "launch/join.h"

#include "core/rank_list.h"
#include "core/tuning.h"
#include "node/places.h"
#include "node/seats.h"
#include "node/sleep.h"
#include "os/descriptors.h"
#include "os/openmp.h"
#include "os/rendezvous.h"
#include "timing/trace.h"
#include <covey/system.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIRST_PAUSE_SECONDS 5e-5

typedef struct greeting {
    char version[32];
    int seats;
} greeting;

typedef struct joiner {
    const join_request *request;
    double give_up_at, pause;
    node *node;
    int listener; /* -1 unless this rank is the usher */
    struct joiner *next;
} joiner;

static int job_rank_of(const joiner *self, int seat) {
    return self->request->job_ranks ? self->request->job_ranks[seat] : seat;
}

static double next_pause(joiner *self) {
    if (self->pause < INSPECTION_SECONDS / 4) self->pause *= 2;
    return self->pause;
}

static bool is_overdue(const joiner *self) {
    return self->request->seconds > 0 && covey_seconds() >= self->give_up_at;
}

static covey_status ask_launcher(const joiner *self) {
    if (!self->request->supervised) return COVEY_OK;
    int launcher = rendezvous_connect(self->request->job, RENDEZVOUS_OBITUARY);
    if (launcher < 0) return COVEY_OK;
    obituary news = {""};
    bool told = rendezvous_wait(launcher, INSPECTION_SECONDS) &&
                rendezvous_receive(launcher, &news, sizeof news - 1, NULL);
    close(launcher);
    if (!told) return COVEY_OK;
    return covey_set_error(COVEY_ERR_RANK_LOST, "%s before the group had formed", news.text);
}

/* For a rank that has no seat yet. */
static covey_status may_keep_trying(const joiner *self) {
    COVEY_TRY(ask_launcher(self));
    if (!is_overdue(self)) return COVEY_OK;
    return covey_set_error(COVEY_ERR_DEADLINE,
                           "the process that holds job '%s' did not answer within %g s",
                           self->request->job, self->request->seconds);
}

static covey_status check_greeting(const joiner *self, const greeting *heard, int file) {
    const join_request *request = self->request;
    if (strcmp(heard->version, covey_version()) != 0)
        return covey_set_error(COVEY_ERR_MISMATCH, "job '%s' runs covey %s, but rank %d runs %s",
                               request->job, heard->version, job_rank_of(self, request->seat),
                               covey_version());
    if (heard->seats != request->seats)
        return covey_set_error(COVEY_ERR_MISMATCH, "job '%s' has %d ranks, but rank %d expects %d",
                               request->job, heard->seats, job_rank_of(self, request->seat),
                               request->seats);
    if (file < 0)
        return covey_set_error(COVEY_ERR_SYSTEM, "cannot take the job's shared memory: too many "
                                                 "open files");
    return COVEY_OK;
}

/* *file stays -1 if there is no usher just now. */
static covey_status ask_usher(joiner *self, int *file) {
    int usher = rendezvous_connect(self->request->job, RENDEZVOUS_JOIN);
    if (usher < 0 && errno == EACCES)
        return covey_set_error(COVEY_ERR_SYSTEM,
                               "another user's process holds the name of job '%s'",
                               self->request->job);
    if (usher < 0)
        return errno == ECONNREFUSED || errno == EAGAIN ? COVEY_OK
                                                        : error_from_errno("cannot reach the job");
    covey_status status = COVEY_OK;
    while (status == COVEY_OK && !rendezvous_wait(usher, INSPECTION_SECONDS))
        status = may_keep_trying(self);
    greeting heard = {"", 0};
    if (status == COVEY_OK && rendezvous_receive(usher, &heard, sizeof heard, file)) {
        heard.version[sizeof heard.version - 1] = '\0';
        status = check_greeting(self, &heard, *file);
        if (status != COVEY_OK && *file >= 0) close(*file);
    }
    close(usher);
    return status;
}

static covey_status find_arena(joiner *self, int *file) {
    for (*file = -1;; usleep((useconds_t)(next_pause(self) * 1e6))) {
        self->listener = rendezvous_listen(self->request->job, RENDEZVOUS_JOIN);
        if (self->listener >= 0) return arena_create(file);
        if (errno != EADDRINUSE) return error_from_errno("cannot open the job's socket");
        COVEY_TRY(ask_usher(self, file));
        if (*file >= 0) return COVEY_OK;
        COVEY_TRY(may_keep_trying(self));
    }
}

static covey_status admit_guests(joiner *self) {
    greeting hello = {.seats = self->request->seats};
    snprintf(hello.version, sizeof hello.version, "%s", covey_version());
    for (int guest; (guest = rendezvous_accept(self->listener)) >= 0; close(guest)) {
        /* After a failure the guest is one that tries again, and needs a new arena. */
        if (!epoch_failed(epoch_first(self->node)))
            rendezvous_send(guest, &hello, sizeof hello, self->node->file);
        self->pause = FIRST_PAUSE_SECONDS; /* its seat is about to be taken */
    }
    return errno == EAGAIN || errno == ECONNABORTED ? COVEY_OK
                                                    : error_from_errno("cannot admit a rank");
}

static rank_list find_absent(const joiner *self) {
    rank_list absent = {0};
    for (int seat = 0; seat < self->request->seats; seat++)
        if (seat_state_of(self->node, seat) == SEAT_EMPTY)
            rank_list_add(&absent, job_rank_of(self, seat));
    return absent;
}

static covey_status may_keep_waiting(const joiner *self) {
    seats_call_roll(self->node);
    for (int seat = 0; seat < self->request->seats; seat++)
        if (seat_is_lost(self->node, seat))
            return covey_set_error(COVEY_ERR_RANK_LOST, "rank %d died before the group had formed",
                                   job_rank_of(self, seat));
    COVEY_TRY(ask_launcher(self));
    if (!is_overdue(self)) return COVEY_OK;
    rank_list absent = find_absent(self);
    return covey_set_error(COVEY_ERR_DEADLINE, "job '%s' did not form within %g s; %s%s",
                           self->request->job, self->request->seconds,
                           absent.count ? "not arrived: "
                                        : "all ranks arrived, but one has stalled",
                           absent.count ? rank_list_describe(&absent).text : "");
}

static covey_status usher_step(joiner *self) {
    COVEY_TRY(admit_guests(self));
    if (find_absent(self).count > 0) {
        rendezvous_wait(self->listener, next_pause(self));
        return COVEY_OK;
    }
    close(self->listener);
    self->listener = -1;
    seats_declare_complete(self->node);
    return COVEY_OK;
}

static covey_status await_all(joiner *self) {
    node *seated = self->node;
    epoch first = epoch_first(seated);
    double next_inspection = covey_seconds() + YIELD_SECONDS;
    for (;;) {
        uint32_t armed = sleep_arm(seated);
        if (seats_are_complete(seated)) return COVEY_OK;
        if (epoch_failed(first))
            return covey_set_error(epoch_failure(first)->status, "%s",
                                   epoch_failure(first)->message);
        covey_status status = COVEY_OK;
        if (self->listener >= 0)
            status = usher_step(self);
        else
            sleep_nap(seated, armed, INSPECTION_SECONDS / 2);
        if (status == COVEY_OK && covey_seconds() >= next_inspection) {
            next_inspection = covey_seconds() + INSPECTION_SECONDS / 4;
            status = may_keep_waiting(self);
        }
        /* In this order: a rank may have joined, finished and gone. */
        if (status != COVEY_OK && !seats_are_complete(seated))
            epoch_fail_with(first, status, covey_error());
    }
}

/* A process has one record lock on a file however often it opens it (see os/process.h), so it
 * cannot hold two seats. The second would have to come while the first still waits here. */
static pthread_mutex_t joiners_lock = PTHREAD_MUTEX_INITIALIZER;
static joiner *joiners;

static bool enlist(joiner *self) {
    pthread_mutex_lock(&joiners_lock);
    const joiner *twin = joiners;
    while (twin && strcmp(twin->request->job, self->request->job) != 0) twin = twin->next;
    if (!twin) {
        self->next = joiners;
        joiners = self;
    }
    pthread_mutex_unlock(&joiners_lock);
    return !twin;
}

static void delist(const joiner *self) {
    pthread_mutex_lock(&joiners_lock);
    joiner **link = &joiners;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&joiners_lock);
}

covey_status join_node(const join_request *request, node **joined) {
    COVEY_TRY(run_check_host_ranks(request->seats));
    joiner self = {request, covey_seconds() + request->seconds, FIRST_PAUSE_SECONDS,
                   .listener = -1};
    if (!enlist(&self)) {
        covey_set_error(COVEY_ERR_ARGUMENT,
                        "this process is already joining job '%s'; ranks that are threads "
                        "use covey_group_create_threads",
                        request->job);
        return COVEY_ERR_ARGUMENT;
    }
    descriptors_reserve_standard();
    int file;
    covey_status status = find_arena(&self, &file);
    if (status == COVEY_OK)
        status = node_attach(file, request->seat, request->seats, request->traced, &self.node);
    if (status == COVEY_OK) status = await_all(&self);
    if (self.listener >= 0) close(self.listener);
    if (status == COVEY_OK)
        node_settle(*joined = self.node);
    else if (self.node)
        node_release(self.node);
    delist(&self);
    return status;
}

covey_status join_group(const join_request *request, covey_group **group) {
    node *joined = NULL;
    COVEY_TRY(join_node(request, &joined));
    COVEY_TRY(group_create_first(run_create_family(joined),
                                 &(membership){.rank = request->seat, .size = request->seats},
                                 place_of_first_group(joined), group));
    return atomic_load(&(*group)->family->node->roster->traced) ? trace_open_processes(group)
                                                                : COVEY_OK;
}

static covey_status join_named(const char *job, int rank, int size, double seconds, bool traced,
                               covey_group **group) {
    if (!group) return covey_set_error(COVEY_ERR_ARGUMENT, "join needs a place for its result");
    *group = NULL;
    if (!job || !*job) return covey_set_error(COVEY_ERR_ARGUMENT, "a job needs a name");
    if (rank < 0 || rank >= size)
        return covey_set_error(COVEY_ERR_ARGUMENT, "there is no rank %d among %d", rank, size);
    if (!(seconds >= 0))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a deadline cannot be %g seconds", seconds);
    return join_group(&(join_request){job, rank, size, .seconds = seconds, .traced = traced},
                      group);
}

covey_status covey_group_join(const char *job, int rank, int size, double seconds,
                              covey_group **group) {
    if (size > 1) openmp_unbind_rank();
    return join_named(job, rank, size, seconds, run_is_traced(), group);
}

covey_status covey_group_join_untraced(const char *job, int rank, int size, double seconds,
                                       covey_group **group) {
    return join_named(job, rank, size, seconds, false, group);
}
