#include "learn/density/predict.h"

#include "data/block.h"
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/density/columns.h"

#include <covey/collectives.h>

enum { CHUNK_VALUES = 1 << 16 }; /* per rank, so that a chunk stays in cache */

static size_t deal(predictor *self, size_t count, size_t per_row) {
    const size_t ranks = (size_t)covey_size(self->group);
    for (size_t rank = 0; rank < ranks; rank++)
        self->counts[rank] = (count * (rank + 1) / ranks - count * rank / ranks) * per_row;
    return self->counts[covey_rank(self->group)];
}

/* Rank 0's count goes to all; 0 ends the others' help. */
static covey_status share_chunk(predictor *self, size_t *count) {
    const size_t dims = self->model->points.dims, stride = self->model->class_count + 1;
    COVEY_TRY(covey_broadcast(self->group, count, sizeof *count, COVEY_U8, 0));
    if (!*count) return COVEY_OK;
    const size_t own = deal(self, *count, dims);
    COVEY_TRY(
        covey_scatterv(self->group, self->rows, self->counts, NULL, self->rows, own, COVEY_F64, 0));
    if (self->status == COVEY_OK)
        self->status = model_evaluate(self->model, self->rows, own / dims, false, self->values);
    const size_t answers = deal(self, *count, stride);
    return covey_gatherv(self->group, self->values, answers, self->values, self->counts, NULL,
                         COVEY_F64, 0);
}

covey_status predictor_evaluate(predictor *self, size_t count) {
    if (!self->group) return model_evaluate(self->model, self->rows, count, false, self->values);
    if (count) COVEY_TRY(share_chunk(self, &count));
    return self->status;
}

static covey_status make_room(predictor *self) {
    if (!self->model) return covey_set_error(COVEY_ERR_ARGUMENT, "every rank needs the model");
    const size_t dims = self->model->points.dims, stride = self->model->class_count + 1;
    const size_t ranks = self->group ? (size_t)covey_size(self->group) : 1;
    self->room = ranks * (CHUNK_VALUES / (dims + stride) + LANES);
    COVEY_TRY(array_alloc(&self->counts, ranks, sizeof *self->counts));
    COVEY_TRY(array_alloc(&self->rows, self->room * dims, sizeof *self->rows));
    return array_alloc(&self->values, self->room * stride, sizeof *self->values);
}

static covey_status run_together(predictor *self, covey_status (*lead)(predictor *, void *),
                                 void *context) {
    const bool leads = covey_rank(self->group) == 0;
    if (leads) self->status = lead(self, context);
    size_t count = 0;
    do COVEY_TRY(share_chunk(self, &count));
    while (count);
    return agree(self->group, self->status);
}

covey_status predictor_run(covey_group *group, const covey_density *model,
                           covey_status (*lead)(predictor *self, void *context), void *context) {
    predictor self = {.group = group && covey_size(group) > 1 ? group : NULL, .model = model};
    covey_status status = make_room(&self);
    if (self.group) status = agree(group, status);
    if (status == COVEY_OK)
        status = self.group ? run_together(&self, lead, context) : lead(&self, context);
    array_free(self.counts);
    array_free(self.rows);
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

typedef struct request {
    const covey_matrix *features;
    const covey_density_answers *answers;
} request;

static covey_status predict_matrix(predictor *self, void *context) {
    const covey_matrix *features = ((request *)context)->features;
    const covey_density_answers *out = ((request *)context)->answers;
    const covey_density *model = self->model;
    const size_t classes = model->class_count;
    const double volume = model_volume(model);
    if (!features || !out)
        return covey_set_error(COVEY_ERR_ARGUMENT, "rank 0 needs rows and answers");
    COVEY_TRY(check_dense_matrix(features, "the features"));
    if (features->columns != model->points.dims)
        return BAD_DATA("the model has %zu features, and the rows have %zu", model->points.dims,
                        features->columns);
    for (size_t first = 0; first < features->rows; first += self->room) {
        const size_t count = smaller(self->room, features->rows - first);
        COVEY_TRY(matrix_rows(features, first, count, self->rows));
        COVEY_TRY(predictor_evaluate(self, count));
        for (size_t row = first; row < first + count; row++) {
            const double *values = self->values + (row - first) * (classes + 1);
            if (out->classes) out->classes[row] = (int32_t)model_choose(model, values);
            if (out->probabilities)
                class_probabilities(model, values, out->probabilities + row * classes);
            for (size_t c = 0; out->densities && c < classes; c++)
                out->densities[row * classes + c] = class_density(model, values, c, volume);
        }
    }
    return COVEY_OK;
}

covey_status covey_density_predict(covey_group *group, const covey_density *model,
                                   const covey_matrix *features,
                                   const covey_density_answers *answers) {
    return predictor_run(group, model, predict_matrix, &(request){features, answers});
}
