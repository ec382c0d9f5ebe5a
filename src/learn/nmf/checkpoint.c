/* The checkpoint file, little-endian: the header, the finished runs, the best of their W and H, the
 * W and H under way, and a CRC-32 of all that. It does not depend on the number of ranks. */
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/nmf/fit.h"

#include <isa-l/crc.h>
#include <unistd.h>

enum { CHECKPOINT_VERSION = 1 };

/* What must be the same for a checkpoint to apply. */
typedef struct job_identity {
    uint64_t rows, columns, k, real_bytes, solver, symmetric, seed, restarts;
    double penalties[6];
} job_identity;

typedef struct checkpoint_header {
    char magic[12];
    uint32_t version;
    job_identity job;
    double mean, norm; /* of the matrix; their rounding depends on the grid */
    int32_t run_count, best, iterations, unused;
} checkpoint_header;

static checkpoint_header describe(const fit *f, int iterations) {
    const covey_nmf_input *input = f->engine.input;
    const covey_nmf_options *options = f->options;
    const covey_nmf_penalty *w = &options->w_penalty, *h = &options->h_penalty;
    size_t rows = input->block.rows.size, columns = input->block.columns.size;
    return (checkpoint_header){.magic = "covey nmf\n",
                               .version = CHECKPOINT_VERSION,
                               .job = {rows,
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

/* Reading and writing list the same parts, so one function does both. */
typedef struct transfer {
    FILE *out;
    stream *in;
    uint32_t crc;
} transfer;

static covey_status pass(transfer *t, const void *bytes, size_t count) {
    if (t->in)
        COVEY_TRY(stream_read(t->in, (void *)bytes, count));
    else
        fwrite(bytes, 1, count, t->out);
    t->crc = crc32_gzip_refl(t->crc, bytes, count);
    return COVEY_OK;
}

static covey_status pass_factors(const fit *f, transfer *t, covey_matrix *w, covey_matrix *h) {
    size_t size = f->engine.kernels->size;
    COVEY_TRY(alloc_factors(f, w, h));
    COVEY_TRY(pass(t, w->values, w->rows * w->columns * size));
    return pass(t, h->values, h->rows * h->columns * size);
}

static covey_status pass_body(const fit *f, transfer *t, const checkpoint_header *header,
                              covey_matrix *w, covey_matrix *h) {
    covey_nmf_result *result = f->result;
    COVEY_TRY(pass(t, result->runs, (size_t)header->run_count * sizeof *result->runs));
    if (header->run_count) COVEY_TRY(pass_factors(f, t, &result->w, &result->h));
    if (header->iterations) COVEY_TRY(pass_factors(f, t, w, h));
    uint32_t computed = t->crc, stored = computed;
    COVEY_TRY(pass(t, &stored, sizeof stored));
    return stored == computed ? COVEY_OK : BAD_DATA("the checkpoint is damaged");
}

static covey_status write_file(const fit *f, int iterations, covey_matrix *w, covey_matrix *h) {
    checkpoint_header header = describe(f, iterations);
    covey_outputs outputs = {0};
    transfer t = {0};
    covey_status status = covey_outputs_open(&outputs, f->options->checkpoint, &t.out);
    if (status == COVEY_OK) status = pass(&t, &header, sizeof header);
    if (status == COVEY_OK) status = pass_body(f, &t, &header, w, h);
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

static covey_status read_contents(const fit *f, transfer *t, checkpoint_header *header,
                                  covey_matrix *w, covey_matrix *h) {
    const checkpoint_header expected = describe(f, 0);
    COVEY_TRY(pass(t, header, sizeof *header));
    if (memcmp(header->magic, expected.magic, sizeof expected.magic) != 0)
        return BAD_DATA("not a checkpoint of covey nmf");
    if (header->version != CHECKPOINT_VERSION)
        return BAD_DATA("the checkpoint's version is %u, and this covey reads version %d",
                        header->version, CHECKPOINT_VERSION);
    const unsigned char *job = (const void *)&header->job,
                        *expected_job = (const void *)&expected.job;
    if (memcmp(job, expected_job, sizeof expected.job) != 0 ||
        !nearly_equal(header->mean, expected.mean) || !nearly_equal(header->norm, expected.norm))
        return BAD_DATA("the checkpoint is for another matrix, k, precision, solver, seed, penalty "
                        "or number of restarts");
    if (header->run_count < 0 || header->iterations < 0 || header->iterations == INT32_MAX ||
        header->run_count > f->options->restarts - (header->iterations > 0) || header->best < 0 ||
        (header->best && header->best >= header->run_count))
        return BAD_DATA("the checkpoint is damaged");
    return pass_body(f, t, header, w, h);
}

static covey_status read_file(const fit *f, checkpoint_header *header, covey_matrix *w,
                              covey_matrix *h) {
    const char *path = f->options->checkpoint;
    if (access(path, F_OK) != 0) return COVEY_OK;
    transfer t = {0};
    covey_status status = stream_open(path, &t.in);
    if (status == COVEY_OK) status = read_contents(f, &t, header, w, h);
    stream_close(t.in);
    return in_file(path, status);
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
