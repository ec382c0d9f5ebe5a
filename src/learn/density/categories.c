#include "learn/density/categories.h"

#include "data/stream.h"
#include "learn/density/options.h"

covey_status categories_mark(category_set *self, size_t feature, size_t features) {
    self->marks[feature] = true;
    return self->tables ? COVEY_OK : array_alloc(&self->tables, features, sizeof *self->tables);
}

void categories_free(category_set *self, size_t features) {
    for (size_t k = 0; self->tables && k < features; k++) labels_free(&self->tables[k]);
    array_free(self->tables);
}

/* False for a missing value. An array has values and no cells. */
static bool read_category(const row_reader *reader, size_t k, double value, row_label *found) {
    const char *cell = reader ? rows_cell(reader, reader->chosen[k]) : "";
    if (*cell && rows_text_value(reader, cell, &(double){0}) == CELL_MISSING) return false;
    *found = *cell ? row_label_from_text(cell) : (row_label){NULL, value};
    return *cell || !isnan(value);
}

static covey_status add_category(category_set *self, const row_reader *reader, size_t k,
                                 row_label label, uint32_t *id) {
    const size_t column = (reader ? reader->chosen[k] : k) + 1;
    if (self->tables[k].count == COVEY_DENSITY_MAX_CATEGORIES)
        return BAD_DATA("column %zu has more than %d categories, like names; leave it out%s%s",
                        column, COVEY_DENSITY_MAX_CATEGORIES, reader ? " with " : "",
                        reader ? SETTING_OF(covey_density_rows, ignored_columns, "%zu", column)
                               : "");
    if (self->total++ == MOST_CATEGORIES)
        return BAD_DATA("the features have more than %d categories between them", MOST_CATEGORIES);
    return labels_add(&self->tables[k], label, id);
}

covey_status categories_number(const category_set *self, category_set *learning,
                               const row_reader *reader, size_t features, double *row) {
    for (size_t k = 0; self->tables && k < features; k++) {
        if (!self->marks[k]) continue;
        const label_table *known = &self->tables[k];
        row_label label;
        uint32_t id = NO_LABEL;
        if (read_category(reader, k, row[k], &label) &&
            (id = labels_find(known, label)) == NO_LABEL) {
            if (!reader && known->count && known->entries[known->count - 1].key.text)
                return BAD_DATA(
                    "the categories of feature %zu are words, which only a file can give", k + 1);
            if (learning) COVEY_TRY(add_category(learning, reader, k, label, &id));
        }
        row[k] = id == NO_LABEL ? NAN : (double)id;
    }
    return COVEY_OK;
}
