/* Features whose values are categories. In a row, each stands as its number from 0, in the order in
 * which training met them. */
#ifndef COVEY_LEARN_DENSITY_CATEGORIES_H
#define COVEY_LEARN_DENSITY_CATEGORIES_H

#include "learn/density/labels.h"
#include "learn/density/points.h"

/* Start from {0}. */
typedef struct category_set {
    bool marks[MAX_DIMS];
    label_table *tables; /* by feature; NULL if none is marked */
    size_t total;        /* of the categories in all of them */
} category_set;

enum { MOST_CATEGORIES = 1 << 16 };

covey_status categories_mark(category_set *self, size_t feature, size_t features);
void categories_free(category_set *self, size_t features);

/* Numbers the categories of the reader's current row, or with no reader those that the row holds as
 * numbers. One that is not known is added to `learning`, or without that counts as missing. */
covey_status categories_number(const category_set *self, category_set *learning,
                               const row_reader *reader, size_t features, double *row);

#endif
