/* Scoring a matrix, with no group and no change to the model. */
#include "learn/linear/parse.h"
#include "learn/linear/walk.h"

typedef struct scorer {
    const covey_linear *model;
    parser rows;
    walker walker;
    buffer parsed, work;
    float *next;
} scorer;

static covey_status score(const example *current, void *context) {
    scorer *self = context;
    const covey_linear *model = self->model;
    COVEY_TRY(buffer_reserve(&self->work, current->features.count * sizeof(float)));
    float *unused = (float *)self->work.bytes;
    gathered state = {.weights = unused, .squares = unused, .scales = unused};
    for (size_t index = 0; index < model->outputs; index++) {
        size_t output = output_of(&model->state, model->outputs, index);
        float sum =
            model->remainders.size
                ? (float)exact_score(model, &model->state, current, output)
                : (float)model->state.contraction *
                      self->walker.kernels->gather(model->table + output, &current->features,
                                                   (float)model->state.gravity, &state);
        if (!isfinite(sum)) return values_too_large();
        *self->next++ = sum;
    }
    return COVEY_OK;
}

covey_status covey_linear_scores(const covey_linear *model, const covey_matrix *matrix,
                                 float *scores) {
    COVEY_TRY(check_matrix(matrix));
    const covey_linear_data data = {.matrix = matrix};
    scorer self = {.model = model, .next = scores};
    parser_init(&self.rows, model, (draft_rules){.keep_remainders = model->remainders.size});
    walker_init(&self.walker, model, false);
    covey_status status = COVEY_OK;
    for (row_range rows = {0}; rows.end < matrix->rows && status == COVEY_OK;) {
        rows = next_rows(matrix, rows);
        status = parse_rows(&self.rows, &data, rows, &self.parsed);
        if (status == COVEY_OK)
            status = walk_batch(&self.walker, batch_in(&self.parsed), model->table, score, &self);
    }
    parser_free(&self.rows);
    walker_free(&self.walker);
    buffer_free(&self.parsed);
    buffer_free(&self.work);
    return status;
}
