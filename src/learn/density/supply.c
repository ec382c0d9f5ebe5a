#include "learn/density/supply.h"

#include "data/block.h"
#include "data/spelling.h"
#include "data/stream.h"
#include "learn/density/options.h"

#include <covey/system.h>

enum { SURVEY_ROWS = 512, FEW_ROWS = 20 /* in which any pattern may be chance */ };

covey_status supply_blame(const supply *self, covey_status status) {
    return self->given->path ? in_file(self->given->path, status) : status;
}

static covey_status open_rows(supply *self, const covey_density *earlier, bool for_blend) {
    const covey_density_rows *given = self->given;
    if (given->path) {
        COVEY_TRY(rows_open(given->path, &given->table, &self->reader));
        COVEY_TRY(columns_choose(self->reader, given, earlier, for_blend, &self->columns));
        self->dims = self->columns.count;
        self->labelled = self->columns.label != NO_COLUMN;
    } else {
        COVEY_TRY(check_dense_matrix(&given->features, "the features"));
        self->dims = given->features.columns;
        self->labelled = given->labels;
        if (!self->dims || self->dims > MAX_DIMS)
            return BAD_DATA("there are %zu features; 1 to %d are allowed", self->dims, MAX_DIMS);
        for (size_t k = 0; !for_blend && given->categorical && k < self->dims; k++)
            if (given->categorical[k])
                return BAD_DATA("feature %zu has categories, which a grid does not take", k + 1);
    }
    if (!earlier) return COVEY_OK;
    if (self->dims != earlier->points.dims)
        return BAD_DATA("the model has %zu features, and the rows have %zu", earlier->points.dims,
                        self->dims);
    if (self->labelled != earlier->labelled)
        return BAD_DATA("the model has %s labels, and the rows have %s",
                        self->labelled ? "no" : "class", self->labelled ? "some" : "none");
    return labels_add_model(&self->labels, earlier);
}

covey_status supply_open(supply *self, const covey_density_rows *rows, const covey_density *earlier,
                         bool for_blend) {
    *self = (supply){.given = rows, .labels.by_spelling = rows->exact_labels};
    double start = covey_seconds();
    covey_status status = supply_blame(self, open_rows(self, earlier, for_blend));
    self->seconds += covey_seconds() - start;
    return status;
}

void supply_close(supply *self) {
    rows_close(self->reader);
    labels_free(&self->labels);
    array_free(self->rows_of);
    array_free(self->class_of);
    array_free(self->sample.rows);
    array_free(self->sample.classes);
    array_free(self->cache.rows);
    array_free(self->cache.classes);
}

static covey_status label_in_memory(supply *self, size_t row, uint32_t *id) {
    const covey_density_rows *given = self->given;
    const int32_t label = given->labels[row];
    if (!given->label_names) return labels_add(&self->labels, (row_label){NULL, label}, id);
    if (label < 0 || (size_t)label >= given->label_name_count)
        return covey_set_error(COVEY_ERR_ARGUMENT, "row %zu has label %d, and there are %zu names",
                               row + 1, label, given->label_name_count);
    return labels_add(&self->labels, row_label_from_text(given->label_names[label]), id);
}

static bool is_missing(supply *self, row_label label) {
    if (!label.text || !*label.text) return label.text;
    return !self->given->exact_labels && label_means_missing(label) &&
           labels_find(&self->labels, label) == NO_LABEL;
}

/* Passes over rows without a label, unless they are damaged. The survey counts them. */
static covey_status next_labelled(supply *self, double *values, row_label *label, size_t *line) {
    for (;;) {
        *label = (row_label){0};
        COVEY_TRY(rows_next(self->reader, values, label, line));
        if (!is_missing(self, *label)) return COVEY_OK;
        if (self->count) continue;
        self->unlabelled++;
        if (!self->na_line && !strcmp(label->text, "NA")) self->na_line = *line;
    }
}

/* Among codes such as EU and AS, NA is as likely a class. */
static bool has_two_letter_codes(const label_table *labels) {
    for (size_t c = 0; c < labels->count; c++) {
        const char *text = labels->entries[c].key.text;
        if (text && strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 2 && !text[2]) return true;
    }
    return false;
}

static covey_status check_unlabelled(const supply *self) {
    const size_t column = self->columns.label + 1;
    if (self->na_line && has_two_letter_codes(&self->labels))
        return BAD_DATA("line %zu has \"NA\" in column %zu; if that is a class, give %s, and if "
                        "not, leave such cells empty",
                        self->na_line, column, NAMED(covey_density_rows, exact_labels));
    const bool guessed = !self->given->label_column && !self->columns.by_title;
    if (self->unlabelled <= self->count || (self->count && !guessed)) return COVEY_OK;
    return BAD_DATA("column %zu has no label in %zu of the %zu rows; " OTHER_LABELS, column,
                    self->unlabelled, self->unlabelled + self->count, OTHER_LABELS_OPTIONS);
}

static covey_status label_in_file(supply *self, row_label label, size_t line, uint32_t *id) {
    if (self->labels.by_spelling)
        label = labels_reading(&self->labels, label, rows_cell(self->reader, self->columns.label));
    if ((*id = labels_find(&self->labels, label)) != NO_LABEL) return COVEY_OK;
    if (label.text) COVEY_TRY(expect_utf8(&self->given->table, label.text, line));
    return labels_add(&self->labels, label, id);
}

/* Reads up to the batch's count from the caller's matrix or file, with labels' ids for classes. */
static covey_status read_afresh(supply *self, batch *into) {
    if (!self->reader) {
        const covey_matrix *matrix = &self->given->features;
        into->count = smaller(into->count, matrix->rows - self->next);
        memset(into->classes, 0, into->count * sizeof *into->classes);
        for (size_t i = 0; self->labelled && i < into->count; i++)
            COVEY_TRY(label_in_memory(self, self->next + i, &into->classes[i]));
        return matrix_rows(matrix, self->next, into->count, self->categories, self->categories,
                           into->rows);
    }
    for (size_t i = 0; i < into->count; i++) {
        row_label label;
        size_t line;
        COVEY_TRY(next_labelled(self, into->rows + i * self->dims, &label, &line));
        into->classes[i] = 0;
        if (!line) {
            into->count = i;
            break;
        }
        if (self->labelled) COVEY_TRY(label_in_file(self, label, line, &into->classes[i]));
        if (self->categories)
            COVEY_TRY(categories_number(self->categories, self->categories, self->reader,
                                        self->dims, into->rows + i * self->dims));
    }
    return COVEY_OK;
}

static void copy_rows(const batch *to, size_t at, const batch *from, size_t first, size_t count,
                      size_t dims) {
    if (to->rows && from->rows)
        memmove(to->rows + at * dims, from->rows + first * dims, count * dims * sizeof *to->rows);
    memmove(to->classes + at, from->classes + first, count * sizeof *to->classes);
}

typedef struct survey {
    batch block;
    const double *low, *width;
    size_t cache_room;
    sampler *drawn;              /* a blend's, in place of the supply's own sample and cache */
    uint64_t *lots, highest_lot; /* the sample has the rows that drew no more than this */
} survey;

static uint64_t draw_lot(uint64_t row) {
    row = (row + 1) * 0x9e3779b97f4a7c15;
    return (row ^ row >> 32) * 0xd6e8feb86659fd93;
}

static void thin_sample(supply *self, survey *state) {
    size_t kept = 0;
    state->highest_lot /= 2;
    for (size_t i = 0; i < self->sample.count; i++) {
        if (state->lots[i] > state->highest_lot) continue;
        state->lots[kept] = state->lots[i];
        copy_rows(&self->sample, kept++, &self->sample, i, 1, self->dims);
    }
    self->sample.count = kept;
}

static void survey_block(supply *self, survey *state) {
    const batch *block = &state->block;
    const size_t dims = self->dims;
    double *restrict least = self->least, *restrict most = self->most;
    bool some_outside = false;
    for (size_t i = 0; i < block->count; i++) {
        const double *row = block->rows + i * dims;
        for (size_t k = 0; k < dims; k++) {
            if (__builtin_expect(row[k] < least[k], 0)) least[k] = row[k];
            if (__builtin_expect(row[k] > most[k], 0)) most[k] = row[k];
        }
        uint64_t lot = draw_lot(self->next + i);
        while (lot <= state->highest_lot && self->sample.count == MAX_SAMPLE)
            thin_sample(self, state);
        if (lot > state->highest_lot) continue;
        state->lots[self->sample.count] = lot;
        copy_rows(&self->sample, self->sample.count++, block, i, 1, dims);
    }
    for (size_t k = 0; state->low && k < dims; k++)
        some_outside |= least[k] < state->low[k] || most[k] - state->low[k] > state->width[k];
    for (size_t i = 0; some_outside && i < block->count; i++) {
        bool outside = false;
        for (size_t k = 0; k < dims; k++) {
            double offset = block->rows[i * dims + k] - state->low[k];
            outside |= offset < 0 || offset > state->width[k];
        }
        self->outside += outside;
    }
}

/* In a table that is sorted by class, a serial number would give the labels away. */
static covey_status refuse_serial_numbers(const supply *self, const batch *rows) {
    if (!self->reader || !self->labelled || self->columns.keeps_ids || self->columns.by_title ||
        rows->count < FEW_ROWS || self->dims == 1)
        return COVEY_OK;
    for (size_t k = 0; k < self->dims; k++) {
        const double *values = rows->rows + k;
        size_t i = 1;
        while (i < rows->count && values[i * self->dims] == *values + (double)i) i++;
        if (i == rows->count && !self->columns.categorical[k] &&
            !self->reader->notes[self->columns.features[k]].given)
            return BAD_DATA("column %zu counts the rows; give %s or %s",
                            self->columns.features[k] + 1,
                            SETTING_OF(covey_density_rows, ignored_columns, "%zu",
                                       self->columns.features[k] + 1),
                            SETTING_OF(covey_table_options, value_columns, "%zu",
                                       self->columns.features[k] + 1));
    }
    return COVEY_OK;
}

static void drop_cache(supply *self) {
    array_free(self->cache.rows);
    array_free(self->cache.classes);
    self->cache = (batch){0};
    self->cached = false;
}

static covey_status reserve_batch(batch *made, size_t room, size_t dims) {
    if (dims) COVEY_TRY(array_reserve(&made->rows, room * dims, sizeof *made->rows));
    return array_reserve(&made->classes, room, sizeof *made->classes);
}

static covey_status claim_batch(batch *rows, size_t count, size_t dims) {
    if (dims) COVEY_TRY(array_claim(rows->rows, count * dims, sizeof *rows->rows));
    return array_claim(rows->classes, count, sizeof *rows->classes);
}

static covey_status begin_keeping(supply *self, survey *state) {
    COVEY_TRY(reserve_batch(&self->sample, MAX_SAMPLE, self->dims));
    COVEY_TRY(array_alloc(&state->lots, MAX_SAMPLE, sizeof *state->lots));
    /* Without room for a cache, rows are read again. */
    self->cached = true;
    if (reserve_batch(&self->cache, state->cache_room, self->reader ? self->dims : 0) != COVEY_OK)
        drop_cache(self);
    for (size_t k = 0; k < self->dims; k++) self->most[k] = -(self->least[k] = INFINITY);
    return COVEY_OK;
}

static covey_status keep_block(supply *self, survey *state) {
    const batch *block = &state->block;
    const size_t end = self->next + block->count, kept = self->reader ? self->dims : 0;
    COVEY_TRY(claim_batch(&self->sample, smaller(end, MAX_SAMPLE), self->dims));
    survey_block(self, state);
    if (self->cached &&
        (end > state->cache_room || claim_batch(&self->cache, end, kept) != COVEY_OK))
        drop_cache(self);
    if (self->cached) copy_rows(&self->cache, self->next, block, 0, block->count, self->dims);
    return COVEY_OK;
}

static covey_status survey_rows(supply *self, survey *state) {
    COVEY_TRY(reserve_batch(&state->block, SURVEY_ROWS, self->dims));
    COVEY_TRY(claim_batch(&state->block, SURVEY_ROWS, self->dims));
    COVEY_TRY(array_alloc(&self->rows_of, COVEY_DENSITY_MAX_CLASSES, sizeof *self->rows_of));
    if (self->reader) COVEY_TRY(columns_start(self->reader, &self->columns, self->categories));
    if (!state->drawn) COVEY_TRY(begin_keeping(self, state));
    for (batch *block = &state->block;; self->next += block->count) {
        block->count = SURVEY_ROWS;
        COVEY_TRY(read_afresh(self, block));
        if (!block->count) break;
        if (!self->next) COVEY_TRY(refuse_serial_numbers(self, block));
        for (size_t i = 0; i < block->count; i++) self->rows_of[block->classes[i]]++;
        COVEY_TRY(state->drawn
                      ? sampler_offer(state->drawn, block->rows, block->classes, block->count)
                      : keep_block(self, state));
    }
    self->count = self->next;
    COVEY_TRY(check_unlabelled(self));
    return self->count ? COVEY_OK : BAD_DATA("there are no rows");
}

static covey_status order_classes(supply *self, size_t new_labels) {
    label_table *labels = &self->labels;
    uint32_t only;
    if (!self->labelled) COVEY_TRY(labels_add(labels, (row_label){"", 0}, &only));
    COVEY_TRY(array_alloc(&self->class_of, labels->count, sizeof *self->class_of));
    size_t fractions = 0;
    for (uint32_t c = 0; c < labels->count; c++) {
        row_label key = labels->entries[c].key;
        self->class_of[labels->entries[c].id] = c;
        fractions +=
            !key.text && key.number != floor(key.number) && self->rows_of[labels->entries[c].id];
    }
    if (!self->given->exact_labels && fractions > 10 &&
        (fractions > 100 || 10 * fractions > self->count))
        return BAD_DATA(
            "the labels are %zu different numbers with decimals, like measurements; " OTHER_LABELS,
            fractions, OTHER_LABELS_OPTIONS);
    if (self->reader && !self->given->label_column && self->count >= FEW_ROWS &&
        2 * new_labels > self->count)
        return BAD_DATA("column %zu has %zu labels for %zu rows, like names; " OTHER_LABELS,
                        self->columns.label + 1, new_labels, self->count, OTHER_LABELS_OPTIONS);
    for (size_t i = 0; i < self->sample.count; i++)
        self->sample.classes[i] = self->class_of[self->sample.classes[i]];
    return COVEY_OK;
}

static covey_status run_survey(supply *self, survey *state) {
    const double start = covey_seconds();
    const size_t known = self->labels.count;
    covey_status status = survey_rows(self, state);
    if (status == COVEY_OK && self->reader && !self->given->exact_labels)
        status = labels_check_spelling(&self->labels, known);
    if (status == COVEY_OK) status = order_classes(self, self->labels.count - known);
    array_free(state->block.rows);
    array_free(state->block.classes);
    array_free(state->lots);
    if (self->reader) self->seconds += covey_seconds() - start;
    return supply_blame(self, status);
}

covey_status supply_survey(supply *self, size_t cache_bytes, const double *low,
                           const double *width) {
    const size_t row_bytes = self->dims * sizeof(double) + sizeof(uint32_t);
    survey state = {.low = low,
                    .width = width,
                    .cache_room = self->reader ? smaller(cache_bytes, memory_room() / 3) / row_bytes
                                               : self->given->features.rows,
                    .highest_lot = UINT64_MAX};
    return run_survey(self, &state);
}

covey_status supply_draw(supply *self, category_set *categories, sampler *sample) {
    self->categories = categories;
    return run_survey(self, &(survey){.drawn = sample});
}

void supply_stretch(supply *self, const stretch *stretches) {
    self->stretches = stretches;
    stretch_rows(stretches, self->dims, self->sample.rows, self->sample.count, NULL);
}

covey_status supply_rewind(supply *self) {
    self->next = 0;
    if (self->cached || !self->reader) return COVEY_OK;
    return supply_blame(self, columns_start(self->reader, &self->columns, NULL));
}

static covey_status read_again(supply *self, batch into) {
    const size_t count = into.count, labels = self->labels.count;
    const double start = covey_seconds();
    COVEY_TRY(read_afresh(self, &into));
    if (self->reader) self->seconds += covey_seconds() - start;
    if (into.count == count && self->labels.count == labels) return COVEY_OK;
    return BAD_DATA("the rows changed while they were being read");
}

covey_status supply_read(supply *self, const batch *into) {
    if (!self->cached) {
        COVEY_TRY(supply_blame(self, read_again(self, *into)));
    } else {
        copy_rows(into, 0, &self->cache, self->next, into->count, self->dims);
        if (!self->reader)
            COVEY_TRY(matrix_rows(&self->given->features, self->next, into->count, NULL, NULL,
                                  into->rows));
    }
    for (size_t i = 0; i < into->count; i++) into->classes[i] = self->class_of[into->classes[i]];
    stretch_rows(self->stretches, self->dims, into->rows, into->count, NULL);
    self->next += into->count;
    return COVEY_OK;
}
