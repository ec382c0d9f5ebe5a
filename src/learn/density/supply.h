/* Training rows, from a file or from memory, in batches and as often as need be.
 *
 * A first pass, the survey, finds the labels and each feature's range, and draws a sample for
 * cross-validation. It keeps a file's rows if they fit in the cache. */
#ifndef COVEY_LEARN_DENSITY_SUPPLY_H
#define COVEY_LEARN_DENSITY_SUPPLY_H

#include "learn/density/columns.h"

enum { MAX_SAMPLE = 16384 };

typedef struct batch {
    size_t count;
    double *rows;
    uint32_t *classes;
} batch;

typedef struct supply {
    const covey_density_rows *given;
    size_t dims;
    bool labelled;
    row_reader *reader; /* NULL for rows in memory */
    column_choice columns;
    const stretch *stretches; /* the model's */
    category_set *categories; /* likewise; NULL for a grid, which takes no gaps either */
    size_t next;
    double seconds; /* spent reading */

    size_t count, outside;
    size_t unlabelled; /* rows that are left out, */
    size_t na_line;    /* and the first of them whose label is NA */
    double least[MAX_DIMS], most[MAX_DIMS];
    label_table labels;
    size_t *rows_of;    /* by label's id */
    uint32_t *class_of; /* likewise */
    batch sample;       /* all rows, or between half of MAX_SAMPLE and all of it */
    batch cache;        /* of rows in memory, only the labels' ids */
    bool cached;
} supply;

/* Reads no more than the header. Close it after a failure too. */
covey_status supply_open(supply *self, const covey_density_rows *rows, const covey_density *earlier,
                         bool for_blend);
void supply_close(supply *self);

/* With a box, counts the rows outside it. */
covey_status supply_survey(supply *self, size_t cache_bytes, const double *low,
                           const double *width);

/* A blend's only pass: a survey that offers each row to its sample, and keeps none itself. */
covey_status supply_draw(supply *self, category_set *categories, sampler *sample);

/* Applies them to the sample, and from now on to the rows that it reads. */
void supply_stretch(supply *self, const stretch *stretches);

covey_status supply_rewind(supply *self);

/* Fills the batch, whose count must not pass the rows that are left. */
covey_status supply_read(supply *self, const batch *into);

/* Adds the file's name to a failure's message. */
covey_status supply_blame(const supply *self, covey_status status);

#endif
