#include "learn/agree.h"
#include "learn/density/blending.h"
#include "learn/density/train.h"

#include <covey/collectives.h>
#include <covey/system.h>
#include <covey/timing.h>
#include <math.h>

enum { MAILBOX_BYTES = 1 << 30 /* the master bounds what is under way, so sends need not wait */ };

#define REQUIRE(condition, ...)                                                                    \
    if (!(condition)) return covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)

/* What rank 0 has decided. */
typedef struct course {
    int blends, crew;
} course;

static covey_status lead(master *m, const covey_density *earlier) {
    covey_status status = master_listen(m);
    if (status == COVEY_OK) status = train(m, earlier);
    m->self->stopped = true;
    covey_status told = covey_mailbox_broadcast(m->self->box, COVEY_PRIORITY, MAIL_STOP, NULL, 0);
    return status == COVEY_OK ? told : status;
}

static covey_status follow(worker *self) {
    while (!self->stopped) COVEY_TRY(covey_mailbox_wait(self->box, COVEY_ORDINARY));
    return COVEY_OK;
}

/* Rank 0 has the model before and after. */
static covey_status work_together(covey_group *group, const covey_density_options *options,
                                  master *m, const covey_density *earlier) {
    const bool leads = covey_rank(group) == 0;
    worker self = {.group = group, .options = options, .model = m->model};
    COVEY_TRY(covey_mailbox_create(group, MAILBOX_BYTES, &self.box));
    m->self = &self;
    covey_status status = worker_listen(&self);
    if (status != COVEY_OK) covey_abort(group, covey_error());
    if (status == COVEY_OK) status = leads ? lead(m, earlier) : follow(&self);
    covey_status closed = covey_mailbox_shutdown(self.box);
    m->self = NULL;
    worker_free(&self);
    master_free(m);
    if (!leads) covey_density_free(self.model);
    return closed == COVEY_OK ? agree(group, status) : closed;
}

static covey_status begin(covey_group *group, const covey_density_rows *given,
                          const covey_density_options *options, const covey_density *earlier,
                          master *m, course *plan) {
    REQUIRE(options && (given || covey_rank(group)), "the options or rank 0's rows are NULL");
    COVEY_TRY(covey_density_check_options(options));
    if (covey_rank(group)) return COVEY_OK;
    const bool any = options->method == COVEY_DENSITY_AUTO_METHOD;
    plan->blends = any ? !find_grid_option(options) : options->method == COVEY_DENSITY_BLEND;
    if (earlier) {
        REQUIRE(any || plan->blends == (earlier->blend != NULL),
                "a model that learns more keeps its method");
        plan->blends = earlier->blend != NULL;
    }
    const int ranks = covey_size(group);
    COVEY_TRY(covey_phase_begin(group, "read"));
    COVEY_TRY(end_phase(
        group, plan->blends
                   ? start_blending(m->rows, given, options, earlier, ranks, &m->model, &plan->crew)
                   : start_model(m->rows, given, options, earlier, ranks, &m->model)));
    const supply *rows = m->rows;
    return rows->reader
               ? columns_report(rows->reader, &rows->columns, m->model, m->result->columns_taken)
               : COVEY_OK;
}

covey_status covey_density_fit(covey_group *group, const covey_density_rows *given,
                               const covey_density_options *options, const covey_density *earlier,
                               covey_density **model, covey_density_result *result) {
    REQUIRE(group && model, "the group or the model's place is NULL");
    const double start = covey_seconds();
    supply rows = {0};
    covey_density_result own = {0};
    master m = {.rows = &rows, .result = &own};
    course plan = {0};
    covey_status status = covey_pool_memory(group);
    if (status == COVEY_OK) status = agree(group, begin(group, given, options, earlier, &m, &plan));
    if (status == COVEY_OK) status = covey_broadcast(group, &plan, sizeof plan, COVEY_U8, 0);
    if (status == COVEY_OK)
        status = plan.blends ? finish_blending(group, plan.crew, options, m.model, &own)
                             : work_together(group, options, &m, earlier);
    if (status == COVEY_OK) status = covey_density_share(group, &m.model);
    own.rows = rows.count;
    own.rows_outside = rows.outside;
    own.rows_unlabelled = rows.unlabelled;
    if (rows.reader)
        own.ignored_columns = rows_columns(rows.reader).width - rows.dims - rows.labelled;
    own.read_seconds = rows.seconds;
    supply_close(&rows);
    own.fit_seconds = covey_seconds() - start - own.read_seconds;
    if (status == COVEY_OK) status = covey_broadcast(group, &own, sizeof own, COVEY_U8, 0);
    if (status != COVEY_OK) covey_density_free(m.model);
    *model = status == COVEY_OK ? m.model : NULL;
    if (result) *result = own;
    return status;
}
