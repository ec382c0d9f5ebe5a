/* A checkpoint, in the models' container: the header, the finished runs, the best of their W and H,
 * and the W and H under way. It does not depend on the number of ranks. */
#include "data/inputs.h"
#include "data/model_file.h"
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/nmf/fit.h"

#include <unistd.h>

enum { BODY_PARTS = 5 };

static const model_kind checkpoint_kind = {"nmf", 1};

/* What must be the same for a checkpoint to apply. */
typedef struct job_identity {
    uint64_t rows, columns, k, real_bytes, solver, symmetric, seed, restarts;
    double penalties[6];
} job_identity;

typedef struct checkpoint_header {
    job_identity job;
    double mean, norm; /* of the matrix; their rounding depends on the grid */
    int32_t run_count, best, iterations, unused;
} checkpoint_header;

static checkpoint_header describe(const fit *f, int iterations) {
    const covey_nmf_input *input = f->engine.input;
    const covey_nmf_options *options = f->options;
    const covey_nmf_penalty *w = &options->w_penalty, *h = &options->h_penalty;
    size_t rows = input->block.rows.size, columns = input->block.columns.size;
    return (checkpoint_header){.job = {rows,
                                       columns,
                                       f->engine.k,
                                       input->kernels->size,
                                       options->solver,
                                       options->symmetric,
                                       options->seed,
                                       (uint64_t)options->restarts,
                                       {w->l1, w->l2, w->squared_l1, h->l1, h->l2, h->squared_l1}},
                               .mean = input->sum / (double)rows / (double)columns / input->scale,
                               .norm = sqrt(input->squares) / input->scale,
                               .run_count = f->result->run_count,
                               .best = f->result->best,
                               .iterations = iterations};
}

/* What follows the header. Factors that a reader has yet to fill are allocated. */
static covey_status list_body(const fit *f, const checkpoint_header *header, covey_matrix *w,
                              covey_matrix *h, model_part parts[BODY_PARTS]) {
    covey_nmf_result *result = f->result;
    if (header->run_count) COVEY_TRY(alloc_factors(f, &result->w, &result->h));
    if (header->iterations) COVEY_TRY(alloc_factors(f, w, h));
    parts[0] = (model_part){result->runs, (size_t)header->run_count * sizeof *result->runs};
    const covey_matrix *factors[] = {&result->w, &result->h, w, h};
    for (size_t i = 1; i < BODY_PARTS; i++) {
        const covey_matrix *factor = factors[i - 1];
        size_t count = factor->values ? factor->rows * factor->columns : 0;
        parts[i] = (model_part){count ? factor->values : "", count * f->engine.kernels->size};
    }
    return COVEY_OK;
}

static covey_status write_file(const fit *f, int iterations, covey_matrix *w, covey_matrix *h) {
    checkpoint_header header = describe(f, iterations);
    model_part parts[1 + BODY_PARTS] = {{&header, sizeof header}};
    COVEY_TRY(list_body(f, &header, w, h, parts + 1));
    covey_outputs outputs = {0};
    FILE *out;
    covey_status status = covey_outputs_open(&outputs, f->options->checkpoint, &out);
    if (status == COVEY_OK) model_write(out, &checkpoint_kind, parts, 1 + BODY_PARTS);
    return covey_outputs_commit(&outputs, status);
}

covey_status checkpoint_save(fit *f, int iterations) {
    covey_group *group = f->engine.input->group;
    covey_matrix w = {0}, h = {0};
    stopwatch_switch(&f->watch, STAGE_NONE);
    COVEY_TRY(covey_phase_begin(group, "checkpoint"));
    covey_status status = iterations ? collect_factors(f, false, &w, &h) : COVEY_OK;
    if (status == COVEY_OK)
        status = agree(group, covey_rank(group) ? COVEY_OK : write_file(f, iterations, &w, &h));
    free_factors(&w, &h);
    covey_phase_end(group);
    f->saved_at = covey_seconds();
    return status;
}

static bool nearly_equal(double a, double b) { return fabs(a - b) <= 1e-6 * fabs(b); }

static bool is_sound_run(const covey_nmf_run *run) {
    return run->relative_error >= 0 && !isnan(run->objective) && run->iterations >= 0 &&
           run->stop <= COVEY_NMF_STOP_ITERATIONS;
}

static covey_status read_contents(const fit *f, model_reader *reader, checkpoint_header *header,
                                  covey_matrix *w, covey_matrix *h) {
    const checkpoint_header expected = describe(f, 0);
    COVEY_TRY(model_take(reader, header, 1, sizeof *header));
    const unsigned char *job = (const void *)&header->job,
                        *expected_job = (const void *)&expected.job;
    if (memcmp(job, expected_job, sizeof expected.job) != 0 ||
        !nearly_equal(header->mean, expected.mean) || !nearly_equal(header->norm, expected.norm))
        return BAD_DATA("the checkpoint is for another matrix, k, precision, solver, seed, penalty "
                        "or number of restarts");
    if (header->run_count < 0 || header->iterations < 0 || header->iterations == INT32_MAX ||
        header->run_count > f->options->restarts - (header->iterations > 0) || header->best < 0 ||
        (header->best && header->best >= header->run_count))
        return model_damaged();
    model_part parts[BODY_PARTS];
    COVEY_TRY(list_body(f, header, w, h, parts));
    for (size_t i = 0; i < BODY_PARTS; i++)
        if (parts[i].size) COVEY_TRY(model_take(reader, (void *)parts[i].bytes, parts[i].size, 1));
    const covey_nmf_result *result = f->result;
    bool sound = is_sound_factor(&result->w) && is_sound_factor(&result->h) && is_sound_factor(w) &&
                 is_sound_factor(h);
    for (int i = 0; i < header->run_count; i++) sound &= is_sound_run(&result->runs[i]);
    return sound ? COVEY_OK : model_damaged();
}

static covey_status read_file(const fit *f, checkpoint_header *header, covey_matrix *w,
                              covey_matrix *h) {
    const char *path = f->options->checkpoint;
    if (access(path, F_OK) != 0) return COVEY_OK;
    COVEY_TRY(inputs_note_read(path, path));
    model_reader reader;
    COVEY_TRY(in_file(path, model_open_file(path, &checkpoint_kind, &reader)));
    return in_file(path, model_close(&reader, read_contents(f, &reader, header, w, h)));
}

covey_status checkpoint_load(fit *f, int *iterations, covey_matrix *w, covey_matrix *h) {
    covey_group *group = f->engine.input->group;
    covey_nmf_result *result = f->result;
    checkpoint_header header = {0};
    /* Other ranks get only the factors' shapes. */
    COVEY_TRY(agree(group, covey_rank(group) ? alloc_factors(f, &result->w, &result->h)
                                             : read_file(f, &header, w, h)));
    COVEY_TRY(covey_broadcast(group, &header, sizeof header, COVEY_U8, 0));
    result->run_count = header.run_count;
    result->best = header.best;
    *iterations = header.iterations;
    return covey_broadcast(group, result->runs, (size_t)header.run_count * sizeof *result->runs,
                           COVEY_U8, 0);
}

covey_status checkpoint_settings(const char *path, covey_nmf_options *options,
                                 covey_nmf_input_options *input_options) {
    model_reader reader;
    job_identity job = {0};
    COVEY_TRY(model_open_file(path, &checkpoint_kind, &reader));
    covey_status status = model_take(&reader, &job, 1, sizeof job);
    reader.left = 0; /* the factors are not needed */
    COVEY_TRY(model_close(&reader, status));
    const double *penalties = job.penalties;
    options->solver = (covey_nmf_solver)job.solver;
    options->w_penalty = (covey_nmf_penalty){penalties[0], penalties[1], penalties[2]};
    options->h_penalty = (covey_nmf_penalty){penalties[3], penalties[4], penalties[5]};
    input_options->double_precision = job.real_bytes == sizeof(double);
    bool sound = job.solver <= COVEY_NMF_ADMM;
    for (size_t i = 0; i < 6; i++) sound &= penalties[i] >= 0 && penalties[i] < INFINITY;
    return sound ? COVEY_OK : model_damaged();
}
