#include "learn/density/blending.h"

#include "data/stream.h"
#include "learn/agree.h"
#include "learn/density/blend/blur.h"
#include "learn/density/blend/stand_ins.h"
#include "learn/density/options.h"
#include "learn/density/stored.h"
#include "learn/density/train.h"

#include <covey/timing.h>
#include <malloc.h>

/* A stream's blend is fitted again once this share of any class's rows in the sample is new. So the
 * time that a stream takes grows in step with its rows, however small its batches. */
#define STALE_SHARE 0.05

/* With stand-ins, these shares of the whole sample each call for a fit: of real rows, of rows that
 * came since the last fit, and of rows that the blend has no place for. */
#define REAL_SHARE 0.6
#define OUTGROWN_SHARE(features) ((features) <= 3 ? 0.25 : 0.75) /* few blur little */
#define PLACELESS_SHARE 0.01
#define REPLACED_SHARE                                                                             \
    0.9 /* of one class, whose components would have too little to go on from                      \
         */

static covey_status refuse_grid_options(const covey_density_options *options) {
    const option_row *of_grids = find_grid_option(options);
    if (!of_grids) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT,
                           "%s is an option of grids, and the model is a blend; fit the first "
                           "rows with %s",
                           covey_option_name(of_grids).text, AS_GRID);
}

static covey_status make_new(const supply *rows, const covey_density_options *options,
                             covey_density **made) {
    covey_density *model = *made = calloc(1, sizeof *model);
    if (!model) return out_of_memory();
    model->points.dims = rows->dims;
    model->labelled = rows->labelled;
    model->priors = options->priors != COVEY_NO;
    model->normalised = true;
    for (size_t k = 0; k < rows->dims; k++) {
        const bool marked = rows->reader ? rows->columns.categorical[k]
                                         : rows->given->categorical && rows->given->categorical[k];
        model->feature_columns[k] = (uint32_t)(rows->reader ? rows->columns.features[k] : k);
        if (marked) COVEY_TRY(categories_mark(&model->categories, k, rows->dims));
    }
    return describe_columns(model, rows);
}

static covey_status resume_sample(const covey_density *earlier, sampler *drawn) {
    const row_sample *had = &earlier->sample;
    row_sample stand_ins = {0};
    size_t *seen;
    COVEY_TRY(array_alloc(&seen, earlier->class_count, sizeof *seen));
    for (size_t c = 0; c < earlier->class_count; c++) seen[c] = earlier->classes[c].rows;
    covey_status status = had->rows ? COVEY_OK : draw_stand_ins(earlier->blend, had, &stand_ins);
    if (status == COVEY_OK) status = sampler_begin(drawn, had->rows ? had : &stand_ins, seen);
    pool_free(&stand_ins.arrays);
    array_free(seen);
    return status;
}

static covey_status draw_sample(supply *rows, const covey_density *earlier, sampler *drawn,
                                covey_density *model) {
    pool_free(&model->sample.arrays);
    COVEY_TRY(earlier ? resume_sample(earlier, drawn) : sampler_begin(drawn, NULL, NULL));
    COVEY_TRY(supply_draw(rows, &model->categories, drawn));
    return sampler_finish(drawn, rows->class_of, rows->labels.count, &model->sample);
}

/* The box only tells where the sample lies. */
static covey_status find_box(covey_density *model) {
    const row_sample *sample = &model->blurred;
    double *least = model->low, most[MAX_DIMS] = {0};
    for (size_t k = 0; k < sample->dims; k++) most[k] = -(least[k] = INFINITY);
    for (size_t i = 0; i < sample->count; i++)
        for (size_t k = 0; k < sample->dims; k++) {
            const double value = sample->rows[i * sample->dims + k];
            least[k] = value < least[k] ? value : least[k];
            most[k] = value > most[k] ? value : most[k];
        }
    for (size_t k = 0; k < sample->dims; k++) {
        if (least[k] > most[k]) least[k] = most[k] = 0;
        COVEY_TRY(fit_box_side(model, k, least[k], most[k]));
    }
    return COVEY_OK;
}

/* A blend has no place for a new category, nor for other values of a feature that had only one. */
static bool has_place(const covey_density *model, const double *row) {
    for (size_t k = 0; k < model->points.dims; k++) {
        const ruler *own = &model->blend->rulers[k];
        if (isnan(row[k]) || own->knots > 1) continue;
        if (own->knots ? row[k] != own->at[0]
                       : category_of(row[k], own->categories) == own->categories)
            return false;
    }
    return true;
}

static bool is_stale(const covey_density *model) {
    const row_sample *sample = &model->sample;
    for (const stratum *each = sample->strata; each < sample->strata + sample->classes; each++)
        if ((double)each->fresh >= STALE_SHARE * (double)each->count) return true;
    return false;
}

/* A fit on stand-ins blurs what the blend knew, and absorbing does not. So it must have a reason.
 */
static bool is_outgrown(covey_density *model) {
    const row_sample *sample = &model->sample;
    double fresh = 0, placeless = 0;
    bool replaced = false;
    for (size_t c = 0, i = 0; c < sample->classes; c++) {
        const stratum *own = &sample->strata[c];
        size_t added = 0;
        for (const size_t end = i + own->count; i < end; i++) {
            added += sample->is_new[i];
            placeless += !has_place(model, sample->rows + i * sample->dims);
        }
        replaced |= (double)added >= REPLACED_SHARE * (double)own->count;
        fresh += (double)own->fresh;
        model->real_rows += added;
    }
    const double count = (double)sample->count;
    model->on_stand_ins = (double)model->real_rows < REAL_SHARE * count;
    return replaced || !model->on_stand_ins || fresh >= OUTGROWN_SHARE(sample->dims) * count ||
           placeless >= PLACELESS_SHARE * count;
}

static bool needs_fit(covey_density *model, const covey_density *earlier) {
    if (!earlier || earlier->class_count != model->class_count) return true;
    if (earlier->sample.rows && !earlier->on_stand_ins) return is_stale(model);
    model->real_rows = earlier->real_rows;
    return is_outgrown(model);
}

covey_status start_blending(supply *rows, const covey_density_rows *given,
                            const covey_density_options *options, const covey_density *earlier,
                            int ranks, covey_density **model, int *crew) {
    if (earlier) COVEY_TRY(refuse_grid_options(options));
    COVEY_TRY(supply_open(rows, given, earlier, true));
    COVEY_TRY(earlier ? model_copy(earlier, model) : make_new(rows, options, model));
    sampler drawn = {.dims = rows->dims,
                     .room = options->sample ? options->sample
                             : earlier       ? earlier->sample.room
                                             : sample_default_room(rows->dims),
                     .batch = options->batch,
                     .forgetting = options->forgetting};
    covey_status status = draw_sample(rows, earlier, &drawn, *model);
    sampler_free(&drawn);
    COVEY_TRY(status);
    COVEY_TRY(arrange_classes(*model, rows));
    covey_density *own = *model;
    own->stores_rows = options->keep_sample;
    *crew = needs_fit(own, earlier) ? blend_crew(&own->sample, ranks) : 0;
    COVEY_TRY(blur_lone_rows(&own->sample, own->categories.marks, &own->blurred));
    return *crew ? supply_blame(rows, find_box(own)) : blend_absorb(own->blend, &own->blurred);
}

static covey_status fit_blend(covey_group *crew, const covey_density_options *options,
                              covey_density *model, covey_density_result *result) {
    memory_expect_exchanges(crew);
    if (covey_rank(crew)) return blend_fit(crew, NULL, NULL, options, NULL, result);
    uint32_t counts[MAX_DIMS] = {0};
    for (size_t k = 0; model->categories.tables && k < model->points.dims; k++)
        counts[k] = (uint32_t)model->categories.tables[k].count;
    for (size_t c = 0; c < model->class_count; c++) model->sample.strata[c].fresh = 0;
    blend_free(model->blend);
    model->blend = NULL;
    COVEY_TRY(blend_fit(crew, &model->blurred, counts, options, &model->blend, result));
    census_add(model->blend, &model->blurred, false);
    model->lambda = model->blend->penalty;
    return COVEY_OK;
}

static covey_status fit_on_crew(covey_group *group, int size, const covey_density_options *options,
                                covey_density *model, covey_density_result *result) {
    if (size == covey_size(group)) return fit_blend(group, options, model, result);
    covey_group *crew;
    COVEY_TRY(covey_group_split(group, covey_rank(group) < size ? 0 : COVEY_NO_COLOUR, 0, &crew));
    covey_status status = crew ? fit_blend(crew, options, model, result) : COVEY_OK;
    covey_status left = covey_group_free(crew);
    return status == COVEY_OK ? left : status;
}

/* Each of the crew holds models of its own, so a smaller one may fit where this one did not. */
static covey_status fit_within_memory(covey_group *group, int crew,
                                      const covey_density_options *options, covey_density *model,
                                      covey_density_result *result) {
    for (;; crew /= 2) {
        covey_status status = agree(group, fit_on_crew(group, crew, options, model, result));
        if (status != COVEY_ERR_MEMORY || crew == 1) return status;
        malloc_trim(0);
        COVEY_TRY(covey_pool_memory(group));
    }
}

covey_status finish_blending(covey_group *group, int crew, const covey_density_options *options,
                             covey_density *model, covey_density_result *result) {
    if (crew) {
        COVEY_TRY(covey_phase_begin(group, "validate"));
        COVEY_TRY(end_phase(group, fit_within_memory(group, crew, options, model, result)));
    }
    if (covey_rank(group)) return COVEY_OK;
    result->sample_rows = model->sample.count;
    result->absorbed = !crew;
    weigh_classes(model);
    pool_free(&model->blurred.arrays);
    return COVEY_OK;
}
