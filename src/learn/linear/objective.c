#include "learn/linear/objective.h"

#include "learn/agree.h"
#include "learn/linear/hash.h"
#include "learn/linear/run.h"

#include <covey/collectives.h>

/* A slot's weight and what is being summed for it, in one cache line. */
typedef struct cell {
    double weight, sum;
} cell;

_Static_assert(sizeof(cell) == sizeof(slot), "a walk prefetches cells as it does slots");

/* The loss's second derivative at a score of 0, times the importance; 0 if it is not learned. */
static double bend_of(const objective *self, const example *current) {
    const record *r = current->record;
    if (isnan(r->label) || is_held_out(self->holdout, current->number)) return 0;
    return r->importance * (self->model->spec.task.loss == COVEY_LINEAR_SQUARED ? 2 : 0.25);
}

/* Here a cell's weight counts its occurrences. */
static covey_status add_curvature(const example *current, void *context) {
    objective *self = context;
    const feature_list list = current->features;
    double bend = bend_of(self, current), importance = current->record->importance;
    if (bend == 0) return COVEY_OK;
    for (size_t i = 0; i < list.count; i++) {
        self->cells[list.slots[i]].weight++;
        self->cells[list.slots[i]].sum += bend * list.values[i] * list.values[i];
    }
    self->sums.examples++;
    self->sums.weight += importance;
    return COVEY_OK;
}

typedef struct block_sum {
    size_t count;
    uint64_t sparsity;
    double *hessian;
    double values[MAX_BLOCK]; /* of the example at hand */
} block_sum;

/* Here a cell's weight is its place in the block, from 1. */
static covey_status add_block_curvature(const example *current, void *context) {
    objective *self = context;
    block_sum *block = self->block;
    const feature_list list = current->features;
    double bend = bend_of(self, current), *values = block->values;
    /* A multiplicative hash picks the sample, since data may have a period of its own. */
    if (bend == 0 || (current->number * 0x9e3779b97f4a7c15U >> 32) % block->sparsity)
        return COVEY_OK;
    for (size_t i = 0; i < list.count; i++) {
        size_t place = (size_t)self->cells[list.slots[i]].weight;
        if (place) values[place - 1] += list.values[i];
    }
    size_t present[MAX_BLOCK], count = 0;
    for (size_t i = 0; i < block->count; i++) {
        if (values[i] != 0) present[count++] = i;
    }
    for (size_t a = 0; a < count; a++) {
        double *row = block->hessian + present[a] * block->count,
               factor = bend * values[present[a]];
        for (size_t b = 0; b <= a; b++) row[present[b]] += factor * values[present[b]];
    }
    memset(values, 0, block->count * sizeof *values);
    self->sums.weight += current->record->importance;
    return COVEY_OK;
}

static inline double dot(const cell *cells, const feature_list list) {
    /* Four sums hide the additions' latency; a list is padded to a multiple of four. */
    double a = 0, b = 0, c = 0, d = 0;
    for (size_t i = 0; i < list.count; i += 4) {
        a += cells[list.slots[i]].weight * list.values[i];
        b += cells[list.slots[i + 1]].weight * list.values[i + 1];
        c += cells[list.slots[i + 2]].weight * list.values[i + 2];
        d += cells[list.slots[i + 3]].weight * list.values[i + 3];
    }
    return (a + b) + (c + d);
}

static covey_status add_gradient(const example *current, void *context) {
    objective *self = context;
    const covey_linear_spec *spec = &self->model->spec;
    const record *r = current->record;
    const feature_list list = current->features;
    if (isnan(r->label)) return COVEY_OK;
    bool held_out = is_held_out(self->holdout, current->number);
    double loss = 0;
    for (size_t output = 0; output < self->model->outputs; output++) {
        cell *cells = self->cells + output;
        double score = r->base + dot(cells, list), target = target_of(spec, r->label, output);
        double slope = 2 * (score - target);
        walk_prefetch(&self->walker);
        if (spec->task.loss == COVEY_LINEAR_SQUARED) {
            loss += (score - target) * (score - target);
        } else {
            double margin = target * score, small = exp(-fabs(margin));
            walk_prefetch(&self->walker);
            loss += log(1 + small) + (fabs(margin) - margin) / 2;
            slope = -target * (0.5 - copysign(0.5 - small / (1 + small), margin));
        }
        walk_prefetch(&self->walker);
        if (held_out) continue;
        slope *= r->importance;
#pragma GCC unroll 4
        for (size_t i = 0; i < list.count; i++) cells[list.slots[i]].sum += slope * list.values[i];
    }
    *(held_out ? &self->sums.holdout_loss : &self->sums.loss) += r->importance * loss;
    *(held_out ? &self->sums.holdout_weight : &self->sums.weight) += r->importance;
    return COVEY_OK;
}

static covey_status walk_own_batches(objective *self, example_fn *visit) {
    for (size_t i = self->first_batch; i < self->store->count; i += self->batch_step) {
        batch *examples;
        COVEY_TRY(check_interrupt(self->options));
        COVEY_TRY(store_get(self->store, i, &self->scratch, &examples));
        COVEY_TRY(walk_batch(&self->walker, examples, self->cells, visit, self));
    }
    return COVEY_OK;
}

static covey_status sum_over_examples(objective *self, example_fn *visit) {
    self->sums = (evaluation){0};
    COVEY_TRY(agree(self->group, walk_own_batches(self, visit)));
    return covey_allreduce(self->group, &self->sums, &self->sums,
                           sizeof self->sums / sizeof(double), COVEY_F64, COVEY_SUM);
}

/* A weight that no example uses still takes part, since the penalty draws it to 0. */
static covey_status list_used_slots(objective *self, uint64_t *bits) {
    const covey_linear *model = self->model;
    uint32_t shift = model->map.shift;
    for (size_t i = 0; i < model->slot_count; i++) {
        bool used = (self->cells[i].sum != 0) | (self->holds_model && model->table[i].weight != 0);
        size_t first = i >> shift << shift;
        bits[first / 64] |= (uint64_t)used << first % 64;
    }
    return unite_slots(self->group, model, bits, &self->used);
}

static void free_constant(objective *self) {
    const slot_map map = self->model->map;
    const uint32_t constant = (uint32_t)CONSTANT_HASH << map.shift & map.mask;
    for (size_t i = 0; map.constant && i < self->used.count; i++) {
        if (self->used.slots[i] != constant) continue;
        self->first_free = i;
        self->free_count = self->model->outputs;
    }
}

covey_status objective_prepare(objective *self) {
    const covey_linear *model = self->model;
    size_t ranks = (size_t)covey_size(self->group);
    walker_init(&self->walker, model, false);
    uint64_t *bits = NULL;
    covey_status status =
        array_alloc(&self->cells, model->slot_count + model->outputs, sizeof(cell));
    if (status == COVEY_OK) status = alloc_bits(model, &bits);
    status = agree(self->group, status);
    if (status == COVEY_OK) status = sum_over_examples(self, add_curvature);
    if (status == COVEY_OK) status = list_used_slots(self, bits);
    array_free(bits);
    COVEY_TRY(status);

    if (self->options->free_constant) free_constant(self);
    self->width = round_to_lanes(divide_up(self->used.count, ranks));
    COVEY_TRY(agree(self->group, array_alloc(&self->widths, ranks, sizeof(size_t))));
    for (size_t i = 0; i < ranks; i++) self->widths[i] = self->width;
    return agree(self->group, array_alloc(&self->whole, ranks * self->width, sizeof(double)));
}

void objective_free(objective *self) {
    walker_free(&self->walker);
    buffer_free(&self->scratch);
    array_free(self->used.slots);
    array_free(self->widths);
    array_free(self->whole);
    array_free(self->cells);
}

static covey_status sum_slices(objective *self, double *slice) {
    return covey_reduce_scatter(self->group, self->whole, slice, self->widths, COVEY_F64,
                                COVEY_SUM);
}

covey_status objective_start(objective *self, double *weights, double *curvature) {
    const uint32_t *slots = self->used.slots, shift = self->model->map.shift;
    for (size_t i = 0; i < self->used.count; i++)
        self->whole[i] = self->cells[slots[i] >> shift << shift].sum;
    COVEY_TRY(sum_slices(self, curvature));
    for (size_t i = 0; !covey_rank(self->group) && i < self->used.count; i++)
        self->whole[i] = self->model->table[slots[i]].weight;
    COVEY_TRY(covey_scatter(self->group, self->whole, weights, self->width, COVEY_F64, 0));
    for (size_t i = 0; i < self->used.count; i++) {
        self->whole[i] = self->cells[slots[i]].weight;
        self->cells[slots[i]].weight = 0;
    }
    return covey_allreduce(self->group, self->whole, self->whole, self->used.count, COVEY_F64,
                           COVEY_SUM);
}

covey_status objective_block(objective *self, const size_t *positions, size_t count,
                             uint64_t sparsity, double *hessian) {
    const evaluation all = self->sums;
    block_sum block = {count, sparsity, hessian, {0}};
    for (size_t i = 0; i < count; i++)
        self->cells[self->used.slots[positions[i]]].weight = (double)(i + 1);
    self->block = &block;
    covey_status status = sum_over_examples(self, add_block_curvature);
    self->block = NULL;
    COVEY_TRY(status);
    COVEY_TRY(covey_allreduce(self->group, hessian, hessian, count * count, COVEY_F64, COVEY_SUM));
    for (size_t i = 0; self->sums.weight > 0 && i < count * count; i++)
        hessian[i] *= all.weight / self->sums.weight;
    self->sums = all;
    return COVEY_OK;
}

covey_status objective_evaluate(objective *self, const double *weights, double *gradient) {
    const uint32_t *slots = self->used.slots;
    COVEY_TRY(covey_allgather(self->group, weights, self->whole, self->width, COVEY_F64));
    for (size_t i = 0; i < self->used.count; i++) self->cells[slots[i]] = (cell){self->whole[i], 0};
    COVEY_TRY(sum_over_examples(self, add_gradient));
    for (size_t i = 0; i < self->used.count; i++) self->whole[i] = self->cells[slots[i]].sum;
    return sum_slices(self, gradient);
}

covey_status objective_finish(objective *self, const double *weights) {
    COVEY_TRY(covey_allgather(self->group, weights, self->whole, self->width, COVEY_F64));
    for (size_t i = 0; self->holds_model && i < self->used.count; i++)
        self->model->table[self->used.slots[i]].weight = (float)self->whole[i];
    return COVEY_OK;
}
