#include "learn/linear/walk.h"

#include "data/stream.h"
#include "learn/linear/hash.h"
#include "learn/linear/terms.h"

/* More lines than MOST_PREFETCHED would push each other out of the cache. */
enum { AHEAD = WALK_RING - 2, MOST_PREFETCHED = 4096, CACHE_LINE = 64, RECORD_LEAD = 2048 };

/* A table this small stays in the CPU's cache by itself. */
enum { CACHED_SLOTS = 1 << 14 };

void walker_init(walker *self, const covey_linear *model, bool named) {
    *self = (walker){.model = model,
                     .kernels = linear_kernels_get(),
                     .named = named,
                     .prefetching = model->slot_count > CACHED_SLOTS};
    for (int group = 0; group < 256; group++)
        self->drops_linear |= model->spec.features.ignored_linear[group] != 0;
}

void walker_free(walker *self) {
    buffer_free(&self->terms);
    buffer_free(&self->name_offsets);
    for (example *each = self->ring; each < self->ring + WALK_RING; each++) {
        buffer_free(&each->slots);
        buffer_free(&each->values);
        buffer_free(&each->names);
    }
}

static const term *terms_end(const walker *self) {
    return (const term *)(self->terms.bytes + self->terms.size);
}

static covey_status locate_groups(walker *self, const record *r) {
    const group_run *runs = record_runs(r);
    bool news = false;
    memset(self->counts, 0, sizeof self->counts);
    for (uint32_t i = 0, start = 0; i < r->run_count; start += runs[i++].count) {
        uint8_t group = (uint8_t)runs[i].group;
        self->starts[group] = start;
        self->counts[group] = runs[i].count;
        news |= !self->known[group];
        self->known[group] = true;
    }
    return news ? list_terms(&self->model->spec.features, self->known, &self->terms) : COVEY_OK;
}

/* A group that meets itself gives each combination once, squares included. */
static double count_products(const walker *self) {
    double total = 0;
    for (const term *t = (const term *)self->terms.bytes; t < terms_end(self); t++) {
        double products = self->counts[t->groups[0]];
        for (size_t i = 1, repeat = 0; t->groups[i] && products != 0; i++) {
            repeat = t->groups[i] == t->groups[i - 1] ? repeat + 1 : 0;
            products *= (double)(self->counts[t->groups[i]] + repeat);
            if (repeat) products /= (double)(repeat + 1);
        }
        total += products;
    }
    return total;
}

typedef struct product {
    walker *walker;
    example *out;
    const uint8_t *groups;
    uint32_t factors[COVEY_LINEAR_MAX_ORDER]; /* the features chosen so far */
} product;

static covey_status name_product(const product *p, size_t order) {
    const uint32_t *offsets = (const uint32_t *)p->walker->name_offsets.bytes;
    for (size_t i = 0; i < order; i++) {
        const char *name = record_names(p->out->record) + offsets[p->factors[i]];
        COVEY_TRY(buffer_append(&p->out->names, name, strlen(name)));
        COVEY_TRY(buffer_append(&p->out->names, i + 1 < order ? "*" : "", 1));
    }
    return COVEY_OK;
}

/* Chooses the factor at `level`, which is not the last, and all after it. */
static covey_status multiply(product *p, size_t level, uint32_t first, uint32_t hash, float value) {
    const walker *self = p->walker;
    const uint32_t *hashes = record_hashes(p->out->record);
    feature_list *list = &p->out->features;
    uint8_t group = p->groups[level], next = p->groups[level + 1];
    uint32_t end = self->starts[group] + self->counts[group];
    uint32_t next_end = self->starts[next] + self->counts[next];
    for (uint32_t i = first; i < end; i++) {
        uint32_t outer = (hash ^ hashes[i]) * INTERACTION_PRIME;
        uint32_t from = next == group ? i : self->starts[next];
        float factor = value * list->values[i];
        p->factors[level] = i;
        if (p->groups[level + 2]) {
            COVEY_TRY(multiply(p, level + 1, from, outer, factor));
            continue;
        }
        self->kernels->cross(&self->model->map, hashes + from, list->values + from, next_end - from,
                             outer, factor, list);
        for (uint32_t j = from; self->named && j < next_end; j++) {
            p->factors[level + 1] = j;
            COVEY_TRY(name_product(p, level + 2));
        }
    }
    return COVEY_OK;
}

static covey_status add_products(walker *self, example *out) {
    for (const term *t = (const term *)self->terms.bytes; t < terms_end(self); t++) {
        const uint8_t *group = t->groups;
        while (*group && self->counts[*group]) group++;
        product p = {self, out, t->groups, {0}};
        if (!*group) COVEY_TRY(multiply(&p, 0, self->starts[t->groups[0]], 0, 1));
    }
    return COVEY_OK;
}

static covey_status name_plain_features(walker *self, example *out) {
    const record *r = out->record;
    out->names.size = self->name_offsets.size = 0;
    for (uint32_t offset = 0; offset < r->name_bytes;
         offset += (uint32_t)strlen(record_names(r) + offset) + 1)
        COVEY_TRY(buffer_append(&self->name_offsets, &offset, sizeof offset));
    COVEY_TRY(buffer_append(&out->names, record_names(r), r->name_bytes));
    return buffer_append(&out->names, "Constant", self->model->map.constant * sizeof "Constant");
}

/* Takes out the plain features of the groups that count only in interactions. */
static void drop_linear(const walker *self, example *out) {
    const uint8_t *ignored = self->model->spec.features.ignored_linear;
    const group_run *runs = record_runs(out->record);
    feature_list *list = &out->features;
    char *name = out->names.bytes;
    for (size_t i = 0, at = 0; i < out->record->run_count; i++) {
        size_t count = runs[i].count;
        char *next = name;
        for (size_t j = 0; self->named && j < count; j++) next += strlen(next) + 1;
        if (!ignored[(uint8_t)runs[i].group]) {
            at += count;
            name = next;
            continue;
        }
        list->count -= count;
        memmove(list->slots + at, list->slots + at + count,
                (list->count - at) * sizeof *list->slots);
        memmove(list->values + at, list->values + at + count,
                (list->count - at) * sizeof *list->values);
        pad_features(list, &self->model->map);
        if (!self->named) continue;
        memmove(name, next, (size_t)(out->names.bytes + out->names.size - next));
        out->names.size -= (size_t)(next - name);
    }
}

static inline __attribute__((always_inline)) covey_status expand(walker *self, record *r,
                                                                 example *out) {
    size_t count = (size_t)r->count + 1;
    if (r->run_count) {
        COVEY_TRY(locate_groups(self, r));
        double total = r->count + count_products(self);
        if (total > COVEY_LINEAR_MAX_FEATURES)
            return BAD_DATA("the interactions give the example %.0f features; the limit is %d",
                            total, COVEY_LINEAR_MAX_FEATURES);
        count = (size_t)total + 1;
    }
    COVEY_TRY(buffer_reserve(&out->slots, count * sizeof(uint32_t)));
    COVEY_TRY(buffer_reserve(&out->values, count * sizeof(float)));
    out->record = r;
    out->features = (feature_list){0, (uint32_t *)out->slots.bytes, (float *)out->values.bytes, 0};
    self->kernels->unpack(&self->model->map, record_hashes(r), is_dense(r), record_values(r),
                          r->count, r->valued, &out->features);
    const slot_map *map = &self->model->map;
    if (is_dense(r) && (uint64_t)(*record_hashes(r) & map->mask >> map->shift) + r->count <=
                           (map->mask >> map->shift) + 1)
        out->features.dense = r->count;
    if (self->named) COVEY_TRY(name_plain_features(self, out));
    if (!r->run_count) return COVEY_OK;
    COVEY_TRY(add_products(self, out));
    if (self->drops_linear) drop_linear(self, out);
    return COVEY_OK;
}

covey_status walk_record(walker *self, record *r, const example **expanded) {
    *expanded = self->ring;
    return expand(self, r, self->ring);
}

double exact_score(const covey_linear *model, const model_state *state, const example *current,
                   size_t output) {
    const feature_list *list = &current->features;
    const value_remainder *remainders = record_remainders(current->record);
    double sum = 0;
    for (size_t i = 0; i < list->count; i++)
        sum += exact_weight(model, state, list->slots[i] + output) * list->values[i];
    for (size_t i = 0; i < current->record->remainder_count; i++)
        sum += exact_weight(model, state, first_slot(&model->map, remainders[i].hash) + output) *
               remainders[i].rest;
    return sum;
}

static void plan_prefetch(walker *self, const feature_list *features) {
    const size_t per_line = CACHE_LINE / sizeof(slot);
    size_t count =
        self->prefetching && !features->dense ? smaller(features->count, MOST_PREFETCHED) : 0;
    self->unfetched = features->slots;
    self->unfetched_end = features->slots + count;
    for (size_t first = per_line;
         first < self->model->outputs && first / per_line * count < MOST_PREFETCHED;
         first += per_line)
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(self->table + first + features->slots[i]);
}

covey_status walk_batch(walker *self, batch *examples, const void *table, example_fn *visit,
                        void *context) {
    record *r = first_record(examples);
    uintptr_t fetched = (uintptr_t)r;
    self->table = table;
    for (size_t i = 0, count = examples->examples; i < count + AHEAD; i++) {
        if (i < count) {
            example *coming = &self->ring[i % WALK_RING];
            self->line = r->line;
            COVEY_TRY(expand(self, r, coming));
            coming->number = examples->first_example + i + 1;
            plan_prefetch(self, &coming->features);
            r = next_record(r);
            /* Among so many scattered reads, the CPU's own prefetcher loses this stream. */
            for (; fetched < (uintptr_t)r + RECORD_LEAD; fetched += CACHE_LINE)
                __builtin_prefetch((const void *)fetched);
        }
        if (i >= AHEAD) {
            const example *current = &self->ring[(i - AHEAD) % WALK_RING];
            self->line = current->record->line;
            COVEY_TRY(visit(current, context));
        }
        while (self->unfetched < self->unfetched_end) walk_prefetch(self);
    }
    return COVEY_OK;
}
