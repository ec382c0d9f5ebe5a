#include "learn/density/labels.h"

#include "data/model_file.h"
#include "data/number.h"
#include "data/spelling.h"
#include "data/stream.h"
#include "learn/density/model.h"
#include "learn/density/options.h"

#include <string.h>

/* Numbers come before text. */
static int label_order(row_label a, row_label b) {
    if (a.text && b.text) return strcmp(a.text, b.text);
    if (a.text || b.text) return a.text ? 1 : -1;
    return (a.number > b.number) - (a.number < b.number);
}

static size_t lower_bound(const label_table *table, row_label label) {
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (label_order(table->entries[middle].key, label) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t labels_search(const label_table *table, row_label label) {
    const size_t place = lower_bound(table, label);
    bool found = place < table->count && !label_order(table->entries[place].key, label);
    return found ? table->entries[place].id : NO_LABEL;
}

/* 0.1 rather than 0.10000000000000001. printf writes the locale's decimal mark. */
static const char *spell_number(double number, char text[NUMBER_TEXT_BYTES]) {
    snprintf(text, NUMBER_TEXT_BYTES, "%.15g", number + 0.0);
    char *comma = strchr(text, ',');
    if (comma) *comma = '.';
    if (label_order(row_label_from_text(text), (row_label){NULL, number}))
        format_number(number, COVEY_F64, text);
    return text;
}

static row_label as_spelt(row_label label, const char *cell) {
    char text[NUMBER_TEXT_BYTES];
    return label.text || !strcmp(spell_number(label.number, text), cell) ? label
                                                                         : (row_label){cell, 0};
}

/* An array has no spellings. */
row_label labels_reading(const label_table *table, row_label label, const char *cell) {
    if (!table->by_spelling || label.text || !*cell) return label;
    const size_t place = lower_bound(table, label);
    if (place < table->count && !strcmp(table->entries[place].name, cell))
        return table->entries[place].key;
    return as_spelt(row_label_from_text(cell), cell);
}

covey_status labels_add(label_table *table, row_label label, uint32_t *id) {
    if ((*id = labels_find(table, label)) != NO_LABEL) return COVEY_OK;
    if (table->count == COVEY_DENSITY_MAX_CLASSES)
        return BAD_DATA("there are more than %d labels; " OTHER_LABELS, COVEY_DENSITY_MAX_CLASSES,
                        OTHER_LABELS_OPTIONS);
    COVEY_TRY(grow_array(&table->entries, &table->room, table->count + 1, sizeof *table->entries));
    char text[NUMBER_TEXT_BYTES];
    char *name = strdup(label.text ? label.text : spell_number(label.number, text));
    if (!name) return out_of_memory();
    label_entry *place = table->entries + lower_bound(table, label);
    memmove(place + 1, place, (size_t)(table->entries + table->count - place) * sizeof *place);
    *id = (uint32_t)table->count++;
    *place = (label_entry){{label.text ? name : NULL, label.number}, name, *id};
    if (small_place(label) < SMALL_LABELS) table->small[small_place(label)] = (uint16_t)(*id + 1);
    return COVEY_OK;
}

/* In these spellings only: Na, None and - are classes in some tables. */
bool label_means_missing(row_label label) {
    static const char *const words[] = {"NA",  "N/A", "n/a",  "#N/A", "<NA>",
                                        "NaN", "nan", "NULL", "null", "\\N"};
    for (size_t i = 0; label.text && i < sizeof words / sizeof *words; i++)
        if (!strcmp(label.text, words[i])) return true;
    return false;
}

covey_status labels_add_model(label_table *table, const covey_density *model) {
    for (size_t c = 0; c < model->class_count; c++) {
        uint32_t id;
        const char *name = model->classes[c].label;
        const row_label read = row_label_from_text(name), label = as_spelt(read, name);
        table->by_spelling |= label.text && !read.text;
        COVEY_TRY(labels_add(table, label, &id));
        if (id != c) return model_damaged();
    }
    return COVEY_OK;
}

static covey_status find_alike(const label_table *table, size_t known, char **plain) {
    const label_entry *entries = table->entries;
    for (size_t b = 0; b < table->count; b++) {
        if (!entries[b].key.text) continue;
        plain[b] = plain_spelling(entries[b].name, strlen(entries[b].name));
        if (!plain[b]) return out_of_memory();
        for (size_t a = 0; a < b; a++)
            if (plain[a] && !strcmp(plain[a], plain[b]) &&
                (entries[a].id >= known || entries[b].id >= known))
                return BAD_DATA("the labels \"%.60s\" and \"%.60s\" may be one class; spell them "
                                "alike, or give %s",
                                entries[a].name, entries[b].name,
                                NAMED(covey_density_rows, exact_labels));
    }
    return COVEY_OK;
}

covey_status labels_check_spelling(const label_table *table, size_t known) {
    char **plain = calloc(table->count + 1, sizeof *plain);
    if (!plain) return out_of_memory();
    covey_status status = find_alike(table, known, plain);
    for (size_t i = 0; i < table->count; i++) free(plain[i]);
    free(plain);
    return status;
}

void labels_free(label_table *table) {
    for (size_t i = 0; i < table->count; i++) free(table->entries[i].name);
    free(table->entries);
    *table = (label_table){0};
}
