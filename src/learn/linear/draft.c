#include "learn/linear/draft.h"

#include "data/stream.h"
#include "learn/linear/hash.h"
#include "learn/linear/model.h"
#include "learn/linear/options.h"

#include <math.h>

static label_kind label_kind_of(const covey_linear_spec *spec) {
    if (spec->features.classes) return CLASSES;
    if (spec->task.loss == COVEY_LINEAR_LOGISTIC || spec->task.loss == COVEY_LINEAR_HINGE)
        return SIGNS_OR_BITS;
    if (spec->task.loss == COVEY_LINEAR_POISSON) return COUNTS;
    return spec->task.binary ? SIGNS : ANY_LABELS;
}

void draft_init(draft *self, const covey_linear *model, draft_rules rules) {
    const covey_linear_spec *spec = &model->spec;
    *self = (draft){.features = &spec->features,
                    .kernels = linear_kernels_get(),
                    .labels = label_kind_of(spec),
                    .class_names = &model->class_names,
                    .columns = &model->columns,
                    .keep_names = rules.keep_names,
                    .keep_remainders = rules.keep_remainders,
                    .known_indices = rules.known_indices,
                    .last_place = last_place_of(&spec->features)};
    self->keeps_runs = spec->features.interaction_count;
    for (int group = 0; group < 256; group++) {
        self->has_ngrams |= spec->features.ngram[group] > 1;
        self->keeps_runs |= spec->features.ignored_linear[group] != 0;
    }
}

void draft_free(draft *self) {
    buffer_free(&self->read.memory);
    buffer_free(&self->grouped.memory);
    buffer_free(&self->names);
    buffer_free(&self->remainders);
}

covey_status columns_reserve(feature_columns *self, size_t count) {
    if (count < self->capacity) return COVEY_OK;
    size_t capacity = round_to_lanes(count + count / 2 + 1), stride = capacity + MAX_LANES;
    buffer_free(&self->memory);
    self->capacity = 0;
    COVEY_TRY(buffer_reserve(&self->memory, stride * (5 * sizeof(uint32_t) + 1)));
    self->capacity = capacity;
    self->hashes = (uint32_t *)self->memory.bytes;
    self->starts = self->hashes + stride;
    self->lengths = self->starts + stride;
    self->names = self->lengths + stride;
    self->values = (float *)(self->names + stride);
    self->groups = (uint8_t *)(self->values + stride);
    return COVEY_OK;
}

covey_status draft_note_remainder(draft *self, uint32_t feature, double exact) {
    value_remainder noted = {feature, (float)(exact - self->read.values[feature])};
    size_t count = self->head.remainder_count;
    if (!self->keep_remainders || noted.rest == 0 || count == MAX_REMAINDERS) return COVEY_OK;
    self->remainders.size = count * sizeof noted;
    self->head.remainder_count++;
    return buffer_append(&self->remainders, &noted, sizeof noted);
}

/* Gives the remainders their hashes, and drops those of features that only interact. */
static void settle_remainders(draft *self) {
    value_remainder *list = (value_remainder *)self->remainders.bytes;
    uint16_t kept = 0;
    for (size_t i = 0; i < self->head.remainder_count; i++) {
        uint32_t feature = list[i].hash;
        list[kept] = (value_remainder){self->read.hashes[feature], list[i].rest};
        kept += !self->features->ignored_linear[self->read.groups[feature]];
    }
    self->head.remainder_count = kept;
}

covey_status draft_name_label(draft *self, const char *name, size_t length) {
    const class_name *found = class_names_find(self->class_names, name, length);
    if (!found)
        return BAD_DATA("the label '%.*s' is not among the classes' names",
                        (int)smaller(length, 60), name);
    self->head.label = (float)found->index + 1;
    return COVEY_OK;
}

covey_status draft_check_head(const draft *self) {
    float label = self->head.label, importance = self->head.importance;
    if (!(importance >= 0 && importance <= MAX_VALUE))
        return BAD_DATA("the importance is %g, and must be from 0 to 1e19", importance);
    if (isnan(label)) return COVEY_OK;
    if (fabsf(label) > MAX_VALUE) return BAD_DATA("the label %g is too large", label);
    uint32_t classes = self->features->classes;
    if (self->labels == CLASSES && (label < 0 || label > (float)classes || label != floorf(label)))
        return BAD_DATA("the label is %g, and the classes are 1 to %u, or 0 to %u", label, classes,
                        classes - 1);
    if (self->labels == SIGNS && fabsf(label) != 1)
        return BAD_DATA("the label is %g, and %s with this loss takes -1 and 1", label,
                        TASK_OPTION(binary));
    if (self->labels == COUNTS && label < 0)
        return BAD_DATA("the label is %g, and the Poisson loss takes none below 0", label);
    if (self->labels == SIGNS_OR_BITS && label != label * label * label)
        return BAD_DATA("the label is %g, and this loss takes -1 and 1, or 0 and 1", label);
    return COVEY_OK;
}

/* The n-grams of one group, whose plain features start at `first` in the grouped columns. */
typedef struct gram_maker {
    draft *draft;
    size_t first, plain, count;
    bool counting;
    uint32_t gaps[COVEY_LINEAR_MAX_NGRAM]; /* from a gram's first feature to each of the others */
} gram_maker;

/* "a^x" and "a^y" give "a^x^y". */
static covey_status name_gram(gram_maker *maker, size_t gram, uint32_t size) {
    buffer *names = &maker->draft->names;
    feature_columns *to = &maker->draft->grouped;
    size_t start = maker->first + gram;
    to->names[maker->count + gram] = (uint32_t)names->size;
    for (uint32_t j = 0; j < size; j++) {
        size_t from = to->names[start + maker->gaps[j]], length = strlen(names->bytes + from);
        const char *caret = strchr(names->bytes + from, '^');
        size_t prefix =
            j && caret && to->groups[start] != ' ' ? (size_t)(caret + 1 - names->bytes) - from : 0;
        COVEY_TRY(buffer_reserve(names, names->size + length + 1));
        COVEY_TRY(buffer_append(names, names->bytes + from + prefix, length - prefix));
        COVEY_TRY(buffer_append(names, j + 1 < size ? "^" : "", 1));
    }
    return COVEY_OK;
}

static covey_status add_grams(gram_maker *maker, uint32_t size) {
    feature_columns *to = &maker->draft->grouped;
    size_t grams = maker->plain - maker->gaps[size - 1];
    if (!maker->counting) {
        const uint32_t *plain = to->hashes + maker->first;
        uint32_t *restrict hashes = to->hashes + maker->count;
        float *restrict values = to->values + maker->count;
        memcpy(hashes, plain, grams * sizeof *hashes);
        for (uint32_t j = 1; j < size; j++)
            for (size_t i = 0, gap = maker->gaps[j]; i < grams; i++)
                hashes[i] = hashes[i] * NGRAM_PRIME + plain[i + gap];
        for (size_t i = 0; i < grams; i++) values[i] = 1;
        for (size_t i = 0; maker->draft->keep_names && i < grams; i++)
            COVEY_TRY(name_gram(maker, i, size));
    }
    maker->count += grams;
    if (maker->count <= COVEY_LINEAR_MAX_FEATURES) return COVEY_OK;
    return BAD_DATA("with its n-grams the example has over %d features", COVEY_LINEAR_MAX_FEATURES);
}

/* Goes through every way to pass over at most `skips` features within a gram. */
static covey_status extend_gram(gram_maker *maker, uint32_t filled, uint32_t size, uint32_t skips) {
    if (maker->gaps[filled - 1] + size - filled >= maker->plain) return COVEY_OK;
    if (filled == size) return add_grams(maker, size);
    for (uint32_t skipped = 0; skipped <= skips; skipped++) {
        maker->gaps[filled] = maker->gaps[filled - 1] + 1 + skipped;
        COVEY_TRY(extend_gram(maker, filled + 1, size, skips - skipped));
    }
    return COVEY_OK;
}

static covey_status make_grams(gram_maker *maker, uint32_t group) {
    const covey_linear_features *features = maker->draft->features;
    for (uint32_t size = 2; size <= features->ngram[group]; size++)
        COVEY_TRY(extend_gram(maker, 1, size, features->skips[group]));
    return COVEY_OK;
}

static size_t end_of_group(const feature_columns *from, size_t i, size_t count) {
    uint8_t group = from->groups[i];
    uint8_t same[8];
    memset(same, group, sizeof same);
    while (i + sizeof same <= count && !memcmp(from->groups + i, same, sizeof same))
        i += sizeof same;
    while (i < count && from->groups[i] == group) i++;
    return i;
}

/* Lists the groups in order of first appearance. Returns whether each is in one stretch. */
static bool find_runs(draft *self, group_run runs[256], uint8_t run_of[256]) {
    const feature_columns *from = &self->read;
    bool together = true;
    memset(run_of, 0, 256);
    for (size_t i = 0, end; i < self->head.count; i = end) {
        end = end_of_group(from, i, self->head.count);
        uint8_t group = from->groups[i];
        if (self->head.run_count && runs[run_of[group]].group == group) {
            together = false;
        } else {
            run_of[group] = (uint8_t)self->head.run_count;
            runs[self->head.run_count++] = (group_run){group, 0};
        }
        runs[run_of[group]].count += (uint32_t)(end - i);
    }
    return together;
}

/* Copies each group's features together, with its n-grams after them. */
static covey_status regroup(draft *self, group_run runs[256], const uint8_t run_of[256]) {
    size_t firsts[256], next[256] = {0}, run_count = self->head.run_count;
    gram_maker maker = {.draft = self, .counting = true};
    for (size_t r = 0; r < run_count; r++) {
        firsts[r] = next[r] = maker.count;
        maker.count += maker.plain = runs[r].count;
        COVEY_TRY(make_grams(&maker, runs[r].group));
    }
    const feature_columns *from = &self->read;
    feature_columns *to = &self->grouped;
    COVEY_TRY(columns_reserve(to, maker.count));
    size_t valued = 0;
    for (size_t i = 0, end; i < self->head.count; i = end) {
        end = end_of_group(from, i, self->head.count);
        size_t *at = &next[run_of[from->groups[i]]], count = end - i;
        memcpy(to->hashes + *at, from->hashes + i, count * sizeof *to->hashes);
        memcpy(to->values + *at, from->values + i, count * sizeof *to->values);
        memcpy(to->names + *at, from->names + i, count * sizeof *to->names);
        memcpy(to->groups + *at, from->groups + i, count);
        if (i < self->head.valued) {
            size_t reach = *at + smaller(count, self->head.valued - i);
            valued = reach > valued ? reach : valued;
        }
        *at += count;
    }
    self->head.valued = (uint32_t)valued;
    self->head.count = (uint32_t)maker.count;
    for (size_t r = 0; r < run_count; r++) {
        maker = (gram_maker){
            .draft = self, .first = firsts[r], .plain = runs[r].count, .count = next[r]};
        COVEY_TRY(make_grams(&maker, runs[r].group));
        runs[r].count = (uint32_t)(maker.count - firsts[r]);
    }
    return COVEY_OK;
}

/* Whether hashes rise, as a matrix's and LIBSVM's do, and each has a slot of its own. */
static bool rise_apart(const draft *self, const uint32_t *hashes, uint32_t count) {
    const uint32_t last = self->last_place,
                   constant = self->features->no_constant ? UINT32_MAX
                                                          : constant_hash_of(self->features) & last;
    if (!count || hashes[count - 1] - hashes[0] > last || (hashes[0] & last) == constant)
        return false;
    return self->kernels->hashes_rise(hashes, count, last, constant);
}

covey_status draft_emit(draft *self, buffer *out) {
    record *head = &self->head;
    const feature_columns *from = &self->read;
    group_run runs[256];
    if (head->count > COVEY_LINEAR_MAX_FEATURES)
        return BAD_DATA("the example has over %d features", COVEY_LINEAR_MAX_FEATURES);
    if (head->remainder_count) settle_remainders(self);
    if (self->has_ngrams || self->keeps_runs) {
        head->run_count = 0;
        uint8_t run_of[256];
        if (!find_runs(self, runs, run_of) || self->has_ngrams) {
            COVEY_TRY(regroup(self, runs, run_of));
            from = &self->grouped;
        }
        if (!self->keeps_runs) head->run_count = 0;
    }
    if (self->names.size > INT32_MAX) return BAD_DATA("the example's names take over 2 GiB");
    for (size_t i = 0; self->keep_names && i < head->count; i++)
        head->name_bytes += (uint32_t)strlen(self->names.bytes + from->names[i]) + 1;

    bool apart = !head->run_count && rise_apart(self, from->hashes, head->count);
    bool consecutive = apart && head->count >= LEAST_DENSE &&
                       from->hashes[head->count - 1] - from->hashes[0] == head->count - 1;
    head->order = consecutive ? CONSECUTIVE : apart ? UNREPEATED : ANY_HASHES;
    if (consecutive) head->valued = head->count;
    size_t bytes = record_bytes(head);
    COVEY_TRY(buffer_reserve(out, out->size + bytes));
    record *to = (record *)(out->bytes + out->size);
    out->size += bytes;
    memset(out->bytes + out->size - 4, 0, 4);
    *to = *head;
    memcpy(record_hashes(to), from->hashes, stored_hashes(head) * sizeof *from->hashes);
    memcpy(record_values(to), from->values, head->valued * sizeof *from->values);
    if (head->run_count) memcpy(record_runs(to), runs, head->run_count * sizeof *runs);
    if (head->remainder_count)
        memcpy(record_remainders(to), self->remainders.bytes,
               head->remainder_count * sizeof(value_remainder));
    if (head->tag_bytes) memcpy(record_tag(to), self->tag, head->tag_bytes);
    char *name = record_names(to);
    for (size_t i = 0; self->keep_names && i < head->count; i++)
        name = stpcpy(name, self->names.bytes + from->names[i]) + 1;
    batch_in(out)->examples++;
    return COVEY_OK;
}
