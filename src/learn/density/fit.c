#include "learn/agree.h"
#include "learn/density/train.h"

#include <covey/collectives.h>
#include <covey/system.h>
#include <covey/timing.h>
#include <math.h>

enum {
    MAX_BATCH = 1 << 24,
    MAX_FOLDS = 100,
    MAILBOX_BYTES = 1 << 30 /* the master bounds what is under way, so sends need not wait */
};

covey_density_options covey_density_defaults(void) {
    return (covey_density_options){
        .basis = COVEY_DENSITY_AUTO_BASIS,
        .scale = COVEY_DENSITY_AUTO_SCALE,
        .folds = 5,
        .refine = {.points = 10, .coarsen_threshold = 1, .window = 10, .convergence = 1e-3},
        .batch = 4096,
        .cache_bytes = (size_t)512 << 20};
}

#define REQUIRE(condition, ...)                                                                    \
    if (!(condition)) return covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)

static covey_status check_refinement(const covey_density_refinement *how) {
    REQUIRE(how->steps >= 0 && how->points >= 0 && how->coarsen >= 0,
            "the counts of steps and points cannot be negative");
    REQUIRE((unsigned)how->score <= COVEY_DENSITY_ZERO_CROSSING, "there is no such score");
    REQUIRE((unsigned)how->trigger <= COVEY_DENSITY_CONVERGENCE, "there is no such trigger");
    REQUIRE(how->threshold >= 0 && how->coarsen_threshold >= 0 && how->convergence >= 0,
            "a threshold is 0 or more");
    REQUIRE(how->window >= 2 && how->window <= MAX_WINDOW, "the window is 2 to %d batches",
            MAX_WINDOW);
    REQUIRE(!how->single_pass || how->trigger != COVEY_DENSITY_AFTER_PASS,
            "a single pass needs the periodic or the convergence trigger");
    REQUIRE(!how->coarsen || how->steps, "coarsening happens in steps of refinement; ask for some");
    return COVEY_OK;
}

covey_status covey_density_check_options(const covey_density_options *options) {
    REQUIRE((unsigned)options->basis <= COVEY_DENSITY_AUTO_BASIS, "there is no such basis");
    REQUIRE((unsigned)options->scale <= COVEY_DENSITY_AUTO_SCALE, "there is no such scale");
    REQUIRE((unsigned)options->loss <= COVEY_DENSITY_L2, "there is no such loss");
    REQUIRE((unsigned)options->level <= COVEY_DENSITY_MAX_LEVEL, "the level is 1 to %d",
            COVEY_DENSITY_MAX_LEVEL);
    REQUIRE((unsigned)options->lambda_count <= COVEY_DENSITY_MAX_LAMBDAS &&
                (options->lambdas || !options->lambda_count),
            "give up to %d values of lambda", COVEY_DENSITY_MAX_LAMBDAS);
    for (int i = 0; i < options->lambda_count; i++)
        REQUIRE(isfinite(options->lambdas[i]) && options->lambdas[i] >= 0,
                "lambda is 0 or more, not %g", options->lambdas[i]);
    REQUIRE(!options->factor_path || options->lambda_count == 1,
            "a stored factor is for one lambda; give it");
    REQUIRE(options->folds >= 2 && options->folds <= MAX_FOLDS, "there are 2 to %d folds",
            MAX_FOLDS);
    REQUIRE(options->batch && options->batch <= MAX_BATCH, "a batch has 1 to %d rows", MAX_BATCH);
    REQUIRE(options->forgetting >= 0 && options->forgetting <= 1, "forgetting is 0 to 1");
    return check_refinement(&options->refine);
}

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
                          master *m) {
    REQUIRE(options && (given || covey_rank(group)), "the options or rank 0's rows are NULL");
    COVEY_TRY(covey_density_check_options(options));
    if (covey_rank(group)) return COVEY_OK;
    COVEY_TRY(covey_phase_begin(group, "read"));
    return end_phase(group,
                     start_model(m->rows, given, options, earlier, covey_size(group), &m->model));
}

covey_status covey_density_fit(covey_group *group, const covey_density_rows *given,
                               const covey_density_options *options, const covey_density *earlier,
                               covey_density **model, covey_density_result *result) {
    REQUIRE(group && model, "the group or the model's place is NULL");
    const double start = covey_seconds();
    supply rows = {0};
    covey_density_result own = {0};
    master m = {.rows = &rows, .result = &own};
    covey_status status = covey_pool_memory(group);
    if (status == COVEY_OK) status = agree(group, begin(group, given, options, earlier, &m));
    if (status == COVEY_OK) status = work_together(group, options, &m, earlier);
    if (status == COVEY_OK) status = covey_density_share(group, &m.model);
    own.rows = rows.count;
    own.rows_outside = rows.outside;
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
