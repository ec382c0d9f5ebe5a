#include "learn/density/worker.h"

#include "learn/density/refine.h"

#include <covey/timing.h>

covey_status parcel_resize(parcel *self, size_t bytes) {
    self->bytes = bytes;
    return grow_array(&self->data, &self->room, bytes, 1);
}

covey_status end_phase(covey_group *group, covey_status status) {
    covey_status ended = covey_phase_end(group);
    return status == COVEY_OK ? ended : status;
}

static covey_status sum_batch(worker *self, const batch_head *job, parcel *reply) {
    const covey_density *model = self->model;
    const batch rows = batch_after(job, sizeof *job, job->count, model->points.dims);
    const size_t values = model->class_count * (1 + model->points.count - job->first);
    COVEY_TRY(parcel_resize(reply, sizeof *job + values * sizeof(double)));
    batch_head *head = reply->data;
    *head = *job;
    head->end = model->points.count;
    COVEY_TRY(summer_prepare(&self->sums, model, job->first));
    return (job->counts_overlaps ? count_overlaps : summer_sum_classes)(&self->sums, model, &rows,
                                                                        (double *)(head + 1));
}

covey_status worker_sum(worker *self, const batch_head *job, parcel *reply) {
    COVEY_TRY(covey_phase_begin(self->group, "sums"));
    COVEY_TRY(end_phase(self->group, sum_batch(self, job, reply)));
    const covey_density_options *options = self->options;
    covey_density_progress progress = {covey_rank(self->group), job->step, job->number,
                                       job->batches};
    return options->on_batch ? options->on_batch(&progress, options->context) : COVEY_OK;
}

static covey_status take_model(worker *self, const covey_mail *mail) {
    covey_density_free(self->model);
    return covey_density_decode(mail->data, mail->bytes, &self->model);
}

static covey_status do_batch(worker *self, const covey_mail *mail) {
    const batch_head *job = mail->data;
    /* The lanes keep no order between them, so the batch may have passed its grid. */
    while (self->version < job->version && !self->failed)
        COVEY_TRY(covey_mailbox_wait(self->box, COVEY_PRIORITY));
    if (self->failed) return COVEY_OK;
    COVEY_TRY(worker_sum(self, job, &self->reply));
    return covey_mailbox_send(self->box, 0, COVEY_ORDINARY, MAIL_SUMS, self->reply.data,
                              self->reply.bytes);
}

static covey_status solve(worker *self, solve_head *job) {
    const bool is_first_keeper = covey_rank(self->group) == keeper_of(self->group, 0);
    COVEY_TRY(solver_prepare(&self->solver, self->model, &job->plan, self->options->factor_path,
                             is_first_keeper));
    job->was_stored = self->solver.was_stored && is_first_keeper;
    if (!job->vectors) return COVEY_OK;
    return solver_solve(&self->solver, self->model, job->class_index, (double *)(job + 1),
                        job->vectors);
}

static covey_status do_solve(worker *self, const covey_mail *mail) {
    COVEY_TRY(parcel_resize(&self->reply, mail->bytes));
    solve_head *job = memcpy(self->reply.data, mail->data, mail->bytes);
    COVEY_TRY(covey_phase_begin(self->group, "solve"));
    COVEY_TRY(end_phase(self->group, solve(self, job)));
    return covey_mailbox_send(self->box, 0, COVEY_PRIORITY, MAIL_SOLVED, job, mail->bytes);
}

static covey_status do_validate(worker *self, const covey_mail *mail) {
    validate_head job = *(const validate_head *)mail->data;
    const batch sample = batch_after(mail->data, sizeof job, job.count, self->model->points.dims);
    COVEY_TRY(covey_phase_begin(self->group, "validate"));
    COVEY_TRY(end_phase(self->group, cross_validate(self->model, &sample, &job.how, &job.loss)));
    return covey_mailbox_send(self->box, 0, COVEY_PRIORITY, MAIL_VALIDATED, &job, sizeof job);
}

/* A failed job goes to the master, which ends the fit and leaves the group usable. */
static covey_status on_job(covey_mailbox *box, const covey_mail *mail, void *context) {
    static covey_status (*const jobs[])(worker *,
                                        const covey_mail *) = {[MAIL_MODEL] = take_model,
                                                               [MAIL_BATCH] = do_batch,
                                                               [MAIL_SOLVE] = do_solve,
                                                               [MAIL_VALIDATE] = do_validate};
    worker *self = context;
    self->version += mail->command == MAIL_MODEL;
    self->stopped |= mail->command == MAIL_STOP;
    if (self->stopped || self->failed) return COVEY_OK;
    job_failure failure = {jobs[mail->command](self, mail), ""};
    if (failure.status == COVEY_OK) return COVEY_OK;
    self->failed = true;
    snprintf(failure.message, sizeof failure.message, "%s", covey_error());
    return covey_mailbox_send(box, 0, COVEY_PRIORITY, MAIL_FAILED, &failure, sizeof failure);
}

/* A long message moves only while both ends make calls. This one serves nothing. */
static void keep_mail_moving(void *context) { covey_mailbox_pending(((worker *)context)->box); }

covey_status worker_listen(worker *self) {
    if (covey_size(self->group) > 1)
        self->sums = (summer){.pause = keep_mail_moving, .context = self};
    for (int command = MAIL_MODEL; command <= MAIL_STOP; command++)
        COVEY_TRY(covey_mailbox_on(self->box, command, on_job, self));
    return COVEY_OK;
}

void worker_free(worker *self) {
    summer_free(&self->sums);
    solver_free(&self->solver);
    free(self->reply.data);
}
