/* The mailbox's calls, and the running of handlers. queues.h carries the messages. */
#include "core/request.h"
#include "core/stall.h"
#include "mailbox/deferred.h"
#include "mailbox/queues.h"

#include <covey/collectives.h>
#include <covey/nonblocking.h>

enum {
    DEEPEST_REENTRY = 64,           /* of handlers that wait; see deferred.h */
    BYTES_BETWEEN_LOOKS = 64 << 10, /* a sender looks for a pause this often, */
    LEAST_MESSAGE_COST = 1 << 10    /* counting each message as this much more */
};

typedef struct command_entry {
    covey_handler_fn *handler;
    void *context;
    int running;
    bool known;
} command_entry;

struct covey_expectation {
    covey_expectation *next;
    int command;
    size_t missing;
    covey_predicate_fn *predicate;
    void *context;
};

struct covey_mailbox {
    mail_queues queues;
    command_entry *commands;
    int command_count;
    int depth;            /* handlers running */
    taken_mail *keepable; /* the innermost one's, until it keeps the payload */
    covey_expectation *expectations;
    deferred_mail deferred;
    size_t since_look, since_pause; /* bytes sent */
    bool closing;
};

/* One call that serves. */
typedef struct service {
    covey_mailbox *box;
    covey_lane lowest;
    operation kind;
    uint64_t start; /* of the time not yet charged; handlers' time is the caller's own */
    bool (*is_over)(const struct service *self);
    size_t handled;
    const covey_expectation *awaited;
    const covey_request *request;
    size_t most_backlog;
    covey_lane sending;
} service;

static inline covey_group *group_of(const covey_mailbox *box) { return box->queues.engine.group; }
static inline family *family_of(const covey_mailbox *box) { return group_of(box)->family; }

static service service_begin(covey_mailbox *box, operation kind, covey_lane lowest) {
    return (service){
        .box = box, .lowest = lowest, .kind = kind, .start = ledger_now(&family_of(box)->ledger)};
}

static void charge(const service *self, uint64_t calls, uint64_t bytes) {
    ledger_charge(&family_of(self->box)->ledger, self->kind, self->start, calls, bytes);
}

static covey_status service_end(const service *self, covey_status status, uint64_t bytes) {
    /* Only a flush waits for MPI, which may take until the receiver's next call. */
    if (status == COVEY_OK && family_of(self->box)->other_hosts)
        family_advance(family_of(self->box));
    charge(self, 1, bytes);
    return status == COVEY_OK ? family_check(family_of(self->box)) : status;
}

static bool may_run(const void *context, int command) {
    const service *self = context;
    const covey_mailbox *box = self->box;
    return box->depth < DEEPEST_REENTRY || command >= box->command_count ||
           !box->commands[command].running || (self->awaited && self->awaited->command == command);
}

static bool take_from_lane(const service *self, covey_lane which, taken_mail *taken) {
    covey_mailbox *box = self->box;
    const buffer_queue *inbox = &box->queues.lanes[which].inbox;
    if (box->deferred.messages && deferred_take(&box->deferred, which, may_run, self, taken))
        return true;
    if (!inbox->first) queues_collect(&box->queues, which);
    while (inbox->first) {
        *taken = queues_take(&box->queues, which);
        if (may_run(self, taken->mail.command)) return true;
        if (!deferred_put(&box->deferred, &box->queues.spares, &taken->mail))
            group_refuse(group_of(box), COVEY_ERR_MEMORY, "out of memory");
        queues_release(&box->queues, taken->buffer);
    }
    return false;
}

static covey_status run_handler(service *self, taken_mail *taken) {
    const covey_mail *mail = &taken->mail;
    covey_mailbox *box = self->box;
    covey_group *group = group_of(box);
    if (mail->command >= box->command_count || !box->commands[mail->command].known)
        return group_refuse(group, COVEY_ERR_MISMATCH,
                            "it has no handler for command %d, which rank %d sent", mail->command,
                            group_job_rank(group, mail->source));
    for (covey_expectation *each = box->expectations; each; each = each->next)
        if (each->command == mail->command && each->missing &&
            (!each->predicate || each->predicate(mail, each->context)))
            each->missing--;
    command_entry entry = box->commands[mail->command];
    if (!entry.handler) return COVEY_OK;

    charge(self, 0, 0);
    box->depth++;
    box->commands[mail->command].running++;
    taken_mail *outer = box->keepable;
    box->keepable = taken;
    covey_status status = entry.handler(box, mail, entry.context);
    box->keepable = outer;
    box->commands[mail->command].running--;
    box->depth--;
    self->start = ledger_now(&group->family->ledger);
    if (status == COVEY_OK) return COVEY_OK;
    return group_refuse(group, status, "its handler for command %d failed: %s", mail->command,
                        covey_error());
}

/* Handlers may keep a rank busy for ever, so that it never stalls and finds no lost rank that way.
 */
static covey_status look_for_lost_ranks(const service *self) {
    family *owner = family_of(self->box);
    /* The ledger has read the ticks, unless its clock is off or no handler has run. */
    bool is_known = self->start && (self->handled + 1) % GLANCE_MOVES;
    if (!family_inspection_is_due(owner, is_known ? self->start : clock_ticks())) return COVEY_OK;
    self->box->queues.needs_peers = true;
    engine_wake(&self->box->queues.engine);
    covey_status status = family_inspect_in_passing(owner);
    self->box->queues.needs_peers = false;
    return status;
}

/* Serves a message if one has arrived. */
static covey_status serve_next(service *self, bool *found) {
    covey_mailbox *box = self->box;
    family_advance(family_of(box));
    taken_mail taken;
    *found = take_from_lane(self, COVEY_PRIORITY, &taken) ||
             (self->lowest == COVEY_ORDINARY && take_from_lane(self, COVEY_ORDINARY, &taken));
    covey_status status = family_check(family_of(box));
    if (!*found) return status;
    if (status == COVEY_OK) status = look_for_lost_ranks(self);
    if (status == COVEY_OK) status = run_handler(self, &taken);
    family_of(box)->ledger.operations[OPERATION_MAILBOX_SERVE].bytes += taken.mail.bytes;
    if (taken.buffer) queues_release(&box->queues, taken.buffer);
    box->queues.finished++;
    self->handled++;
    return status;
}

static bool has_mail_or_is_over(void *context) {
    const service *self = context;
    const mail_lane *lanes = self->box->queues.lanes;
    return lanes[COVEY_PRIORITY].inbox.first || lanes[self->lowest].inbox.first ||
           self->is_over(self);
}

static covey_status await_mail(service *self) {
    mail_queues *queues = &self->box->queues;
    covey_group *group = group_of(self->box);
    queues->listening = MAIL_LANES - (int)self->lowest;
    queues->needs_peers = !self->request;
    engine_wake(&queues->engine);
    covey_status status =
        group->size == 1 && !self->request && !queues_advance(&queues->engine) &&
                !has_mail_or_is_over(self)
            ? group_refuse(group, COVEY_ERR_ARGUMENT, "it waits for mail that only it could send")
            : group_await(group, has_mail_or_is_over, self);
    queues->listening = 0;
    queues->needs_peers = false;
    return status;
}

static covey_status serve_until(service *self, bool (*is_over)(const service *)) {
    self->is_over = is_over;
    while (!is_over(self)) {
        bool found;
        COVEY_TRY(serve_next(self, &found));
        if (!found) COVEY_TRY(await_mail(self));
    }
    return COVEY_OK;
}

static covey_status check_box(const covey_mailbox *box, covey_lane which) {
    if (box && (unsigned)which < MAIL_LANES) return family_check(family_of(box));
    covey_set_error(COVEY_ERR_ARGUMENT,
                    box ? "a lane is COVEY_ORDINARY or COVEY_PRIORITY" : "the mailbox is NULL");
    return COVEY_ERR_ARGUMENT;
}

static covey_status check_command(int command) {
    if ((unsigned)command <= COVEY_MAX_COMMAND) return COVEY_OK;
    covey_set_error(COVEY_ERR_ARGUMENT, "commands are 0 to %d, not %d", COVEY_MAX_COMMAND, command);
    return COVEY_ERR_ARGUMENT;
}

/* A full priority inbox may hide a pause. Priority sends heed one only after the limit's worth. */
static bool is_held_up(const covey_mailbox *box, covey_lane which) {
    const mail_queues *queues = &box->queues;
    return queues->lanes[COVEY_PRIORITY].inbox_bytes >= queues->limit ||
           (queues->pauses && (which == COVEY_ORDINARY || box->since_pause >= queues->limit));
}

static bool has_room(const service *self) {
    return self->box->queues.lanes[self->sending].backlog_bytes <= self->most_backlog &&
           !is_held_up(self->box, self->sending);
}

/* `before` is the lane's backlog without this message, which may itself be of any size. */
static covey_status apply_back_pressure(service *self, covey_lane which, size_t before,
                                        size_t bytes) {
    covey_mailbox *box = self->box;
    mail_queues *queues = &box->queues;
    if (box->depth > 0) {
        queues_pause_if_congested(queues, which);
        return COVEY_OK;
    }
    box->since_pause = queues->pauses ? box->since_pause + sizeof(mail_buffer) + bytes : 0;
    box->since_look += LEAST_MESSAGE_COST + bytes;
    if (box->since_look >= BYTES_BETWEEN_LOOKS) {
        box->since_look = 0;
        family_advance(family_of(box));
        queues_collect(queues, COVEY_PRIORITY);
    }
    if (before < queues->limit && !is_held_up(box, which)) return COVEY_OK;
    self->sending = which;
    self->most_backlog = queues->limit / 2 + bytes;
    return serve_until(self, has_room);
}

static covey_status post(covey_mailbox *box, const int *to, covey_lane which, int command,
                         const void *data, size_t bytes) {
    COVEY_TRY(check_box(box, which));
    COVEY_TRY(check_command(command));
    if ((!data && bytes) || bytes > PTRDIFF_MAX)
        return covey_set_error(COVEY_ERR_ARGUMENT, "the payload is NULL or larger than any buffer");
    if (to && (unsigned)*to >= (unsigned)group_of(box)->size)
        return covey_set_error(COVEY_ERR_ARGUMENT, "rank %d is not among the group's %d ranks", *to,
                               group_of(box)->size);
    service call = service_begin(box, OPERATION_MAILBOX_SEND, COVEY_ORDINARY);
    size_t before = box->queues.lanes[which].backlog_bytes;
    if (to)
        queues_send(&box->queues, *to, which, command, data, bytes);
    else
        queues_broadcast(&box->queues, which, command, data, bytes);
    return service_end(&call, apply_back_pressure(&call, which, before, bytes), bytes);
}

covey_status covey_mailbox_send(covey_mailbox *mailbox, int to, covey_lane which, int command,
                                const void *data, size_t bytes) {
    return post(mailbox, &to, which, command, data, bytes);
}

covey_status covey_mailbox_broadcast(covey_mailbox *mailbox, covey_lane which, int command,
                                     const void *data, size_t bytes) {
    return post(mailbox, NULL, which, command, data, bytes);
}

static size_t collect_all(covey_mailbox *box, covey_lane lowest) {
    for (int which = COVEY_PRIORITY; which >= (int)lowest; which--)
        while (queues_collect(&box->queues, which)) continue;
    return box->queues.incoming + box->deferred.messages;
}

/* Inspections in a poll find lost ranks. */
static covey_status poll_peers(covey_mailbox *box) {
    box->queues.needs_peers = true;
    engine_wake(&box->queues.engine);
    covey_status status = family_poll(family_of(box));
    box->queues.needs_peers = false;
    return status;
}

covey_status covey_mailbox_poll(covey_mailbox *mailbox, covey_lane lowest, size_t *handled) {
    if (handled) *handled = 0;
    COVEY_TRY(check_box(mailbox, lowest));
    service call = service_begin(mailbox, OPERATION_MAILBOX_SERVE, lowest);
    collect_all(mailbox, lowest);
    const mail_lane *lanes = mailbox->queues.lanes;
    covey_status status = lanes[COVEY_PRIORITY].inbox.first || lanes[lowest].inbox.first
                              ? COVEY_OK
                              : poll_peers(mailbox);
    /* No more than have arrived, so that a flood cannot keep the caller here. */
    size_t arrived = collect_all(mailbox, lowest);
    for (bool found = true; status == COVEY_OK && found && call.handled < arrived;)
        status = serve_next(&call, &found);
    if (handled) *handled = call.handled;
    return service_end(&call, status, 0);
}

static bool has_handled_one(const service *self) { return self->handled > 0; }

covey_status covey_mailbox_wait(covey_mailbox *mailbox, covey_lane lowest) {
    COVEY_TRY(check_box(mailbox, lowest));
    service call = service_begin(mailbox, OPERATION_MAILBOX_SERVE, lowest);
    return service_end(&call, serve_until(&call, has_handled_one), 0);
}

covey_status covey_mailbox_expect(covey_mailbox *mailbox, int command, size_t count,
                                  covey_predicate_fn *predicate, void *context,
                                  covey_expectation **expectation) {
    if (!expectation) return covey_set_error(COVEY_ERR_ARGUMENT, "an expectation needs a place");
    *expectation = NULL;
    COVEY_TRY(check_box(mailbox, COVEY_ORDINARY));
    COVEY_TRY(check_command(command));
    covey_expectation *made = malloc(sizeof *made);
    if (!made) return error_no_memory();
    *made = (covey_expectation){mailbox->expectations, command, count, predicate, context};
    mailbox->expectations = *expectation = made;
    return COVEY_OK;
}

static covey_expectation **link_to(covey_mailbox *box, const covey_expectation *wanted) {
    covey_expectation **link = &box->expectations;
    while (*link && *link != wanted) link = &(*link)->next;
    return link;
}

static bool is_met(const service *self) { return self->awaited->missing == 0; }

covey_status covey_mailbox_wait_for(covey_mailbox *mailbox, covey_lane lowest,
                                    covey_expectation **expectation) {
    if (!mailbox) return check_box(mailbox, lowest);
    covey_expectation *awaited = expectation ? *link_to(mailbox, *expectation) : NULL;
    if (!awaited)
        return covey_set_error(COVEY_ERR_ARGUMENT, "the expectation is not one of this mailbox's");
    *expectation = NULL;
    covey_status status = check_box(mailbox, lowest);
    if (status == COVEY_OK) {
        service call = service_begin(mailbox, OPERATION_MAILBOX_SERVE, lowest);
        call.awaited = awaited;
        status = service_end(&call, serve_until(&call, is_met), 0);
    }
    *link_to(mailbox, awaited) = awaited->next;
    free(awaited);
    return status;
}

static bool is_flushed(const service *self) {
    return !self->box->queues.outgoing && !self->box->queues.congested;
}

static bool at_once(void *context) {
    (void)context;
    return true;
}

covey_status covey_mailbox_flush(covey_mailbox *mailbox) {
    COVEY_TRY(check_box(mailbox, COVEY_ORDINARY));
    service call = service_begin(mailbox, OPERATION_MAILBOX_SERVE, COVEY_ORDINARY);
    covey_status status = serve_until(&call, is_flushed);
    if (status == COVEY_OK) status = group_await(group_of(mailbox), at_once, NULL);
    return service_end(&call, status, 0);
}

size_t covey_mailbox_pending(covey_mailbox *mailbox) {
    if (check_box(mailbox, COVEY_ORDINARY) != COVEY_OK) return 0;
    service call = service_begin(mailbox, OPERATION_MAILBOX_SERVE, COVEY_ORDINARY);
    size_t pending = poll_peers(mailbox) == COVEY_OK ? collect_all(mailbox, COVEY_ORDINARY) : 0;
    charge(&call, 0, 0);
    return pending;
}

size_t covey_mailbox_outgoing(const covey_mailbox *mailbox) {
    return mailbox ? mailbox->queues.outgoing : 0;
}

covey_status covey_mailbox_on(covey_mailbox *mailbox, int command, covey_handler_fn *handler,
                              void *context) {
    COVEY_TRY(check_box(mailbox, COVEY_ORDINARY));
    COVEY_TRY(check_command(command));
    if (command >= mailbox->command_count) {
        int count = 2 * command + 1;
        command_entry *commands = realloc(mailbox->commands, (size_t)count * sizeof *commands);
        if (!commands) return error_no_memory();
        mailbox->commands = commands;
        while (mailbox->command_count < count)
            commands[mailbox->command_count++] = (command_entry){0};
    }
    command_entry *entry = &mailbox->commands[command];
    *entry = (command_entry){handler, context, entry->running, true};
    return COVEY_OK;
}

covey_status covey_mailbox_keep(covey_mailbox *mailbox, covey_payload **payload) {
    if (!mailbox || !payload || !mailbox->keepable)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "only a handler can keep a payload, once, and it needs a place");
    *payload = (covey_payload *)queues_hand_over(&mailbox->queues, mailbox->keepable);
    if (!*payload) return error_no_memory();
    mailbox->keepable = NULL;
    return COVEY_OK;
}

const void *covey_payload_data(const covey_payload *payload) {
    return payload ? queues_payload((const mail_buffer *)payload) : NULL;
}

void covey_payload_free(covey_payload *payload) {
    if (payload) queues_discard((mail_buffer *)payload);
}

/* Begins a sum, or with no counts makes a barrier, whose time goes to the service's kind. */
static covey_status meet(service *self, uint64_t counts[2], covey_request **request) {
    covey_group *group = group_of(self->box);
    ledger *account = &group->family->ledger;
    charge(self, 0, 0);
    operation before = account->outer;
    account->outer = self->kind;
    covey_status status =
        counts ? covey_iallreduce(group, counts, counts, 2, COVEY_U64, COVEY_SUM, request)
               : covey_barrier(group);
    account->outer = before;
    self->start = ledger_now(&group->family->ledger);
    return status;
}

static bool has_sum(const service *self) { return self->request->done; }

/* Sums the ranks' counts in waves. If all that was sent by one wave had been handled by the wave
 * before, then between the two nothing was on its way and no handler ran, so nothing ever will. */
static covey_status settle(service *self) {
    const mail_queues *queues = &self->box->queues;
    for (uint64_t finished_before = UINT64_MAX;;) {
        self->request = NULL;
        for (bool found = true; found;) COVEY_TRY(serve_next(self, &found));
        COVEY_TRY(serve_until(self, is_flushed));
        uint64_t counts[2] = {queues->sent, queues->finished};
        covey_request *sum;
        COVEY_TRY(meet(self, counts, &sum));
        sum->is_awaited = true;
        self->request = sum;
        covey_status status = serve_until(self, has_sum), summed = covey_wait(&sum);
        if (status != COVEY_OK || summed != COVEY_OK) return status == COVEY_OK ? summed : status;
        /* The barrier keeps what a quick rank sends next from being served by a slow one here. */
        if (counts[0] == finished_before) return meet(self, NULL, NULL);
        finished_before = counts[1];
    }
}

static covey_status refuse_in_handler(covey_mailbox *box) {
    return group_refuse(group_of(box), COVEY_ERR_ARGUMENT,
                        "a handler cannot settle or shut down its mailbox");
}

covey_status covey_mailbox_settle(covey_mailbox *mailbox) {
    COVEY_TRY(check_box(mailbox, COVEY_ORDINARY));
    if (mailbox->depth > 0) return refuse_in_handler(mailbox);
    service call = service_begin(mailbox, OPERATION_MAILBOX_SETTLE, COVEY_ORDINARY);
    return service_end(&call, settle(&call), 0);
}

covey_status covey_mailbox_shutdown(covey_mailbox *mailbox) {
    if (!mailbox) return COVEY_OK;
    if (mailbox->depth > 0) return refuse_in_handler(mailbox);
    covey_status status = covey_mailbox_settle(mailbox);
    mailbox->closing = true;
    covey_status freed = covey_group_free(group_of(mailbox));
    return status == COVEY_OK ? freed : status;
}

/* The mailbox ends with its group: in a shutdown, or when covey_run frees what a rank left. */
static void close_box(engine *base) {
    covey_mailbox *box = (covey_mailbox *)base;
    if (!box->closing)
        family_fail(base->group->family, COVEY_ERR_RANK_LOST,
                    "rank %d left without shutting down its mailbox",
                    group_job_rank(base->group, base->group->rank));
    deferred_destroy(&box->deferred);
    for (covey_expectation *next; box->expectations; box->expectations = next) {
        next = box->expectations->next;
        free(box->expectations);
    }
    base->group->messages = NULL;
    queues_destroy(&box->queues);
    free(box->commands);
    free(box);
}

static covey_status open_box(covey_group *own, size_t limit, covey_mailbox **mailbox) {
    static const engine_class class = {queues_advance, queues_inspect, queues_abandon, close_box};
    covey_mailbox *made = calloc(1, sizeof *made);
    if (!made) return group_refuse(own, COVEY_ERR_MEMORY, "out of memory");
    bool whole = queues_init(&made->queues, &class, own, limit);
    own->messages = &made->queues.engine;
    group_attach(own->messages);
    if (!whole) return group_refuse(own, COVEY_ERR_MEMORY, "out of memory");
    /* Nothing is sent before every rank's lanes are the mailbox's. */
    COVEY_TRY(covey_barrier(own));
    *mailbox = made;
    return COVEY_OK;
}

covey_status covey_mailbox_create(covey_group *group, size_t limit, covey_mailbox **mailbox) {
    if (!group) return group_missing();
    if (!mailbox) return group_refuse(group, COVEY_ERR_ARGUMENT, "a mailbox needs a place");
    *mailbox = NULL;
    if (limit == 0) limit = COVEY_DEFAULT_MAILBOX_BYTES;
    if (limit > SIZE_MAX / 4) limit = SIZE_MAX / 4;
    covey_group *own = NULL;
    operation before = ledger_enter_outer(&group->family->ledger, OPERATION_MAILBOX_CREATE);
    covey_status status = covey_group_split(group, 0, 0, &own);
    if (status == COVEY_OK) status = open_box(own, limit, mailbox);
    if (status != COVEY_OK) covey_group_free(own);
    ledger_leave_outer(&group->family->ledger, before);
    return status;
}
