/* The classes' labels, or a feature's categories. Each gets an id when first seen. */
#ifndef COVEY_LEARN_DENSITY_LABELS_H
#define COVEY_LEARN_DENSITY_LABELS_H

#include "data/rows.h"

#include <covey/density.h>

enum { SMALL_LABELS = 256 };
#define NO_LABEL UINT32_MAX

typedef struct label_entry {
    row_label key;
    char *name;
    uint32_t id;
} label_entry;

/* Start from {0}. */
typedef struct label_table {
    label_entry *entries; /* in order */
    size_t count, room;
    bool by_spelling; /* a number that is not spelt as it would be written is text, such as 01 */
    uint16_t small[SMALL_LABELS]; /* id + 1 of the whole numbers from -1 */
} label_table;

/* SMALL_LABELS if it has no place among them. */
static inline size_t small_place(row_label label) {
    if (label.text || !(label.number >= -1 && label.number < SMALL_LABELS - 1)) return SMALL_LABELS;
    int whole = (int)label.number;
    return whole == label.number ? (size_t)whole + 1 : SMALL_LABELS;
}

uint32_t labels_search(const label_table *table, row_label label);

/* NO_LABEL if it is not there. Every row asks, so the usual case is inline. */
static inline uint32_t labels_find(const label_table *table, row_label label) {
    const size_t place = small_place(label);
    return place < SMALL_LABELS ? table->small[place] - 1U : labels_search(table, label);
}

covey_status labels_add(label_table *table, row_label label, uint32_t *id);

/* The label that a row's cell has in this table, given what the reader made of it. */
row_label labels_reading(const label_table *table, row_label label, const char *cell);

/* Whether it is how programs write a missing value, such as NA. */
bool label_means_missing(row_label label);

/* The ids are the model's classes. */
covey_status labels_add_model(label_table *table, const covey_density *model);

/* Refuses two labels that look like spellings of one, unless the first `known` ids have both. */
covey_status labels_check_spelling(const label_table *table, size_t known);
void labels_free(label_table *table);

#endif
