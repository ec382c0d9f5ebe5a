#include "learn/density/blend/stand_ins.h"
#include "learn/density/stored.h"

#include <math.h>

#define NO_CATEGORIES UINT32_MAX
#define PUT(out, value) fwrite(&(value), sizeof(value), 1, out)
#define TAKE(in, value) COVEY_TRY(model_take(in, &(value), 1, sizeof(value)))
#define REQUIRE(condition)                                                                         \
    if (!(condition)) return model_damaged()

static void put_count(FILE *out, size_t count) { PUT(out, (uint32_t){(uint32_t)count}); }

static covey_status take_count(model_reader *in, size_t most, size_t *count) {
    uint32_t stored = 0;
    TAKE(in, stored);
    *count = smaller(stored, most);
    return stored <= most ? COVEY_OK : model_damaged();
}

static void put_values(FILE *out, const double *values, size_t count) {
    fwrite(values, sizeof *values, count, out);
}

static void put_categories(FILE *out, const category_set *all, size_t k) {
    put_count(out, all->marks[k] ? all->tables[k].count : NO_CATEGORIES);
    if (!all->marks[k]) return;
    const label_table *table = &all->tables[k];
    uint16_t places[COVEY_DENSITY_MAX_CATEGORIES];
    for (size_t i = 0; i < table->count; i++) places[table->entries[i].id] = (uint16_t)i;
    for (size_t id = 0; id < table->count; id++)
        put_stored_text(out, table->entries[places[id]].name);
}

static covey_status take_categories(model_reader *in, category_set *all, size_t k,
                                    size_t features) {
    size_t count;
    COVEY_TRY(take_count(in, NO_CATEGORIES, &count));
    if (count == NO_CATEGORIES) return COVEY_OK;
    REQUIRE(count <= COVEY_DENSITY_MAX_CATEGORIES && (all->total += count) <= MOST_CATEGORIES);
    COVEY_TRY(categories_mark(all, k, features));
    for (uint32_t i = 0, id = 0; i < count; i++) {
        char *name = NULL;
        covey_status status = take_stored_text(in, &name);
        if (status == COVEY_OK)
            status = labels_add(&all->tables[k], row_label_from_text(name), &id);
        free(name);
        COVEY_TRY(status);
        REQUIRE(id == i);
    }
    return COVEY_OK;
}

static void put_ruler(FILE *out, const ruler *self) {
    const uint32_t head[] = {self->categories, self->knots, self->usual};
    PUT(out, head);
    put_values(out, self->at, self->knots);
}

static covey_status take_ruler(model_reader *in, size_t known, size_t first, ruler *made) {
    uint32_t head[3] = {0};
    TAKE(in, head);
    *made = (ruler){
        .categories = head[0], .knots = head[1], .first = (uint32_t)first, .usual = head[2]};
    REQUIRE(made->categories <= known && made->knots <= (made->categories ? 0 : RULER_KNOTS));
    COVEY_TRY(take_finite(in, made->at, made->knots));
    for (size_t i = 1; i < made->knots; i++)
        REQUIRE(made->at[i] > made->at[i - 1] && isfinite(made->at[i] - made->at[0]));
    return COVEY_OK;
}

static covey_status take_view(model_reader *in, const blend *self, view *made) {
    COVEY_TRY(take_count(in, self->features, &made->width));
    for (size_t k = 0; k < made->width; k++) {
        axis *own = &made->axes[k];
        TAKE(in, *own);
        REQUIRE(own->feature < self->features &&
                own->categories == self->rulers[own->feature].categories);
        if (own->categories) {
            made->cells += own->categories + 1;
            continue;
        }
        REQUIRE(made->dims++ == k && own->scale > 0 && own->deviation >= 0 &&
                isfinite(own->centre) && isfinite(own->scale) &&
                isfinite(own->mean + own->deviation));
    }
    return COVEY_OK;
}

static void put_mixture(FILE *out, const view *in, const mixture *self) {
    put_count(out, self->count);
    PUT(out, self->tail);
    for (size_t index = 0; index < self->count; index++) {
        const component own = component_of(in, self, index);
        for (size_t i = 0; i < in->dims; i++)
            put_values(out, own.whitener + i * padded(in->dims), i + 1);
        put_values(out, own.mean, in->dims + in->cells + 2);
    }
}

static covey_status take_mixture(model_reader *in, const view *of, mixture *made) {
    const size_t rest = of->dims + of->cells + 2;
    size_t count;
    double tail = 0;
    COVEY_TRY(take_count(in, MAX_COMPONENTS, &count));
    COVEY_TRY(take_finite(in, &tail, 1));
    REQUIRE(count && tail > 0);
    COVEY_TRY(model_take(in, NULL, count * (of->dims * (of->dims + 1) / 2 + rest), sizeof(double)));
    COVEY_TRY(mixture_alloc(of, count, tail, made));
    for (size_t index = 0; index < count; index++) {
        const component own = component_of(of, made, index);
        for (size_t i = 0; i < of->dims; i++)
            COVEY_TRY(take_finite(in, own.whitener + i * padded(of->dims), i + 1));
        COVEY_TRY(take_finite(in, own.mean, rest));
    }
    return mixture_expect_gaps(of, made);
}

static void put_experts(FILE *out, const blend *self) {
    for (const view *each = self->views; each < self->views + VIEW_KINDS; each++) {
        put_count(out, each->width);
        fwrite(each->axes, sizeof *each->axes, each->width, out);
    }
    put_count(out, self->expert_count);
    put_count(out, self->densest);
    for (const expert *each = self->experts; each < self->experts + self->expert_count; each++) {
        PUT(out, each->view);
        PUT(out, each->weight);
        for (size_t c = 0; c < self->classes; c++)
            put_mixture(out, &self->views[each->view], &each->mixtures[c]);
    }
}

static covey_status take_experts(model_reader *in, blend *self) {
    for (size_t kind = 0; kind < VIEW_KINDS; kind++)
        COVEY_TRY(take_view(in, self, &self->views[kind]));
    COVEY_TRY(take_count(in, MAX_EXPERTS, &self->expert_count));
    COVEY_TRY(take_count(in, MAX_EXPERTS, &self->densest));
    REQUIRE(self->densest < self->expert_count);
    for (expert *each = self->experts; each < self->experts + self->expert_count; each++) {
        TAKE(in, each->view);
        COVEY_TRY(take_finite(in, &each->weight, 1));
        REQUIRE(each->view < VIEW_KINDS);
        POOL_ALLOC(&self->arrays, each->mixtures, self->classes);
        for (size_t c = 0; c < self->classes; c++)
            COVEY_TRY(take_mixture(in, &self->views[each->view], &each->mixtures[c]));
    }
    return COVEY_OK;
}

static size_t table_slots(const blend *self) {
    return additive_slots(self->rulers, self->features);
}

static covey_status take_table(model_reader *in, blend *self) {
    COVEY_TRY(take_finite(in, &self->table_weight, 1));
    if (self->table_weight == 0) return COVEY_OK;
    COVEY_TRY(model_take(in, NULL, table_slots(self) * self->classes, sizeof(double)));
    POOL_ALLOC(&self->arrays, self->table, (table_slots(self) + 1) * padded(self->classes));
    for (size_t slot = 0; slot < table_slots(self); slot++)
        COVEY_TRY(take_finite(in, self->table + slot * padded(self->classes), self->classes));
    return COVEY_OK;
}

/* A feature's values take the fewest bytes that hold them all: 1, 4 or 8. */
static size_t bytes_for(double value) {
    if (value >= 0 && value < UINT8_MAX ? value == (uint8_t)value && !signbit(value) : isnan(value))
        return 1;
    return fabs(value) < 1e38 && value == (float)value ? sizeof(float) : sizeof(double);
}

static void put_column(FILE *out, const row_sample *sample, size_t k) {
    const double *values = sample->rows + k;
    size_t bytes = 1, used = 0;
    for (size_t i = 0; i < sample->count && bytes < sizeof(double); i++) {
        const size_t needed = bytes_for(values[i * sample->dims]);
        bytes = needed > bytes ? needed : bytes;
    }
    put_count(out, bytes);
    unsigned char chunk[2048];
    for (size_t i = 0; i < sample->count; i++) {
        const double value = isnan(values[i * sample->dims]) ? NAN : values[i * sample->dims];
        if (bytes == 1) chunk[used] = isnan(value) ? UINT8_MAX : (uint8_t)value;
        if (bytes == sizeof(float)) memcpy(chunk + used, &(float){(float)value}, sizeof(float));
        if (bytes == sizeof(double)) memcpy(chunk + used, &value, sizeof value);
        if ((used += bytes) < sizeof chunk && i + 1 < sample->count) continue;
        fwrite(chunk, 1, used, out);
        used = 0;
    }
}

static covey_status take_column(model_reader *in, const category_set *categories, size_t k,
                                row_sample *sample) {
    size_t bytes;
    COVEY_TRY(take_count(in, sizeof(double), &bytes));
    REQUIRE(bytes == 1 || bytes == sizeof(float) || bytes == sizeof(double));
    for (size_t i = 0; i < sample->count; i++) {
        union {
            uint8_t small;
            float single;
            double whole;
        } stored = {0};
        COVEY_TRY(model_take(in, &stored, 1, bytes));
        const double small = stored.small == UINT8_MAX ? NAN : (double)stored.small;
        const double value = bytes == 1               ? small
                             : bytes == sizeof(float) ? stored.single
                                                      : stored.whole;
        REQUIRE(!isinf(value));
        REQUIRE(!categories->marks[k] ||
                !(value < 0 || value >= (double)categories->tables[k].count));
        sample->rows[i * sample->dims + k] = value;
    }
    return COVEY_OK;
}

static void put_sample(FILE *out, const row_sample *self, bool with_rows) {
    put_count(out, with_rows);
    put_count(out, self->room);
    fwrite(self->strata, sizeof *self->strata, self->classes, out);
    if (!with_rows) return;
    put_values(out, self->lots, self->count);
    for (size_t k = 0; k < self->dims; k++) put_column(out, self, k);
}

static covey_status take_sample(model_reader *in, covey_density *model) {
    row_sample *made = &model->sample;
    size_t with_rows;
    COVEY_TRY(take_count(in, 1, &with_rows));
    made->dims = model->points.dims;
    made->classes = model->class_count;
    COVEY_TRY(take_count(in, COVEY_DENSITY_MAX_SAMPLE, &made->room));
    POOL_ALLOC(&made->arrays, made->strata, made->classes);
    COVEY_TRY(model_take(in, made->strata, made->classes, sizeof *made->strata));
    for (size_t c = 0; c < made->classes; made->count += made->strata[c++].count) {
        const stratum *own = &made->strata[c];
        REQUIRE(own->count && own->count <= smaller(made->room, model->classes[c].rows) &&
                own->limit <= 0 && isfinite(own->limit));
    }
    REQUIRE(made->count <= made->room + made->classes);
    if (!(model->stores_rows = with_rows)) return COVEY_OK;
    COVEY_TRY(model_take(in, NULL, made->count, sizeof(double) + made->dims));
    POOL_ALLOC(&made->arrays, made->lots, made->count);
    POOL_ALLOC(&made->arrays, made->rows, made->count * made->dims);
    COVEY_TRY(take_finite(in, made->lots, made->count));
    for (size_t k = 0; k < made->dims; k++) COVEY_TRY(take_column(in, &model->categories, k, made));
    return COVEY_OK;
}

static size_t census_counts(const blend *self) {
    return self->classes * self->features * CENSUS_COUNTS;
}

void put_blend(FILE *out, const covey_density *model, bool with_sample) {
    const blend *self = model->blend;
    for (size_t c = 0; c < self->classes; c++) {
        put_stored_text(out, model->classes[c].label);
        PUT(out, (uint64_t){model->classes[c].rows});
    }
    put_values(out, self->shares, self->classes);
    put_values(out, self->biases, self->classes);
    for (size_t k = 0; k < self->features; k++) {
        PUT(out, model->feature_columns[k]);
        put_categories(out, &model->categories, k);
        put_ruler(out, &self->rulers[k]);
    }
    PUT(out, self->table_weight);
    for (size_t slot = 0; self->table && slot < table_slots(self); slot++)
        put_values(out, self->table + slot * padded(self->classes), self->classes);
    put_experts(out, self);
    fwrite(self->census, sizeof *self->census, census_counts(self), out);
    put_sample(out, &model->sample, with_sample);
}

covey_status take_blend(model_reader *in, size_t classes, covey_density *model) {
    const size_t features = model->points.dims;
    while (model->class_count < classes) {
        density_class *own = &model->classes[model->class_count++];
        uint64_t rows = 0;
        COVEY_TRY(take_stored_text(in, &own->label));
        TAKE(in, rows);
        REQUIRE(rows && rows <= INT64_MAX);
        own->rows = rows;
    }
    COVEY_TRY(model_take(in, NULL, classes * features * CENSUS_COUNTS, sizeof(uint32_t)));
    COVEY_TRY(blend_create(features, classes, &model->blend));
    blend *self = model->blend;
    COVEY_TRY(take_finite(in, self->shares, classes));
    COVEY_TRY(take_finite(in, self->biases, classes));
    for (size_t c = 0; c < classes; c++) REQUIRE(self->shares[c] > 1e-9 && self->shares[c] <= 1);
    for (size_t k = 0, slot = 1; k < features; slot += ruler_slots(&self->rulers[k++])) {
        const category_set *all = &model->categories;
        TAKE(in, model->feature_columns[k]);
        COVEY_TRY(take_categories(in, &model->categories, k, features));
        COVEY_TRY(take_ruler(in, all->marks[k] ? all->tables[k].count : 0, slot, &self->rulers[k]));
    }
    COVEY_TRY(take_table(in, self));
    COVEY_TRY(take_experts(in, self));
    COVEY_TRY(model_take(in, self->census, census_counts(self), sizeof *self->census));
    weigh_classes(model);
    return take_sample(in, model);
}
