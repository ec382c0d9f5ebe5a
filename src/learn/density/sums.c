#include "learn/density/sums.h"

enum { ROWS_BETWEEN_PAUSES = 256 };

void summer_free(summer *self) {
    layout_free(&self->layout);
    array_free(self->scratch);
    array_free(self->slots);
    self->scratch = self->slots = NULL;
}

covey_status summer_prepare(summer *self, const covey_density *model, size_t first) {
    if (self->slots && self->layout.first == first && self->layout.count == model->points.count)
        return COVEY_OK;
    summer_free(self);
    COVEY_TRY(layout_build(&model->points, first, &self->layout));
    COVEY_TRY(sweep_scratch(&self->layout, &self->scratch));
    return array_alloc(&self->slots, self->layout.slot_count, sizeof *self->slots);
}

void summer_sum(summer *self, const covey_density *model, shape kind, const double *rows,
                const uint32_t *order, size_t count, double *sums) {
    const layout *grid = &self->layout;
    const sweep how = {grid, kind, model->low, model->width, self->scratch};
    memset(self->slots, 0, grid->slot_count * sizeof *self->slots);
    for (size_t done = 0; done < count; done += ROWS_BETWEEN_PAUSES) {
        if (self->pause) self->pause(self->context);
        density_kernels_here()->accumulate(&how, rows, order + done,
                                           smaller(ROWS_BETWEEN_PAUSES, count - done), self->slots);
    }
    for (size_t id = grid->first; id < grid->count; id++)
        sums[id - grid->first] = self->slots[grid->slots[id]];
}

covey_status batch_sort(const batch *rows, size_t classes, uint32_t **starts, uint32_t **order) {
    COVEY_TRY(array_alloc(starts, classes + 2 + rows->count, sizeof **starts));
    uint32_t *next = *starts + 1, *sorted = *order = *starts + classes + 2;
    for (size_t i = 0; i < rows->count; i++) next[rows->classes[i] + 1]++;
    for (size_t c = 1; c < classes; c++) next[c] += next[c - 1];
    for (uint32_t i = 0; i < rows->count; i++) sorted[next[rows->classes[i]]++] = i;
    return COVEY_OK;
}

covey_status summer_sum_classes(summer *self, const covey_density *model, const batch *rows,
                                double *out) {
    const size_t stride = 1 + self->layout.count - self->layout.first;
    uint32_t *starts, *order;
    COVEY_TRY(batch_sort(rows, model->class_count, &starts, &order));
    for (size_t c = 0; c < model->class_count; c++, out += stride) {
        size_t count = starts[c + 1] - starts[c];
        out[0] = (double)count;
        if (count)
            summer_sum(self, model, model_shape(model), rows->rows, order + starts[c], count,
                       out + 1);
    }
    array_free(starts);
    return COVEY_OK;
}
