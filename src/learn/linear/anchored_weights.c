#include "learn/linear/anchored_weights.h"

covey_status place_anchors(objective *self) {
    const size_t count = self->anchors.count;
    array_free(self->member_places);
    array_free(self->member_work);
    self->member_places = NULL;
    self->member_work = NULL;
    COVEY_TRY(array_alloc(&self->member_places, count, sizeof(size_t)));
    for (size_t i = 0; i < count; i++)
        self->member_places[i] = objective_place_of(self, self->anchors.members[i].slot);
    return array_alloc(&self->member_work, count * (self->model->outputs + 1), sizeof(double));
}

void convert_weights(objective *self, void (*convert)(const anchors *, double *)) {
    const size_t count = self->anchors.count, *places = self->member_places;
    for (size_t j = 0; count && j < self->model->outputs; j++) {
        for (size_t i = 0; i < count; i++) self->member_work[i] = self->whole[places[i] + j];
        convert(&self->anchors, self->member_work);
        for (size_t i = 0; i < count; i++) self->whole[places[i] + j] = self->member_work[i];
    }
}

double note_anchor_penalties(objective *self) {
    const size_t count = self->anchors.count, *places = self->member_places;
    double difference = 0;
    for (size_t j = 0; count && j < self->model->outputs; j++) {
        double *w = self->member_work + j * count;
        const double *u = self->whole + j;
        for (size_t i = 0; i < count; i++) w[i] = u[places[i]];
        anchors_restore_weights(&self->anchors, w);
        for (size_t i = 0; i < count; i++) {
            double l2 = l2_at(self, places[i]);
            difference += l2 / 2 * (w[i] - u[places[i]]) * (w[i] + u[places[i]]);
            w[i] *= l2;
        }
        anchors_change_values(&self->anchors, w);
        for (size_t i = 0; i < count; i++) w[i] -= l2_at(self, places[i]) * u[places[i]];
    }
    return difference;
}

/* The penalty on an anchor's weight acts as an example that has the anchor alone. Returns that
 * example in the new variables, by member; NULL if it has no penalty or anchors nothing. */
static const double *penalty_example(objective *self, size_t index) {
    const anchors *change = &self->anchors;
    if (l2_at(self, self->member_places[index]) == 0 || !change->members[index].anchors_others)
        return NULL;
    memset(self->member_work, 0, change->count * sizeof *self->member_work);
    self->member_work[index] = 1;
    anchors_change_values(change, self->member_work);
    return self->member_work;
}

void add_penalty_diagonal(objective *self, double *curvature) {
    const size_t first = (size_t)covey_rank(self->group) * self->slice_features;
    for (size_t anchor = 0; anchor < self->anchors.count; anchor++) {
        const double *values = penalty_example(self, anchor);
        for (size_t i = 0; values && i < self->anchors.count; i++) {
            size_t feature = self->member_places[i] / self->model->outputs - first;
            if (i != anchor && feature < self->slice_features)
                curvature[feature] += self->options->l2 * values[i] * values[i];
        }
    }
}

void add_penalty_block(objective *self, const hessian_block *block, double *triangle) {
    double values[MAX_BLOCK] = {0};
    for (size_t anchor = 0; anchor < self->anchors.count; anchor++) {
        const double *by_member = penalty_example(self, anchor);
        if (!by_member) continue;
        for (size_t i = 0; i < block->count; i++) {
            const member *own =
                anchors_member(&self->anchors, first_slot_of(self, block->features[i]));
            values[i] = own ? by_member[own - self->anchors.members] : 0;
            if (own == &self->anchors.members[anchor])
                triangle[triangle_row(i) + i] -= self->options->l2;
        }
        self->walker.kernels->add_square(triangle, self->options->l2, values, block->count);
    }
}

static int by_slot(const void *a, const void *b) {
    uint32_t left = ((const weight_remainder *)a)->slot,
             right = ((const weight_remainder *)b)->slot;
    return (left > right) - (left < right);
}

covey_status keep_remainders(const objective *self) {
    buffer *list = &self->model->remainders;
    const size_t outputs = self->model->outputs, count = self->anchors.count * outputs;
    list->size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t place = self->member_places[i / outputs] + i % outputs;
        uint32_t index = self->used.slots[place];
        weight_remainder added = {index,
                                  (float)(self->whole[place] - self->model->table[index].weight)};
        COVEY_TRY(buffer_append(list, &added, sizeof added));
    }
    if (count) qsort(list->bytes, count, sizeof(weight_remainder), by_slot);
    return COVEY_OK;
}
