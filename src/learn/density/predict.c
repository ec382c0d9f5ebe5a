#include "learn/density/predict.h"

#include "data/block.h"
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/density/blend/blend.h"
#include "learn/density/columns.h"

#include <covey/collectives.h>
#include <covey/system.h>
#include <math.h>

enum { CHUNK_VALUES = 1 << 16 }; /* per rank, so that a chunk stays in cache */

/* Rank 0 has the first `own` rows, and the others share the rest. */
typedef struct chunk {
    size_t count, own;
    size_t densities; /* whether they are wanted */
} chunk;

typedef struct predictor {
    covey_group *group; /* NULL when working alone */
    const covey_density *model;
    size_t ranks, room; /* rows in a chunk */
    double *rows, *values, *slopes;
    size_t *counts; /* by rank */
} predictor;

/* Returns this rank's count. */
static size_t deal(predictor *self, chunk part, size_t per_row) {
    const size_t rest = part.count - part.own, others = self->ranks - 1;
    self->counts[0] = part.own * per_row;
    for (size_t i = 0; i < others; i++)
        self->counts[i + 1] = (rest * (i + 1) / others - rest * i / others) * per_row;
    return self->counts[covey_rank(self->group)];
}

/* A chunk without rows ends the others' help. */
static covey_status hand_out(predictor *self, chunk *part) {
    if (!self->group) return COVEY_OK;
    COVEY_TRY(covey_broadcast(self->group, part, sizeof *part, COVEY_U8, 0));
    if (!part->count) return COVEY_OK;
    const size_t own = deal(self, *part, self->model->points.dims);
    return covey_scatterv(self->group, self->rows, self->counts, NULL, self->rows, own, COVEY_F64,
                          0);
}

static covey_status collect(predictor *self, chunk part) {
    if (!self->group || !part.count) return COVEY_OK;
    const size_t own = deal(self, part, self->model->class_count + 1);
    return covey_gatherv(self->group, self->values, own, self->values, self->counts, NULL,
                         COVEY_F64, 0);
}

static covey_status evaluate(predictor *self, size_t count, bool densities) {
    const covey_density *model = self->model;
    if (model->blend)
        return blend_evaluate(model->blend, self->rows, count, densities, self->values);
    if (model->stretches)
        stretch_rows(model->stretches, model->points.dims, self->rows, count, self->slopes);
    COVEY_TRY(model_evaluate(model, self->rows, count, false, self->values));
    for (size_t i = 0; model->stretches && i < count; i++) {
        double *scale = &self->values[(i + 1) * (model->class_count + 1) - 1];
        if (*scale != 0) *scale *= self->slopes[i];
    }
    return COVEY_OK;
}

/* A failure of its own goes to `*status`, since rank 0 still expects its values. */
static covey_status help(predictor *self, covey_status *status) {
    for (chunk part = {0};;) {
        COVEY_TRY(hand_out(self, &part));
        if (!part.count) return COVEY_OK;
        if (*status == COVEY_OK) *status = evaluate(self, deal(self, part, 1), part.densities);
        COVEY_TRY(collect(self, part));
    }
}

/* Rank 0 reads and writes while the others evaluate, so it keeps fewer rows. `burden` is the time
 * that it spends so on a row, over the time of evaluating one. It always keeps some, to measure. */
static size_t own_share(const predictor *self, size_t count, double burden) {
    const double ranks = (double)self->ranks;
    return (size_t)ceil((double)count * fmax(1 - (ranks - 1) * burden, 0.0625) / ranks);
}

static covey_status lead(predictor *self, chunk_source *source, covey_status *status) {
    *status = source->begin(source->context, self->room);
    const double began = covey_seconds();
    double handling = 0, evaluating = 0, rows_handled = 0, rows_evaluated = 0;
    chunk last = {0}, next;
    for (int slot = 0;; slot = !slot, last = next) {
        double start = covey_seconds();
        next = (chunk){.densities = source->densities};
        if (*status == COVEY_OK)
            *status = source->fill(source->context, slot, self->rows, &next.count);
        if (*status != COVEY_OK) next.count = 0;
        handling += covey_seconds() - start;
        rows_handled += (double)next.count;
        next.own =
            own_share(self, next.count,
                      evaluating > 0 ? handling / rows_handled * rows_evaluated / evaluating : 0);
        COVEY_TRY(collect(self, last));
        COVEY_TRY(hand_out(self, &next));
        start = covey_seconds();
        if (*status == COVEY_OK && last.count)
            source->take(source->context, !slot, self->values, last.count);
        const double taken = covey_seconds();
        handling += taken - start;
        source->seconds = taken - began - handling;
        if (!next.count) return COVEY_OK;
        *status = evaluate(self, next.own, next.densities);
        evaluating += covey_seconds() - taken;
        rows_evaluated += (double)next.own;
    }
}

static covey_status make_room(predictor *self) {
    if (!self->model) return covey_set_error(COVEY_ERR_ARGUMENT, "every rank needs the model");
    const size_t dims = self->model->points.dims, stride = self->model->class_count + 1;
    self->room = self->ranks * (CHUNK_VALUES / (dims + stride) + LANES);
    COVEY_TRY(array_alloc(&self->counts, self->ranks, sizeof *self->counts));
    const bool helps = self->group && covey_rank(self->group);
    const size_t own = helps ? divide_up(self->room, self->ranks - 1) : self->room;
    COVEY_TRY(array_alloc(&self->rows, own * dims, sizeof *self->rows));
    COVEY_TRY(array_alloc(&self->slopes, own, sizeof *self->slopes));
    return array_alloc(&self->values, own * stride, sizeof *self->values);
}

static covey_status run(predictor *self, chunk_source *source) {
    covey_group *group = self->group;
    if (group) COVEY_TRY(covey_pool_memory(group));
    covey_status status = make_room(self);
    COVEY_TRY(group ? agree(group, status) : status);
    COVEY_TRY(group && covey_rank(group) ? help(self, &status) : lead(self, source, &status));
    return group ? agree(group, status) : status;
}

covey_status predict_chunks(covey_group *group, const covey_density *model, chunk_source *source) {
    const size_t ranks = group ? (size_t)covey_size(group) : 1;
    predictor self = {.group = ranks > 1 ? group : NULL, .model = model, .ranks = ranks};
    covey_status status = run(&self, source);
    array_free(self.counts);
    array_free(self.rows);
    array_free(self.slopes);
    array_free(self.values);
    return status;
}

/* Negative densities count as 0. If no class is above 0, each counts by how close it comes. */
void class_probabilities(const covey_density *model, const double *values, double *probabilities) {
    double highest = -INFINITY, sum = 0;
    for (size_t c = 0; c < model->class_count; c++) {
        probabilities[c] = values[c] * model->classes[c].gain * model->classes[c].prior;
        highest = probabilities[c] > highest ? probabilities[c] : highest;
    }
    for (size_t c = 0; c < model->class_count; c++) {
        double score = probabilities[c];
        sum += probabilities[c] = highest > 0        ? (score > 0 ? score : 0)
                                  : score == highest ? 1
                                                     : fabs(highest / score);
    }
    for (size_t c = 0; c < model->class_count; c++) probabilities[c] /= sum;
}

typedef struct matrix_job {
    const covey_density *model;
    const covey_matrix *features;
    const covey_density_answers *answers;
    size_t room, filled, taken; /* rows */
} matrix_job;

static covey_status check_matrix(void *context, size_t room) {
    matrix_job *job = context;
    job->room = room;
    if (!job->features || !job->answers)
        return covey_set_error(COVEY_ERR_ARGUMENT, "rank 0 needs rows and answers");
    COVEY_TRY(check_dense_matrix(job->features, "the features"));
    if (job->features->columns == job->model->points.dims) return COVEY_OK;
    return BAD_DATA("the model has %zu features, and the rows have %zu", job->model->points.dims,
                    job->features->columns);
}

static covey_status copy_chunk(void *context, int slot, double *rows, size_t *count) {
    matrix_job *job = context;
    (void)slot;
    *count = smaller(job->room, job->features->rows - job->filled);
    job->filled += *count;
    return *count ? matrix_rows(job->features, job->filled - *count, *count,
                                model_categories(job->model), NULL, rows)
                  : COVEY_OK;
}

static void store_answers(void *context, int slot, const double *values, size_t count) {
    matrix_job *job = context;
    const covey_density *model = job->model;
    const covey_density_answers *out = job->answers;
    const size_t classes = model->class_count;
    const double volume = model_volume(model);
    (void)slot;
    for (size_t row = job->taken; row < job->taken + count; row++, values += classes + 1) {
        if (out->classes) out->classes[row] = (int32_t)model_choose(model, values);
        if (out->probabilities)
            class_probabilities(model, values, out->probabilities + row * classes);
        for (size_t c = 0; out->densities && c < classes; c++)
            out->densities[row * classes + c] = class_density(model, values, c, volume);
    }
    job->taken += count;
}

static bool wants_densities(const covey_density_answers *answers) {
    return answers && answers->densities;
}

covey_status covey_density_predict(covey_group *group, const covey_density *model,
                                   const covey_matrix *features,
                                   const covey_density_answers *answers) {
    matrix_job job = {.model = model, .features = features, .answers = answers};
    return predict_chunks(group, model,
                          &(chunk_source){check_matrix, copy_chunk, store_answers, &job,
                                          wants_densities(answers), 0});
}
