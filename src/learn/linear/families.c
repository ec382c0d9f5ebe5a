#include "learn/linear/families.h"

#include "learn/agree.h"

#include <covey/collectives.h>
#include <float.h>

enum { SAMPLE_EXAMPLES = 64, SAMPLE_BATCHES = 8, LEAST_SIGHTINGS = 3 };

/* A feature is narrow if its values span less than their size over this. Wider ones lose too few
 * digits to matter, and the preconditioner centres them. */
#define NARROWNESS 512.0F

/* Years, dates and times: at least so large, and spanning under half of their size. */
#define LEAST_DATE 1000.0F

/* What the sample shows of a slot. */
typedef struct __attribute__((may_alias)) sighting {
    uint64_t examples; /* a bit for each that has it */
    float least, most;
} sighting;

_Static_assert(sizeof(sighting) == sizeof(slot), "the scratch table has the model's shape");

typedef struct search {
    anchors *found;
    const store *sample;
    walker *walk;
    sighting *sightings;
    anchor_penalty penalty;
    size_t examples; /* visited so far */
    buffer batch, seen_slots, candidates;
} search;

/* Evenly spaced examples of evenly spaced batches. */
static covey_status walk_sample(search *self, example_fn *visit) {
    size_t batches = smaller(self->sample->count, SAMPLE_BATCHES);
    self->examples = 0;
    for (size_t i = 0; i < batches; i++) {
        batch *examples;
        COVEY_TRY(
            store_get(self->sample, i * self->sample->count / batches, &self->batch, &examples));
        size_t stride = divide_up(examples->examples, SAMPLE_EXAMPLES / batches);
        record *r = first_record(examples);
        for (size_t j = 0; j < examples->examples; j++, r = next_record(r)) {
            const example *current;
            if (j % stride) continue;
            COVEY_TRY(walk_record(self->walk, r, &current));
            COVEY_TRY(visit(current, self));
            self->examples++;
        }
    }
    return COVEY_OK;
}

static covey_status note_sightings(const example *current, void *context) {
    search *self = context;
    const feature_list list = current->features;
    for (size_t i = 0; i < list.count; i++) {
        sighting *own = &self->sightings[list.slots[i]];
        float value = list.values[i];
        if (!own->examples) {
            COVEY_TRY(buffer_append(&self->seen_slots, &list.slots[i], sizeof *list.slots));
            own->least = own->most = value;
        }
        own->examples |= 1ULL << self->examples;
        own->least = value < own->least ? value : own->least;
        own->most = value > own->most ? value : own->most;
    }
    /* A value may vary in its remainder alone. */
    const value_remainder *remainders = record_remainders(current->record);
    for (size_t i = 0; i < current->record->remainder_count; i++) {
        sighting *own = &self->sightings[first_slot(&self->walk->model->map, remainders[i].hash)];
        if (own->examples && own->least == own->most) own->most = nextafterf(own->most, FLT_MAX);
    }
    return COVEY_OK;
}

typedef struct candidate {
    uint64_t examples;
    double looseness; /* its squared spread, with the penalty counted as such, over its square */
    uint32_t slot;
    bool has_offset; /* unlike the constant or a category */
} candidate;

static int by_family(const void *a, const void *b) {
    const candidate *left = a, *right = b;
    if (left->examples != right->examples) return left->examples < right->examples ? -1 : 1;
    if (left->looseness != right->looseness) return left->looseness < right->looseness ? -1 : 1;
    if (left->has_offset != right->has_offset) return left->has_offset ? 1 : -1;
    return (left->slot > right->slot) - (left->slot < right->slot);
}

static bool has_date(const search *self) {
    const uint32_t *slots = (const uint32_t *)self->seen_slots.bytes;
    for (size_t i = 0; i < self->seen_slots.size / sizeof *slots; i++) {
        const sighting seen = self->sightings[slots[i]];
        double size = fminf(fabsf(seen.least), fabsf(seen.most)),
               span = (double)seen.most - seen.least;
        if (size >= LEAST_DATE && span > 0 && 2 * span < size &&
            2 * (size_t)__builtin_popcountll(seen.examples) > self->examples)
            return true;
    }
    return false;
}

static covey_status list_candidates(search *self) {
    const slot_map *map = &self->walk->model->map;
    const uint32_t *slots = (const uint32_t *)self->seen_slots.bytes;
    for (size_t i = 0; i < self->seen_slots.size / sizeof *slots; i++) {
        const sighting seen = self->sightings[slots[i]];
        double size = fabsf(seen.least), span = (double)seen.most - seen.least;
        if (!(span * NARROWNESS < size && size <= FLT_MAX) ||
            (size_t)__builtin_popcountll(seen.examples) < smaller(LEAST_SIGHTINGS, self->examples))
            continue;
        bool constant = map->constant && slots[i] == first_slot(map, map->constant_hash);
        double penalty = constant ? self->penalty.constant : self->penalty.weights;
        candidate added = {seen.examples, (span * span / 12 + penalty) / (size * size), slots[i],
                           span > 0 || size >= NARROWNESS};
        COVEY_TRY(buffer_append(&self->candidates, &added, sizeof added));
    }
    return COVEY_OK;
}

/* The tightest member is the anchor, so that no other is swamped by the anchor's own spread, nor by
 * the penalty that its weight now shares. */
static covey_status form_families(search *self) {
    candidate *list = (candidate *)self->candidates.bytes;
    size_t count = self->candidates.size / sizeof *list;
    if (!count) return COVEY_OK;
    qsort(list, count, sizeof *list, by_family);
    for (size_t first = 0, end; first < count; first = end) {
        bool needed = false;
        for (end = first; end < count && list[end].examples == list[first].examples; end++)
            needed |= list[end].has_offset;
        for (size_t i = first + 1; needed && i < end; i++)
            COVEY_TRY(anchors_subtract(self->found, &self->walk->model->map, list[i].slot,
                                       list[first].slot, 0));
    }
    return COVEY_OK;
}

/* From any one example that has the family, but exactly. */
static covey_status note_ratios(const example *current, void *context) {
    search *self = context;
    anchors *found = self->found;
    feature_list unused;
    COVEY_TRY(anchors_apply(found, current, &unused));
    for (subtraction *step = found->steps; step < found->steps + found->step_count; step++) {
        double anchor = found->members[step->anchor].given;
        if (anchor != 0) step->ratio = found->members[step->target].given / anchor;
    }
    return COVEY_OK;
}

static covey_status search_sample(search *self) {
    covey_status status = walk_sample(self, note_sightings);
    if (has_date(self)) self->penalty.constant = 0;
    if (status == COVEY_OK) status = list_candidates(self);
    const uint32_t *slots = (const uint32_t *)self->seen_slots.bytes;
    for (size_t i = 0; i < self->seen_slots.size / sizeof *slots; i++)
        self->sightings[slots[i]] = (sighting){0};
    COVEY_TRY(status);
    COVEY_TRY(form_families(self));
    return self->found->count ? walk_sample(self, note_ratios) : COVEY_OK;
}

/* The steps travel with slots for their members' numbers. */
static covey_status share_steps(anchors *found, covey_group *group, const slot_map *map, int root) {
    size_t count = found->step_count;
    COVEY_TRY(covey_broadcast(group, &count, sizeof count, COVEY_U8, root));
    if (!count) return COVEY_OK;
    subtraction *steps = NULL;
    covey_status status = agree(group, array_alloc(&steps, count, sizeof *steps));
    for (size_t i = 0; status == COVEY_OK && i < found->step_count; i++)
        steps[i] =
            (subtraction){found->members[found->steps[i].target].slot,
                          found->members[found->steps[i].anchor].slot, found->steps[i].ratio};
    if (status == COVEY_OK)
        status = covey_broadcast(group, steps, count * sizeof *steps, COVEY_U8, root);
    covey_status added = COVEY_OK;
    for (size_t i = found->step_count; status == COVEY_OK && added == COVEY_OK && i < count; i++)
        added = anchors_subtract(found, map, steps[i].target, steps[i].anchor, steps[i].ratio);
    array_free(steps);
    return status == COVEY_OK ? agree(group, added) : status;
}

covey_status anchor_families(anchors *found, covey_group *group, const store *sample, walker *walk,
                             void *scratch, anchor_penalty *penalty) {
    int32_t root = sample ? covey_rank(group) : INT32_MAX;
    COVEY_TRY(covey_allreduce(group, &root, &root, 1, COVEY_I32, COVEY_MIN));
    if (root == INT32_MAX) return COVEY_OK;
    const bool decides = sample && root == covey_rank(group);
    search work = {
        .found = found, .sample = sample, .walk = walk, .sightings = scratch, .penalty = *penalty};
    covey_status status = decides ? search_sample(&work) : COVEY_OK;
    buffer_free(&work.batch);
    buffer_free(&work.seen_slots);
    buffer_free(&work.candidates);
    COVEY_TRY(agree(group, status));
    if (penalty->constant > 0)
        COVEY_TRY(covey_broadcast(group, &work.penalty.constant, 1, COVEY_F64, root));
    *penalty = work.penalty;
    return share_steps(found, group, &walk->model->map, root);
}
