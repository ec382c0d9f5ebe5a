#include "learn/density/master.h"

enum {
    MAX_LOAD = 3,        /* so that a worker has a batch in hand while the master sums one */
    TICKETS_PER_RANK = 5 /* how far the others may run ahead of a slow rank */
};

static ticket *ticket_for(const master *m, size_t number) {
    return &m->tickets[number & (m->ticket_count - 1)];
}

static covey_status on_sums(covey_mailbox *box, const covey_mail *mail, void *context) {
    master *m = context;
    ticket *own = ticket_for(m, ((const batch_head *)mail->data)->number);
    (void)box;
    COVEY_TRY(parcel_resize(&own->reply, mail->bytes));
    memcpy(own->reply.data, mail->data, mail->bytes);
    own->is_back = true;
    m->loads[mail->source]--;
    return COVEY_OK;
}

/* Classes on the shared grid travel in one job. */
static bool is_in_job(const master *m, size_t first, size_t c) {
    const density_class *classes = m->model->classes;
    return c == first ||
           (plan_shares(&m->plan, &classes[first]) && plan_shares(&m->plan, &classes[c]));
}

static covey_status on_solved(covey_mailbox *box, const covey_mail *mail, void *context) {
    master *m = context;
    const solve_head *head = mail->data;
    const double *alpha = (const double *)(head + 1);
    (void)box;
    for (size_t c = head->class_index, left = head->vectors; left; c++) {
        const density_class *own = &m->model->classes[c];
        if (!is_in_job(m, head->class_index, c)) continue;
        memcpy(own->alpha, alpha, own->count * sizeof *alpha);
        alpha += own->count;
        left--;
    }
    if (!head->vectors) m->loads[mail->source] -= MAX_LOAD;
    m->result->factor_was_stored |= head->was_stored;
    m->awaited--;
    return COVEY_OK;
}

static covey_status on_validated(covey_mailbox *box, const covey_mail *mail, void *context) {
    master *m = context;
    const validate_head *head = mail->data;
    (void)box;
    m->result->losses[head->index] = head->loss;
    m->awaited--;
    return COVEY_OK;
}

static covey_status on_failed(covey_mailbox *box, const covey_mail *mail, void *context) {
    master *m = context;
    (void)box;
    if (m->failure.status == COVEY_OK) m->failure = *(const job_failure *)mail->data;
    return COVEY_OK;
}

/* The mailbox copies a message at both ends. A rank without others sends next to nothing. */
static covey_status hold_for_mail(master *m, size_t messages, size_t bytes) {
    return memory_hold(&m->held, covey_size(m->self->group) > 1 ? 2 * messages * bytes : 0);
}

/* A batch and its reply. */
static size_t ticket_bytes(const master *m) {
    return batch_bytes(smaller(m->self->options->batch, m->rows->count), m->rows->dims) +
           m->model->class_count * m->model->points.count * sizeof(double);
}

covey_status master_listen(master *m) {
    const size_t ranks = (size_t)covey_size(m->self->group);
    size_t tickets = 1; /* a power of two */
    const size_t affordable = ranks > 1 ? memory_room() / 4 / (3 * ticket_bytes(m)) : 1;
    while (2 * tickets <= affordable && tickets < TICKETS_PER_RANK * ranks) tickets *= 2;
    COVEY_TRY(array_alloc(&m->loads, ranks, sizeof *m->loads));
    COVEY_TRY(array_alloc(&m->tickets, tickets, sizeof *m->tickets));
    m->ticket_count = tickets;
    COVEY_TRY(covey_mailbox_on(m->self->box, MAIL_SUMS, on_sums, m));
    COVEY_TRY(covey_mailbox_on(m->self->box, MAIL_SOLVED, on_solved, m));
    COVEY_TRY(covey_mailbox_on(m->self->box, MAIL_VALIDATED, on_validated, m));
    return covey_mailbox_on(m->self->box, MAIL_FAILED, on_failed, m);
}

void master_free(master *m) {
    for (size_t i = 0; i < m->ticket_count; i++) {
        free(m->tickets[i].job.data);
        free(m->tickets[i].reply.data);
    }
    memory_hold(&m->held, 0);
    array_free(m->tickets);
    array_free(m->loads);
    free(m->job.data);
}

static covey_status check_workers(const master *m) {
    if (m->failure.status == COVEY_OK) return COVEY_OK;
    return covey_set_error(m->failure.status, "%s", m->failure.message);
}

static covey_status await_replies(master *m) {
    while (m->awaited && m->failure.status == COVEY_OK)
        COVEY_TRY(covey_mailbox_wait(m->self->box, COVEY_ORDINARY));
    return check_workers(m);
}

covey_status master_publish(master *m) {
    COVEY_TRY(model_prepare(m->model));
    m->self->version++;
    if (covey_size(m->self->group) == 1) return COVEY_OK;
    void *bytes;
    size_t size = 0;
    COVEY_TRY(covey_density_encode(m->model, &bytes, &size));
    covey_status status = memory_take((size_t)covey_size(m->self->group) * size);
    if (status == COVEY_OK)
        status = covey_mailbox_broadcast(m->self->box, COVEY_PRIORITY, MAIL_MODEL, bytes, size);
    free(bytes);
    return status;
}

static batch rows_of(const master *m, const ticket *own) {
    const batch_head *head = own->job.data;
    return batch_after(head, sizeof *head, head->count, m->rows->dims);
}

static covey_status read_batch(master *m, const pass *how, size_t number, size_t batches) {
    ticket *own = ticket_for(m, number);
    const size_t count = smaller(m->self->options->batch, m->rows->count - m->rows->next);
    COVEY_TRY(parcel_resize(&own->job, sizeof(batch_head) + batch_bytes(count, m->rows->dims)));
    *(batch_head *)own->job.data = (batch_head){.number = number,
                                                .count = count,
                                                .first = how->first,
                                                .batches = batches,
                                                .step = m->result->steps,
                                                .counts_overlaps = how->overlaps != NULL};
    const batch rows = rows_of(m, own);
    return supply_read(m->rows, &rows);
}

/* Gives the batch to the worker that holds the fewest, or sums it here if all are full. */
static covey_status hand_out(master *m, ticket *own) {
    batch_head *job = own->job.data;
    job->version = m->self->version;
    int best = 0;
    for (int rank = 1; rank < covey_size(m->self->group); rank++)
        if (m->loads[rank] < (best ? m->loads[best] : MAX_LOAD)) best = rank;
    own->is_back = !best;
    if (!best) return worker_sum(m->self, job, &own->reply);
    m->loads[best]++;
    return covey_mailbox_send(m->self->box, best, COVEY_ORDINARY, MAIL_BATCH, job, own->job.bytes);
}

/* Merges the ids that the reply covers. Returns whether those were the last. */
static bool merge(master *m, const pass *how, const batch_head *reply) {
    const size_t count = reply->end - reply->first;
    const bool complete = reply->end == m->model->points.count;
    const double *from = (const double *)(reply + 1);
    const double kept = how->overlaps ? 1 : 1 - m->self->options->forgetting;
    for (size_t c = 0; c < m->model->class_count; c++, from += 1 + count) {
        density_class *own = &m->model->classes[c];
        if (from[0] == 0) continue;
        double *to = how->overlaps ? how->overlaps + c * (1 + count) + 1 : own->sums + reply->first;
        for (size_t i = 0; i < count; i++) to[i] = kept * to[i] + from[1 + i];
        if (complete && !how->overlaps) own->weight = kept * own->weight + from[0];
    }
    return complete;
}

covey_status master_pass(master *m, const pass *how) {
    const size_t batches = divide_up(m->rows->count, m->self->options->batch);
    COVEY_TRY(hold_for_mail(m, smaller(batches, m->ticket_count), ticket_bytes(m)));
    COVEY_TRY(supply_rewind(m->rows));
    for (size_t merged = 0, read = 0; merged < batches;) {
        ticket *oldest = ticket_for(m, merged);
        COVEY_TRY(covey_mailbox_poll(m->self->box, COVEY_ORDINARY, NULL));
        COVEY_TRY(check_workers(m));
        if (merged < read && oldest->is_back) {
            const batch_head *reply = oldest->reply.data;
            if (merge(m, how, reply)) {
                const batch rows = rows_of(m, oldest);
                merged++;
                if (how->after_batch) COVEY_TRY(how->after_batch(how->context, &rows));
            } else {
                /* The grid grew after it was summed. The master does the new points itself, since
                 * every later batch waits for this one. */
                batch_head *job = oldest->job.data;
                job->first = reply->end;
                m->result->stale_batches++;
                COVEY_TRY(worker_sum(m->self, job, &oldest->reply));
            }
        } else if (read < batches && read - merged < m->ticket_count) {
            COVEY_TRY(read_batch(m, how, read, batches));
            COVEY_TRY(hand_out(m, ticket_for(m, read++)));
        } else {
            COVEY_TRY(covey_mailbox_wait(m->self->box, COVEY_ORDINARY));
        }
    }
    return hold_for_mail(m, 0, 0);
}

static covey_status send_job(master *m, int rank, int command) {
    COVEY_TRY(memory_take(2 * m->job.bytes));
    m->awaited++;
    return covey_mailbox_send(m->self->box, rank, COVEY_PRIORITY, command, m->job.data,
                              m->job.bytes);
}

covey_status master_start_factoring(master *m) {
    const int keeper = keeper_of(m->self->group, 0);
    COVEY_TRY(parcel_resize(&m->job, sizeof(solve_head)));
    *(solve_head *)m->job.data = (solve_head){.plan = m->plan};
    m->loads[keeper] += MAX_LOAD;
    return send_job(m, keeper, MAIL_SOLVE);
}

static covey_status send_solve(master *m, size_t first, bool shared) {
    const covey_density *model = m->model;
    const size_t count = model->classes[first].count;
    size_t vectors = 0;
    for (size_t c = first; c < (shared ? model->class_count : first + 1); c++) {
        const density_class *own = &model->classes[c];
        if (!is_in_job(m, first, c)) continue;
        COVEY_TRY(parcel_resize(&m->job, sizeof(solve_head) + ++vectors * count * sizeof(double)));
        solve_head *head = m->job.data;
        *head = (solve_head){.plan = m->plan, .class_index = first, .vectors = vectors};
        double *means = (double *)(head + 1) + (vectors - 1) * count;
        for (size_t i = 0; i < count; i++)
            means[i] = own->weight > 0 ? own->sums[own->ids[i]] / own->weight : 0;
    }
    return send_job(m, keeper_of(m->self->group, shared ? 0 : first), MAIL_SOLVE);
}

/* The master's own jobs run when it next serves, and meanwhile nothing that it has queued would
 * move. So they are sent last, once the others are on their way. */
static covey_status send_solves(master *m, bool to_self) {
    bool shared_seen = false;
    for (size_t c = 0; c < m->model->class_count; c++) {
        bool shared = plan_shares(&m->plan, &m->model->classes[c]);
        if (!(shared && shared_seen) && !keeper_of(m->self->group, shared ? 0 : c) == to_self)
            COVEY_TRY(send_solve(m, c, shared));
        shared_seen |= shared;
    }
    return to_self ? COVEY_OK : covey_mailbox_flush(m->self->box);
}

covey_status master_solve(master *m) {
    COVEY_TRY(send_solves(m, false));
    COVEY_TRY(send_solves(m, true));
    COVEY_TRY(await_replies(m));
    return model_prepare(m->model);
}

covey_status master_validate(master *m, bool sample_only) {
    const covey_density_options *options = m->self->options;
    const batch *sample = &m->rows->sample;
    const size_t dims = m->rows->dims, count = (size_t)m->result->lambda_count;
    COVEY_TRY(master_publish(m));
    COVEY_TRY(parcel_resize(&m->job, sizeof(validate_head) + batch_bytes(sample->count, dims)));
    validate_head *head = m->job.data;
    const batch sent = batch_after(head, sizeof *head, sample->count, dims);
    memcpy(sent.rows, sample->rows, sample->count * dims * sizeof *sent.rows);
    memcpy(sent.classes, sample->classes, sample->count * sizeof *sent.classes);
    const size_t each = 3 * m->job.bytes + (size_t)head_bytes(dims, m->model->level);
    const size_t at_once = smaller(memory_room() / 4 * 3 / each, count);
    COVEY_TRY(
        hold_for_mail(m, smaller(at_once, (size_t)covey_size(m->self->group)), m->job.bytes / 2));
    /* In rounds of one job per rank, of which the master's is the last; see send_solves. */
    for (size_t i = 0; i < count; i++) {
        const int rank = keeper_of(m->self->group, i);
        *head = (validate_head){
            .how = {m->result->lambdas[i], (size_t)options->folds, options->loss, sample_only},
            .index = i,
            .count = sample->count};
        if (!rank) COVEY_TRY(covey_mailbox_flush(m->self->box));
        COVEY_TRY(send_job(m, rank, MAIL_VALIDATE));
        if (!rank || i + 1 == count || m->awaited >= at_once) COVEY_TRY(await_replies(m));
    }
    return hold_for_mail(m, 0, 0);
}
