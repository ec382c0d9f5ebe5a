#include "learn/linear/anchors.h"

#include "learn/agree.h"

#include <covey/collectives.h>
#include <float.h>

enum { SAMPLE_EXAMPLES = 64, SAMPLE_BATCHES = 8, LEAST_SIGHTINGS = 3 };

/* A feature is narrow if its values span less than their size over this. Wider ones lose too few
 * digits to matter, and the preconditioner centres them. */
#define NARROWNESS 256.0F

/* What the sample shows of a slot. */
typedef struct __attribute__((may_alias)) sighting {
    uint64_t examples; /* a bit for each that has it */
    float least, most;
} sighting;

_Static_assert(sizeof(sighting) == sizeof(slot), "the scratch table has the model's shape");

struct presence {
    double total;
    uint32_t position; /* in the list, from 1 */
    bool family_present;
};

static uint32_t *index_entry(const anchors *self, uint32_t slot_number) {
    uint32_t at = slot_number >> self->shift;
    for (uint32_t step = at >> 8 | 1;; at += step) {
        uint32_t *entry = &self->index[at & self->index_mask];
        if (!*entry || self->members[*entry - 1].slot == slot_number) return entry;
    }
}

static covey_status make_index(anchors *self, const slot_map *map) {
    size_t size = 256;
    while (size < 4 * self->count) size *= 2;
    self->shift = map->shift;
    self->index_mask = (uint32_t)size - 1;
    COVEY_TRY(array_alloc(&self->index, size, sizeof *self->index));
    COVEY_TRY(array_alloc(&self->presences, self->count, sizeof *self->presences));
    COVEY_TRY(array_alloc(&self->present_families, self->count, sizeof(uint32_t)));
    for (uint32_t i = 0; i < self->count; i++) *index_entry(self, self->members[i].slot) = i + 1;
    return COVEY_OK;
}

/* Copies the features, but moves the members' values to their totals. Counts the families met. */
static covey_status sum_members(anchors *self, const slot_map *map, const example *current,
                                feature_list *list, size_t *families) {
    const feature_list from = current->features;
    size_t room = from.count + self->count + MAX_LANES;
    COVEY_TRY(buffer_reserve(&self->slots, room * sizeof(uint32_t)));
    COVEY_TRY(buffer_reserve(&self->values, room * sizeof(float)));
    *list = (feature_list){from.count, (uint32_t *)self->slots.bytes, (float *)self->values.bytes,
                           from.dense};
    memcpy(list->slots, from.slots, from.count * sizeof *from.slots);
    memcpy(list->values, from.values, from.count * sizeof *from.values);
    size_t met = 0;
    for (uint32_t i = 0; i < from.count; i++) {
        uint32_t number = *index_entry(self, from.slots[i]);
        if (!number--) continue;
        self->presences[number].total += from.values[i];
        self->presences[number].position = i + 1;
        list->values[i] = 0;
        uint32_t anchor = self->members[number].anchor;
        if (!self->presences[anchor].family_present) self->present_families[met++] = anchor;
        self->presences[anchor].family_present = true;
    }
    const value_remainder *remainders = record_remainders(current->record);
    for (size_t i = 0; i < current->record->remainder_count; i++) {
        uint32_t number = *index_entry(self, first_slot(map, remainders[i].hash));
        if (number-- && self->presences[number].position)
            self->presences[number].total += remainders[i].rest;
    }
    *families = met;
    return COVEY_OK;
}

covey_status anchors_apply(anchors *self, const slot_map *map, const example *current,
                           feature_list *changed) {
    size_t families;
    COVEY_TRY(sum_members(self, map, current, changed, &families));
    for (size_t family = 0; family < families; family++) {
        const uint32_t anchor = self->present_families[family];
        const double anchor_total = self->presences[anchor].total;
        for (uint32_t i = anchor; i < self->members[anchor].end; i++) {
            struct presence *own = &self->presences[i];
            double value = own->total - self->members[i].ratio * anchor_total;
            /* An exact multiple of the anchor must not leave its rounding to be learned from. */
            if (fabs(value) <= 4 * DBL_EPSILON * fabs(own->total)) value = 0;
            size_t at = own->position ? own->position - 1 : changed->count++;
            changed->slots[at] = self->members[i].slot;
            changed->values[at] = (float)value;
            *own = (struct presence){0};
        }
    }
    for (size_t i = changed->count; i < round_to_lanes(changed->count); i++) {
        changed->slots[i] = map->mask + 1;
        changed->values[i] = 0;
    }
    return COVEY_OK;
}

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
    anchors *found = self->found;
    candidate *list = (candidate *)self->candidates.bytes;
    size_t count = self->candidates.size / sizeof *list;
    if (!count) return COVEY_OK;
    qsort(list, count, sizeof *list, by_family);
    COVEY_TRY(array_alloc(&found->members, count, sizeof(member)));
    for (size_t first = 0, end; first < count; first = end) {
        bool needed = false;
        for (end = first; end < count && list[end].examples == list[first].examples; end++)
            needed |= list[end].has_offset;
        if (!needed || end - first < 2) continue;
        const uint32_t anchor = (uint32_t)found->count;
        for (size_t i = first; i < end; i++)
            found->members[found->count++] =
                (member){list[i].slot, anchor, anchor + (uint32_t)(end - first), 0};
    }
    return COVEY_OK;
}

/* From any one example that has the family, but exactly. */
static covey_status note_ratios(const example *current, void *context) {
    search *self = context;
    anchors *found = self->found;
    feature_list unused;
    size_t families;
    COVEY_TRY(sum_members(found, &self->walk->model->map, current, &unused, &families));
    for (size_t family = 0; family < families; family++) {
        const uint32_t anchor = found->present_families[family], end = found->members[anchor].end;
        const double anchor_total = found->presences[anchor].total;
        for (uint32_t i = anchor + 1; anchor_total != 0 && i < end; i++)
            found->members[i].ratio = found->presences[i].total / anchor_total;
        memset(found->presences + anchor, 0, (end - anchor) * sizeof *found->presences);
    }
    return COVEY_OK;
}

static covey_status search_sample(search *self) {
    covey_status status = walk_sample(self, note_sightings);
    if (status == COVEY_OK) status = list_candidates(self);
    const uint32_t *slots = (const uint32_t *)self->seen_slots.bytes;
    for (size_t i = 0; i < self->seen_slots.size / sizeof *slots; i++)
        self->sightings[slots[i]] = (sighting){0};
    COVEY_TRY(status);
    COVEY_TRY(form_families(self));
    if (!self->found->count) return COVEY_OK;
    COVEY_TRY(make_index(self->found, &self->walk->model->map));
    return walk_sample(self, note_ratios);
}

static covey_status make_room(anchors *self) {
    return array_alloc(&self->members, self->count, sizeof(member));
}

covey_status anchors_find(anchors *self, covey_group *group, const store *sample, walker *walk,
                          void *scratch, anchor_penalty penalty) {
    int32_t root = sample ? covey_rank(group) : INT32_MAX;
    COVEY_TRY(covey_allreduce(group, &root, &root, 1, COVEY_I32, COVEY_MIN));
    if (root == INT32_MAX) return COVEY_OK;
    const bool decides = sample && root == covey_rank(group);
    search work = {
        .found = self, .sample = sample, .walk = walk, .sightings = scratch, .penalty = penalty};
    covey_status status = decides ? search_sample(&work) : COVEY_OK;
    buffer_free(&work.batch);
    buffer_free(&work.seen_slots);
    buffer_free(&work.candidates);
    COVEY_TRY(agree(group, status));
    COVEY_TRY(covey_broadcast(group, &self->count, sizeof self->count, COVEY_U8, root));
    if (!self->count) return COVEY_OK;
    COVEY_TRY(agree(group, decides ? COVEY_OK : make_room(self)));
    COVEY_TRY(covey_broadcast(group, self->members, self->count * sizeof(member), COVEY_U8, root));
    return agree(group, decides ? COVEY_OK : make_index(self, &walk->model->map));
}

void anchors_free(anchors *self) {
    array_free(self->members);
    array_free(self->index);
    array_free(self->presences);
    array_free(self->present_families);
    buffer_free(&self->slots);
    buffer_free(&self->values);
}
