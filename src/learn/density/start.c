/* From the options and a survey of the rows to the model that training starts from. */
#include "data/stream.h"
#include "learn/density/stored.h"
#include "learn/density/train.h"

#include <math.h>

enum {
    /* A level is chosen so that its grid keeps within these. */
    AUTO_POINTS = 6000,
    AUTO_POINTS_PER_ROW = 4,
    AUTO_BLOCK = 1100,
    AUTO_LEVEL = 10
};

enum { MOST_FEATURES_FOR_PRIORS = 8, MOST_FEATURES_FOR_HATS = 20 };

#define HAT_MARGIN 0.05 /* hats vanish on the boundary, so rows are kept this far from it */

typedef struct demand {
    size_t dims, classes;
    int ranks, keepers; /* the latter each hold a factor */
    bool coarsening;
} demand;

static double bytes_for(const demand *job, int level) {
    const double points = regular_count(job->dims, level);
    const double copies_of_sums = 12, bytes_per_point = 128 + 8 * (double)job->dims;
    double factor_bytes = head_bytes(job->dims, level) * job->keepers;
    if (job->coarsening)
        factor_bytes =
            points * points * sizeof(double) * (double)(2 * (size_t)job->keepers + job->classes);
    return factor_bytes +
           job->ranks * points *
               (bytes_per_point + copies_of_sums * (double)job->classes * sizeof(double));
}

static bool fits(const demand *job, int level) {
    return regular_count(job->dims, level) <= MAX_POINTS &&
           check_memory(bytes_for(job, level), "") == COVEY_OK;
}

static covey_status check_grid(const demand *job, int level) {
    if (fits(job, level)) return COVEY_OK;
    int lower = level;
    while (lower > 1 && !fits(job, lower)) lower--;
    return covey_set_error(COVEY_ERR_MEMORY,
                           "a grid of level %d in %zu dimensions has %.0f points and would take "
                           "%.4g GiB, more than this job may use; level %d, with %.0f points, fits",
                           level, job->dims, regular_count(job->dims, level),
                           bytes_for(job, level) / (1 << 30), lower,
                           regular_count(job->dims, lower));
}

static demand demand_of(const covey_density_options *options, size_t dims, size_t classes,
                        int ranks) {
    size_t keepers = options->refine.steps ? classes : 1;
    return (demand){dims, classes, ranks, (int)smaller((size_t)ranks, keepers),
                    options->refine.steps && options->refine.coarsen};
}

static int choose_level(size_t dims, size_t rows) {
    int level = 2;
    while (level < AUTO_LEVEL && regular_block_count(dims, level + 1, 0) <= AUTO_BLOCK &&
           regular_count(dims, level + 1) <= fmin(AUTO_POINTS, AUTO_POINTS_PER_ROW * (double)rows))
        level++;
    return level;
}

/* With many features the grid is coarse, and the classes' functions differ in size by more than
 * their priors do. With more still, a few rows near the centre outweigh the rest under hats. */
static void choose_method(covey_density *model, const covey_density_options *options,
                          bool labelled) {
    const size_t dims = model->points.dims;
    const bool by_shape = options->priors == COVEY_DETECT && dims > MOST_FEATURES_FOR_PRIORS;
    model->labelled = labelled;
    model->priors = options->priors != COVEY_NO && !by_shape;
    model->normalised = options->normalise == COVEY_DETECT ? by_shape || !labelled
                                                           : options->normalise == COVEY_YES;
    model->basis = options->basis;
    if (options->basis == COVEY_DENSITY_AUTO_BASIS)
        model->basis = dims > MOST_FEATURES_FOR_HATS ? COVEY_DENSITY_MODIFIED : COVEY_DENSITY_HAT;
}

covey_status fit_box_side(covey_density *model, size_t k, double least, double most) {
    const double margin = model->basis == COVEY_DENSITY_HAT ? HAT_MARGIN : 0, range = most - least;
    model->width[k] = range > 0 ? range / (1 - 2 * margin) : fmax(1, fabs(least));
    model->low[k] = least - model->width[k] * (range > 0 ? margin : 0.5);
    if (isfinite(model->low[k]) && isfinite(model->width[k])) return COVEY_OK;
    return BAD_DATA("feature %zu runs from %g to %g, which is too wide a range", k + 1, least,
                    most);
}

static covey_status fit_stretches(covey_density *model, const supply *rows, bool all) {
    const size_t count = smaller(rows->sample.count, STRETCH_ROWS);
    double sorted[STRETCH_ROWS];
    for (size_t k = 0; k < rows->dims; k++) {
        const double least = rows->least[k], most = rows->most[k];
        if (least == most) continue;
        for (size_t i = 0; i < count; i++)
            sorted[i] = rows->sample.rows[i * rows->sample.count / count * rows->dims + k];
        sort_values(sorted, count);
        if (!all && !is_crowded(sorted, count, least, most, rows->labelled)) continue;
        const stretch made = stretch_by_quantiles(sorted, count, least, most);
        if (!made.knots) continue;
        if (!model->stretches) model->stretches = calloc(rows->dims, sizeof made);
        if (!model->stretches) return out_of_memory();
        model->stretches[k] = made;
    }
    return COVEY_OK;
}

covey_status describe_columns(covey_density *model, const supply *rows) {
    const row_reader *reader = rows->reader;
    model->file_width = reader ? rows_columns(reader).width : rows->dims + 1;
    model->label_column = reader ? rows->columns.label : rows->dims;
    for (size_t k = 0; k <= rows->dims; k++) {
        size_t column = k < rows->dims ? rows->columns.features[k] : rows->columns.label;
        model->titles[k] = strdup(reader && column != NO_COLUMN ? rows_title(reader, column) : "");
        if (!model->titles[k]) return out_of_memory();
    }
    return COVEY_OK;
}

static covey_status make_new(supply *rows, const covey_density_options *options, int ranks,
                             covey_density *model) {
    const size_t dims = model->points.dims = rows->dims;
    demand job = demand_of(options, dims, 1, ranks);
    if (options->level) COVEY_TRY(check_grid(&job, options->level));
    for (size_t k = 0; k < dims; k++) model->width[k] = 1;
    COVEY_TRY(supply_survey(rows, options->cache_bytes, options->scale ? NULL : model->low,
                            model->width));
    if (2 * rows->outside > rows->count)
        return supply_blame(rows, BAD_DATA("%zu of the %zu rows lie outside the unit cube; give %s",
                                           rows->outside, rows->count,
                                           SETTING_OF(covey_density_options, scale, "minmax")));
    choose_method(model, options, rows->labelled);
    model->level = options->level ? options->level : choose_level(dims, rows->count);
    job = demand_of(options, dims, rows->labels.count, ranks);
    COVEY_TRY(check_grid(&job, model->level));
    for (size_t k = 0; options->scale && k < dims; k++)
        COVEY_TRY(supply_blame(rows, fit_box_side(model, k, rows->least[k], rows->most[k])));
    if (options->scale > COVEY_DENSITY_MINMAX)
        COVEY_TRY(fit_stretches(model, rows, options->scale == COVEY_DENSITY_QUANTILE));
    COVEY_TRY(describe_columns(model, rows));
    return points_add_regular(&model->points, model->level);
}

covey_status arrange_classes(covey_density *model, const supply *rows) {
    const label_table *labels = &rows->labels;
    density_class *classes = calloc(labels->count, sizeof *classes);
    if (!classes) return out_of_memory();
    for (size_t id = 0; id < model->class_count; id++)
        classes[rows->class_of[id]] = model->classes[id];
    free(model->classes);
    model->classes = classes;
    model->class_count = labels->count;
    for (size_t c = 0; c < labels->count; c++) {
        classes[c].rows += rows->rows_of[labels->entries[c].id];
        if (classes[c].label) continue;
        if (!(classes[c].label = strdup(labels->entries[c].name))) return out_of_memory();
        if (model->points.count) COVEY_TRY(class_start(&classes[c], model));
    }
    return COVEY_OK;
}

covey_status start_model(supply *rows, const covey_density_rows *given,
                         const covey_density_options *options, const covey_density *earlier,
                         int ranks, covey_density **model) {
    COVEY_TRY(supply_open(rows, given, earlier, false));
    if (earlier) {
        demand job = demand_of(options, rows->dims, earlier->class_count, ranks);
        COVEY_TRY(check_grid(&job, earlier->level));
        COVEY_TRY(supply_survey(rows, options->cache_bytes, earlier->low, earlier->width));
        COVEY_TRY(model_copy(earlier, model));
    } else {
        if (!(*model = calloc(1, sizeof **model))) return out_of_memory();
        COVEY_TRY(make_new(rows, options, ranks, *model));
    }
    supply_stretch(rows, (*model)->stretches);
    COVEY_TRY(arrange_classes(*model, rows));
    if (!options->refine.steps || options->refine.score == COVEY_DENSITY_SURPLUS ||
        (*model)->class_count > 1)
        return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT,
                           "the data-based and zero-crossing scores need two classes or more");
}
