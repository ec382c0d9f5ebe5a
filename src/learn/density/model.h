/* What a model holds: a blend, or a grid for each class.
 *
 * All grids draw their points from one set, to which points are only ever added. Every class has
 * sums for all of them. So one sweep over a batch serves all grids, and a result from an older grid
 * is still right for the ids that it covers. */
#ifndef COVEY_LEARN_DENSITY_MODEL_H
#define COVEY_LEARN_DENSITY_MODEL_H

#include "learn/density/blend/sample.h"
#include "learn/density/categories.h"
#include "learn/density/layout.h"
#include "learn/density/stretch.h"

typedef struct density_class {
    char *label;
    size_t rows;
    double weight; /* the rows, less what is forgotten */
    double *sums;  /* by id */
    size_t count;  /* of its grid's points, which have: */
    uint32_t *ids;
    double *alpha;

    /* Set by model_prepare. */
    double prior, integral;
    double gain; /* from the sum of its functions to its density in the unit cube */
} density_class;

struct covey_density {
    covey_density_basis basis;
    int level; /* the first points are this level's regular grid */
    bool labelled, priors, normalised;
    double lambda;
    double low[MAX_DIMS], width[MAX_DIMS];
    stretch *stretches;              /* by feature, or NULL; they come before the box */
    char *titles[MAX_DIMS + 1];      /* of the features and then the label; "" for none */
    size_t file_width, label_column; /* in the first training file */
    point_set points;
    density_class *classes;
    size_t class_count;

    /* A blend has no points. Its box only tells where its sample lies. */
    struct blend *blend;
    category_set categories;
    uint32_t feature_columns[MAX_DIMS]; /* in the first training file */
    row_sample sample;
    row_sample blurred; /* during a fit: the sample as the blend gets it */
    bool on_stand_ins;  /* they are much of the sample, */
    size_t real_rows;   /* which has taken in so many others */
    bool stores_rows;   /* otherwise they stay in memory */

    /* Set by model_prepare. */
    layout layout;
    double *coefficients; /* as the kernel takes them */
};

/* Gives a class the regular grid, and zeros. */
covey_status class_start(density_class *self, const covey_density *model);
void class_free(density_class *self);

/* Whether a class's grid starts with the first `count` ids. */
bool class_starts_with(const density_class *self, size_t count);

/* Sets the priors and gains; model_prepare does so for grids. */
void weigh_classes(covey_density *model);

/* Readies a model for evaluation after its grids or coefficients have changed. */
covey_status model_prepare(covey_density *model);

/* Evaluates rows that have been stretched, or with `in_cube` in the unit cube. Each gives a value
 * per class and then a scale, by which they become the sums of the classes' functions. */
covey_status model_evaluate(const covey_density *model, const double *rows, size_t count,
                            bool in_cube, double *values);

/* The same at the first `count` of `ids`' points. */
covey_status model_evaluate_points(const covey_density *model, const uint32_t *ids, size_t count,
                                   double *values);

/* The first class with the largest prior times density, given one row of such values. */
size_t model_choose(const covey_density *model, const double *values);

/* From one row of such values, a class's density in the features' units. */
static inline double class_density(const covey_density *model, const double *values, size_t c,
                                   double volume) {
    return values[c] * values[model->class_count] * model->classes[c].gain / volume + 0.0;
}

double model_volume(const covey_density *model);

/* NULL for grids, which take neither categories nor gaps. */
static inline const category_set *model_categories(const covey_density *model) {
    return model->blend ? &model->categories : NULL;
}

static inline shape model_shape(const covey_density *model) {
    return model->basis == COVEY_DENSITY_HAT ? SHAPE_HAT : SHAPE_MODIFIED;
}

#endif
