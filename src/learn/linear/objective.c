#include "learn/linear/objective.h"

#include "learn/agree.h"
#include "learn/linear/anchored_weights.h"
#include "learn/linear/families.h"
#include "learn/linear/run.h"

#include <covey/collectives.h>

/* The gap keeps a weight and its sum from competing for one set of the cache. */
enum { MOST_CACHED_CELLS = 1 << 13, CELL_GAP = 264 };

/* Before the first evaluation, the cells' memory holds this for each slot, and is then zeroed. */
typedef struct __attribute__((may_alias)) census {
    union {
        uint32_t occurrences; /* stops at its greatest value */
        uint32_t place;       /* later: in the block, from 1 */
    };
    float pending; /* the sum of its values in the example at hand */
    double sum;
} census;

_Static_assert(sizeof(census) == sizeof(slot), "a walk prefetches cells as it does slots");

static census *census_at(const objective *self, uint32_t first_slot) {
    return (census *)self->cells.weights + first_slot;
}

double objective_importance(const objective *self, const example *current) {
    const record *r = current->record;
    if (isnan(r->label) || is_held_out(self->holdout, current->number)) return 0;
    return importance_of(self->options, &self->model->spec, r);
}

static double bend_of(const objective *self, const example *current) {
    return objective_importance(self, current) * bend_at_zero(self);
}

static covey_status add_curvature(const example *current, void *context) {
    objective *self = context;
    census *table = census_at(self, 0);
    const feature_list list = current->features;
    double bend = bend_of(self, current);
    if (bend == 0) return COVEY_OK;
    for (size_t i = 0; i < list.count; i++) {
        census *own = &table[list.slots[i]];
        /* What this value adds to the square of its slot's total, should the slot repeat. */
        own->sum += bend * list.values[i] * (list.values[i] + 2.0 * own->pending);
        own->pending += list.values[i];
        own->occurrences += own->occurrences != UINT32_MAX;
    }
    for (size_t i = 0; i < list.count; i++) table[list.slots[i]].pending = 0;
    self->sums.examples++;
    self->sums.weight += bend / bend_at_zero(self);
    return COVEY_OK;
}

static covey_status add_moments(const example *current, void *context) {
    objective *self = context;
    double bend = bend_of(self, current);
    cell_table sums = {.sums = &census_at(self, 0)->sum, .step = 2, .width = 1};
    self->walker.kernels->add_slopes(&sums, &current->features, &bend);
    return COVEY_OK;
}

typedef struct block_sum {
    size_t count;
    uint64_t sparsity;
    double *hessian, *rounding;
    double values[MAX_BLOCK]; /* of the example at hand */
} block_sum;

static void add_sparse_square(const block_sum *block, const uint64_t *filled, double bend) {
    size_t present[MAX_BLOCK], count = 0;
    for (size_t i = 0; i < MAX_BLOCK / 64; i++)
        for (uint64_t word = filled[i]; word; word &= word - 1)
            present[count++] = 64 * i + (size_t)__builtin_ctzll(word);
    for (size_t a = 0; a < count; a++) {
        double *row = block->hessian + triangle_row(present[a]);
        double factor = bend * block->values[present[a]];
        for (size_t b = 0; b <= a; b++) row[present[b]] += factor * block->values[present[b]];
    }
}

static covey_status add_block_curvature(const example *current, void *context) {
    objective *self = context;
    block_sum *block = self->block;
    const feature_list list = current->features;
    double bend = bend_of(self, current), *values = block->values;
    /* A multiplicative hash picks the sample, since data may have a period of its own. */
    if (bend == 0 || (current->number * 0x9e3779b97f4a7c15U >> 32) % block->sparsity)
        return COVEY_OK;
    uint64_t filled[MAX_BLOCK / 64] = {0};
    for (size_t i = 0; i < list.count; i++) {
        size_t place = census_at(self, list.slots[i])->place;
        if (!place--) continue;
        values[place] += list.values[i];
        set_bit(filled, place);
    }
    if (4 * list.count > block->count)
        self->walker.kernels->add_square(block->hessian, bend, values, block->count);
    else
        add_sparse_square(block, filled, bend);
    memset(values, 0, block->count * sizeof *values);
    for (size_t i = 0; i < self->anchors.count; i++) {
        const member *own = &self->anchors.members[i];
        size_t place = census_at(self, own->slot)->place;
        if (place) block->rounding[place - 1] += bend * own->error * own->error;
    }
    self->sums.weight += bend / bend_at_zero(self);
    return COVEY_OK;
}

/* These two replace each output's score by the loss's slope there. Their loss is what they return
 * plus the logarithm of the factor that *product gains, so that one logarithm serves many. */
static double take_softmax_slopes(const objective *self, const record *r, double importance,
                                  double *scores, double *product) {
    const size_t classes = self->model->outputs,
                 own = (r->label != 0 ? (size_t)r->label : classes) - 1;
    double own_score = scores[own], most;
    double sum = self->walker.kernels->exponentiate(scores, classes, &most),
           share = importance / sum;
    for (size_t i = 0; i < self->cells.width; i += 2) scores[i] *= share, scores[i + 1] *= share;
    scores[own] -= importance;
    double loss = most - own_score;
    if ((*product *= sum) > 1e100) loss += log(*product), *product = 1;
    return loss;
}

static double take_slopes(const objective *self, const record *r, double importance, double *scores,
                          double *product) {
    const covey_linear_spec *spec = &self->model->spec;
    if (spec->task.softmax) return take_softmax_slopes(self, r, importance, scores, product);
    double loss = 0;
    for (size_t output = 0; output < self->model->outputs; output++) {
        double score = r->base + scores[output], target = target_of(spec, r->label, output), slope;
        if (spec->task.loss == COVEY_LINEAR_LOGISTIC) {
            double margin = target * score, small = exp(-fabs(margin));
            loss += (fabs(margin) - margin) / 2;
            slope = -target * (0.5 - copysign(0.5 - small / (1 + small), margin));
            if ((*product *= 1 + small) > 1e100) loss += log(*product), *product = 1;
        } else if (spec->task.loss == COVEY_LINEAR_POISSON) {
            slope = 2 * (exp(score) - target);
            loss += slope + (target > 0 ? 2 * target * (log(target) - score) : 0);
        } else {
            double tau = spec->task.quantile_tau, error = score - target;
            double share = spec->task.loss != COVEY_LINEAR_EXPECTILE ? 1
                           : error > 0                               ? tau
                                                                     : 1 - tau;
            slope = 2 * share * error;
            loss += share * error * error;
        }
        scores[output] = slope * importance;
    }
    return loss;
}

static covey_status add_gradient(const example *current, void *context) {
    objective *self = context;
    const linear_kernels *kernels = self->walker.kernels;
    const record *r = current->record;
    if (isnan(r->label)) return COVEY_OK;
    bool held_out = is_held_out(self->holdout, current->number);
    double importance =
        held_out ? r->importance : importance_of(self->options, &self->model->spec, r);
    if (importance == 0) return COVEY_OK;
    walk_prefetch(&self->walker);
    kernels->score(&self->cells, &current->features, self->scores);
    walk_prefetch(&self->walker);
    bool plain = !held_out && importance == 1;
    double own = 1,
           loss = take_slopes(self, r, importance, self->scores, plain ? &self->product : &own);
    if (own != 1) loss += log(own);
    walk_prefetch(&self->walker);
    if (!held_out) kernels->add_slopes(&self->cells, &current->features, self->scores);
    *(held_out ? &self->sums.holdout_loss : &self->sums.loss) += importance * loss;
    *(held_out ? &self->sums.holdout_weight : &self->sums.weight) += importance;
    return COVEY_OK;
}

/* A rank without any leaves its cells untouched, so that they take no memory. */
static bool has_examples(const objective *self) { return self->first_batch < self->store->count; }

static covey_status visit_anchored(const example *current, void *context) {
    objective *self = context;
    example changed = {.record = current->record, .number = current->number};
    COVEY_TRY(anchors_apply(&self->anchors, current, &changed.features));
    return self->visit(&changed, self->context);
}

covey_status objective_walk(objective *self, example_fn *visit, void *context) {
    self->context = context;
    self->visit = visit;
    if (self->anchors.count) visit = visit_anchored, context = self;
    for (size_t i = self->first_batch; i < self->store->count; i += self->batch_step) {
        batch *examples;
        COVEY_TRY(check_interrupt(self->options));
        COVEY_TRY(store_get(self->store, i, &self->scratch, &examples));
        COVEY_TRY(walk_batch(&self->walker, examples, self->cells.weights, visit, context));
    }
    return COVEY_OK;
}

static covey_status sum_over_examples(objective *self, example_fn *visit) {
    self->sums = (evaluation){0};
    self->product = 1;
    COVEY_TRY(agree(self->group, objective_walk(self, visit, self)));
    self->sums.loss += log(self->product);
    return covey_allreduce(self->group, &self->sums, &self->sums,
                           sizeof self->sums / sizeof(double), COVEY_F64, COVEY_SUM);
}

/* A weight that no example uses still takes part, since the penalty draws it to 0. */
static covey_status list_used_slots(objective *self, uint64_t *bits) {
    const covey_linear *model = self->model;
    size_t count = model->slot_count, step = (size_t)1 << model->map.shift;
    const census *found = census_at(self, 0);
    for (size_t word = 0; word < count; word += 64) {
        static const slot unused[64];
        size_t end = smaller(word + 64, count), bytes = (end - word) * sizeof(slot);
        if (has_examples(self) && memcmp(found + word, unused, bytes) != 0)
            for (size_t i = word; i < end; i += step)
                bits[i / 64] |= (uint64_t)(found[i].occurrences != 0) << i % 64;
        if (self->holds_model && memcmp(model->table + word, unused, bytes) != 0)
            for (size_t i = word; i < end; i++)
                if (model->table[i].weight != 0) set_bit(bits, i & -step);
    }
    for (size_t i = 0; i < self->anchors.count; i++) set_bit(bits, self->anchors.members[i].slot);
    return unite_slots(self->group, model, bits, &self->used);
}

size_t objective_place_of(const objective *self, uint32_t wanted) {
    size_t low = 0;
    for (size_t high = self->used.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->used.slots[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void free_constant(objective *self) {
    const slot_map *map = &self->model->map;
    const uint32_t constant = first_slot(map, map->constant_hash);
    self->first_free = objective_place_of(self, constant);
    if (map->constant && self->first_free < self->used.count &&
        self->used.slots[self->first_free] == constant)
        self->free_count = self->model->outputs;
}

static covey_status find_anchors(objective *self) {
    double examples = (double)self->examples;
    COVEY_TRY(covey_allreduce(self->group, &examples, &examples, 1, COVEY_F64, COVEY_SUM));
    double penalty = self->options->l2 / (bend_at_zero(self) * fmax(examples, 1));
    anchor_penalty on = {penalty, self->options->free_constant ? 0 : penalty};
    COVEY_TRY(anchor_families(&self->anchors, self->group, self->examples ? self->store : NULL,
                              &self->walker, self->cells.weights, &on));
    self->constant_is_free = on.constant == 0;
    return COVEY_OK;
}

/* An outlier makes its feature's other values look tiny, so a few examples show it. */
static covey_status look_for_outliers(objective *self, bool *found) {
    enum { EXAMPLES = 64 };
    batch *examples;
    COVEY_TRY(store_get(self->store, self->first_batch, &self->scratch, &examples));
    size_t count = smaller(examples->examples, EXAMPLES), values = 0, tiny = 0;
    record *r = first_record(examples);
    for (size_t i = 0; i < count; i++, r = next_record(r)) {
        const example *current;
        COVEY_TRY(walk_record(&self->walker, r, &current));
        feature_list list = current->features;
        if (self->anchors.count) COVEY_TRY(anchors_apply(&self->anchors, current, &list));
        for (size_t j = 0; j < list.count; j++) {
            const census *own = census_at(self, list.slots[j]);
            double square = (double)list.values[j] * list.values[j];
            tiny += square > 0 && square * own->occurrences * bend_at_zero(self) < 1e-8 * own->sum;
        }
        values += list.count;
    }
    *found = tiny > count / 8 + values / 2000; /* some values are near 0 by chance */
    return COVEY_OK;
}

covey_status objective_recount(objective *self) {
    COVEY_TRY(sum_over_examples(self, add_curvature));
    bool *found = &self->has_outliers;
    COVEY_TRY(agree(self->group, has_examples(self) ? look_for_outliers(self, found) : COVEY_OK));
    return covey_allreduce(self->group, found, found, 1, COVEY_U8, COVEY_MAX);
}

/* A weight and its sum share a cache line, unless they all fit in the cache. Apart, one example's
 * scores need not wait for the sums of the one before, and a dense row is whole vectors. */
static void arrange_cells(objective *self) {
    cell_table *cells = &self->cells;
    bool apart = cells->width == 1 && self->used.count <= MOST_CACHED_CELLS;
    cells->step = apart ? 1 : 2;
    cells->sums = cells->weights + (apart ? self->model->slot_count + CELL_GAP : cells->width);
    self->walker.prefetching &= !apart;
    /* Without the gaps that round the classes to a power of two, more features fit in the cache. A
     * walk could not prefetch them. */
    if (cells->width < 4 || self->walker.prefetching) return;
    cells->shift = self->model->map.shift;
    cells->step = 2 * cells->width;
}

covey_status objective_prepare(objective *self) {
    const covey_linear *model = self->model;
    size_t ranks = (size_t)covey_size(self->group);
    walker_init(&self->walker, model, false);
    uint64_t *bits = NULL;
    self->cells.width = model->outputs <= 2 ? model->outputs : divide_up(model->outputs, 4) * 4;
    covey_status status = (has_examples(self) ? array_alloc : array_reserve)(
        &self->cells.weights, model->slot_count + self->cells.width + CELL_GAP, sizeof(slot));
    if (status == COVEY_OK)
        status = array_alloc(&self->scores, round_to_lanes(self->cells.width), sizeof(double));
    if (status == COVEY_OK) status = alloc_bits(model, &bits);
    status = agree(self->group, status);
    if (status == COVEY_OK) status = find_anchors(self);
    if (status == COVEY_OK) status = objective_recount(self);
    if (status == COVEY_OK) status = list_used_slots(self, bits);
    array_free(bits);
    COVEY_TRY(status);

    COVEY_TRY(agree(self->group, place_anchors(self)));
    arrange_cells(self);
    if (self->constant_is_free) free_constant(self);
    self->feature_count = self->used.count / model->outputs;
    self->slice_features = round_to_lanes(divide_up(self->feature_count, ranks));
    self->width = self->slice_features * model->outputs;
    COVEY_TRY(agree(self->group, array_alloc(&self->widths, ranks, sizeof(size_t))));
    return agree(self->group, array_alloc(&self->whole, ranks * self->width, sizeof(double)));
}

void objective_free(objective *self) {
    walker_free(&self->walker);
    anchors_free(&self->anchors);
    array_free(self->member_places);
    array_free(self->member_work);
    buffer_free(&self->scratch);
    array_free(self->used.slots);
    array_free(self->widths);
    array_free(self->whole);
    array_free(self->cells.weights);
    array_free(self->scores);
}

static covey_status sum_slices(objective *self, size_t width, double *slice) {
    for (int i = 0; i < covey_size(self->group); i++) self->widths[i] = width;
    return covey_reduce_scatter(self->group, self->whole, slice, self->widths, COVEY_F64,
                                COVEY_SUM);
}

/* Adds up the census's sums, of which each rank gets its slice, and starts them anew. */
static covey_status collect_sums(objective *self, double *slice) {
    size_t ranks = (size_t)covey_size(self->group);
    memset(self->whole, 0, ranks * self->slice_features * sizeof *self->whole);
    for (size_t i = 0; has_examples(self) && i < self->feature_count; i++) {
        census *own = census_at(self, first_slot_of(self, i));
        self->whole[i] = own->sum;
        own->sum = 0;
    }
    return sum_slices(self, self->slice_features, slice);
}

covey_status objective_start(objective *self, double *weights, double *curvature) {
    COVEY_TRY(collect_sums(self, curvature));
    add_penalty_diagonal(self, curvature);
    for (size_t i = 0; !covey_rank(self->group) && i < self->used.count; i++)
        self->whole[i] = exact_weight(self->model, &self->model->state, self->used.slots[i]);
    if (!covey_rank(self->group)) convert_weights(self, anchors_change_weights);
    COVEY_TRY(covey_scatter(self->group, self->whole, weights, self->width, COVEY_F64, 0));
    memset(self->whole, 0, self->feature_count * sizeof *self->whole);
    for (size_t i = 0; has_examples(self) && i < self->feature_count; i++) {
        census *own = census_at(self, first_slot_of(self, i));
        self->whole[i] = own->occurrences;
        own->place = 0;
    }
    return covey_allreduce(self->group, self->whole, self->whole, self->feature_count, COVEY_F64,
                           COVEY_SUM);
}

covey_status objective_moments(objective *self, double *moments) {
    COVEY_TRY(agree(self->group, objective_walk(self, add_moments, self)));
    return collect_sums(self, moments);
}

covey_status objective_block(objective *self, hessian_block *block) {
    const evaluation all = self->sums;
    const size_t count = block->count, *features = block->features;
    double *hessian = block->hessian;
    block_sum sum = {count, block->sparsity, hessian, block->rounding, {0}};
    memset(block->rounding, 0, sizeof block->rounding);
    for (size_t i = 0; has_examples(self) && i < count; i++)
        census_at(self, first_slot_of(self, features[i]))->place = (uint32_t)i + 1;
    size_t size = triangle_row(count);
    memset(hessian, 0, size * sizeof *hessian); /* adding to a fresh page would fault twice */
    self->block = &sum;
    covey_status status = sum_over_examples(self, add_block_curvature);
    self->block = NULL;
    for (size_t i = 0; has_examples(self) && i < count; i++)
        census_at(self, first_slot_of(self, features[i]))->place = 0;
    COVEY_TRY(status);
    COVEY_TRY(covey_allreduce(self->group, hessian, hessian, size, COVEY_F64, COVEY_SUM));
    if (self->anchors.count)
        COVEY_TRY(covey_allreduce(self->group, block->rounding, block->rounding, count, COVEY_F64,
                                  COVEY_SUM));
    const double factor = self->sums.weight > 0 ? all.weight / self->sums.weight : 1;
    for (size_t i = 0; i < size; i++) hessian[i] *= factor;
    for (size_t i = 0; i < count; i++) block->rounding[i] *= factor;
    add_penalty_block(self, block, hessian);
    self->sums = all;
    return COVEY_OK;
}

/* Between `whole` and the cells. The callers' constants let the compiler drop the inner loop. */
static inline void move_cells(const objective *self, size_t outputs, bool inward) {
    for (size_t i = 0; i < self->used.count; i += outputs) {
        size_t at = self->cells.step * (self->used.slots[i] >> self->cells.shift);
        double *weights = self->cells.weights + at, *sums = self->cells.sums + at;
        for (size_t j = 0; j < outputs; j++) {
            if (inward)
                weights[j] = self->whole[i + j], sums[j] = 0;
            else
                self->whole[i + j] = sums[j];
        }
    }
}

covey_status objective_evaluate(objective *self, const double *weights, double *gradient) {
    size_t outputs = self->model->outputs;
    COVEY_TRY(covey_allgather(self->group, weights, self->whole, self->width, COVEY_F64));
    double penalty = note_anchor_penalties(self);
    if (has_examples(self))
        outputs == 1 ? move_cells(self, 1, true) : move_cells(self, outputs, true);
    COVEY_TRY(sum_over_examples(self, add_gradient));
    if (has_examples(self))
        outputs == 1 ? move_cells(self, 1, false) : move_cells(self, outputs, false);
    else
        memset(self->whole, 0, self->used.count * sizeof *self->whole);
    self->sums.loss += penalty;
    const size_t members = self->anchors.count;
    for (size_t i = 0; !covey_rank(self->group) && i < members * outputs; i++)
        self->whole[self->member_places[i % members] + i / members] += self->member_work[i];
    return sum_slices(self, self->width, gradient);
}

covey_status objective_finish(objective *self, const double *weights) {
    COVEY_TRY(covey_allgather(self->group, weights, self->whole, self->width, COVEY_F64));
    convert_weights(self, anchors_restore_weights);
    for (size_t i = 0; self->holds_model && i < self->used.count; i++)
        self->model->table[self->used.slots[i]].weight = (float)self->whole[i];
    return agree(self->group, self->holds_model ? keep_remainders(self) : COVEY_OK);
}
