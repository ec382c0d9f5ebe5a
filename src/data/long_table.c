#include "data/long_table.h"

#include "data/column_kinds.h"
#include "data/names.h"

#include <float.h>

/* The names of one side of the matrix. */
typedef struct key_set {
    covey_names names; /* as they come */
    names_builder builder;
    uint64_t *slots; /* a hash's upper half, and one more than a name's index; 0 if free */
    size_t mask;
    uint32_t *places; /* in the matrix, by index */
    size_t recent;    /* most files are sorted by one side */
} key_set;

typedef struct long_table {
    row_reader *reader;
    const long_columns *chosen;
    key_set sides[2];
    size_t entries;
} long_table;

static bool is_key(const key_set *set, size_t index, const char *name, size_t length) {
    const char *own = set->names.text + set->names.offsets[index + 1];
    return !strncmp(own, name, length) && !own[length];
}

static uint64_t slot_tag(const char *name, size_t length) {
    return hash_key(name, length) * 0x9e3779b97f4a7c15 >> 32 << 32;
}

static uint64_t *find_slot(const key_set *set, uint64_t tag, const char *name, size_t length) {
    for (size_t at = tag >> 32;; at++) {
        uint64_t *slot = &set->slots[at & set->mask];
        if (!*slot ||
            (name && (*slot ^ tag) >> 32 == 0 && is_key(set, (uint32_t)*slot - 1, name, length)))
            return slot;
    }
}

static covey_status grow_slots(key_set *set) {
    uint64_t *old = set->slots;
    const size_t count = old ? set->mask + 1 : 0, wanted = old ? 2 * count : 64;
    COVEY_TRY(array_alloc(&set->slots, wanted, sizeof *old));
    set->mask = wanted - 1;
    for (size_t i = 0; i < count; i++)
        if (old[i]) *find_slot(set, old[i], NULL, 0) = old[i];
    array_free(old);
    return COVEY_OK;
}

/* A column of ids that has a gap is saved by pandas as 101.0. */
static size_t key_length(const char *cell) {
    const size_t digits = strspn(cell, "0123456789");
    return digits && !strcmp(cell + digits, ".0") ? digits : strlen(cell);
}

/* Sets `recent` to the name's index. */
static covey_status find_key(const row_reader *reader, size_t column, key_set *set) {
    const char *name = rows_cell(reader, column);
    const size_t length = key_length(name), count = set->names.count;
    if (!length)
        return rows_locate(reader, reader->row.line, rows_refuse(reader, column, "no name"));
    if (count && is_key(set, set->recent, name, length)) return COVEY_OK;
    const uint64_t tag = slot_tag(name, length);
    uint64_t *slot = find_slot(set, tag, name, length);
    set->recent = *slot ? (uint32_t)*slot - 1 : count;
    if (*slot) return COVEY_OK;
    if (set->places) return rows_changed();
    if (count == MAX_DIMENSION) return BAD_DATA("a side is limited to %zu names", MAX_DIMENSION);
    *slot = tag | (count + 1);
    COVEY_TRY(names_add(&set->builder, name));
    set->names.text[set->names.offsets[count + 1] + length] = 0;
    return 2 * count > set->mask ? grow_slots(set) : COVEY_OK;
}

/* Runs of digits count as numbers, so that user9 comes before user10. */
static int compare_keys(const void *a, const void *b, void *names) {
    return strverscmp(covey_name(names, *(const uint32_t *)a, 0),
                      covey_name(names, *(const uint32_t *)b, 0));
}

static covey_status sort_keys(key_set *set, covey_names *sorted) {
    const size_t count = set->names.count;
    COVEY_TRY(array_alloc(&set->places, 2 * count, sizeof *set->places));
    uint32_t *order = set->places + count;
    for (size_t i = 0; i < count; i++) order[i] = (uint32_t)i;
    qsort_r(order, count, sizeof *order, compare_keys, &set->names);
    for (size_t i = 0; i < count; i++) set->places[order[i]] = (uint32_t)i;
    if (!sorted) return COVEY_OK;
    names_builder builder = {.names = sorted};
    sorted->fields = 1;
    COVEY_TRY(names_add(&builder, covey_names_title(&set->names, 0)));
    for (size_t i = 0; i < count; i++)
        COVEY_TRY(names_add(&builder, covey_name(&set->names, order[i], 0)));
    return COVEY_OK;
}

static covey_status next_entry(long_table *self) {
    COVEY_TRY(rows_advance(self->reader));
    for (size_t side = 0; side < 2 && self->reader->row.line; side++)
        COVEY_TRY(find_key(self->reader, self->chosen->columns[side], &self->sides[side]));
    return COVEY_OK;
}

static covey_status collect_keys(long_table *self) {
    for (size_t side = 0; side < 2; side++) {
        key_set *set = &self->sides[side];
        set->names.fields = 1;
        set->builder.names = &set->names;
        COVEY_TRY(names_add(&set->builder, rows_title(self->reader, self->chosen->columns[side])));
        COVEY_TRY(grow_slots(set));
    }
    COVEY_TRY(rows_rewind(self->reader));
    for (;; self->entries++) {
        COVEY_TRY(next_entry(self));
        if (!self->reader->row.line) return COVEY_OK;
    }
}

static covey_status read_value(const row_reader *reader, size_t column, double least,
                               double *value) {
    const cell_kind kind = rows_value(reader, column, value);
    const char *title = rows_title(reader, column);
    if (kind != CELL_NUMBER)
        return table_cell_error(&reader->row, column, *title ? title : NULL, kind);
    if (*value >= least && *value <= DBL_MAX) return COVEY_OK;
    return rows_locate(
        reader, reader->row.line,
        rows_refuse(reader, column, *value < 0 ? "which is negative" : "which is too large"));
}

static covey_status read_entries(long_table *self, block_builder *builder) {
    matrix_block *block = builder->block;
    key_set *rows = &self->sides[0], *columns = &self->sides[1];
    const bool names = builder->request->names;
    const double least = builder->request->nonnegative ? 0 : -DBL_MAX;
    COVEY_TRY(collect_keys(self));
    COVEY_TRY(
        builder_begin_sparse(builder, rows->names.count, columns->names.count, self->entries));
    COVEY_TRY(sort_keys(rows, names ? &block->row_names : NULL));
    COVEY_TRY(sort_keys(columns, names ? &block->column_names : NULL));
    COVEY_TRY(rows_rewind(self->reader));
    for (size_t entry = 0; entry < self->entries; entry++) {
        double value = 1;
        COVEY_TRY(next_entry(self));
        if (!self->reader->row.line) return rows_changed();
        if (self->chosen->count == 3)
            COVEY_TRY(read_value(self->reader, self->chosen->columns[2], least, &value));
        builder_add(builder, rows->places[rows->recent], columns->places[columns->recent], value);
    }
    return COVEY_OK;
}

static covey_status describe(const long_table *self, char *text) {
    static const char *const roles[] = {"rows", "columns", "values"};
    const long_columns *chosen = self->chosen;
    size_t *unused, count = 0;
    COVEY_TRY(array_alloc(&unused, self->reader->columns.width, sizeof *unused));
    for (size_t column = 0; column < self->reader->columns.width; column++) {
        bool used = false;
        for (size_t i = 0; i < chosen->count; i++) used |= chosen->columns[i] == column;
        if (!used) unused[count++] = column;
    }
    for (size_t i = 0; i < 3; i++)
        report_columns(text, roles[i], self->reader, &chosen->columns[i], i < chosen->count);
    report_columns(text, "not used", self->reader, unused, count);
    array_free(unused);
    return COVEY_OK;
}

covey_status long_table_read(row_reader *reader, const long_columns *chosen,
                             block_builder *builder) {
    long_table self = {.reader = reader, .chosen = chosen};
    COVEY_TRY(describe(&self, builder->block->columns_taken));
    covey_status status = read_entries(&self, builder);
    for (size_t side = 0; side < 2; side++) {
        names_free(&self.sides[side].names);
        array_free(self.sides[side].slots);
        array_free(self.sides[side].places);
    }
    return status;
}
