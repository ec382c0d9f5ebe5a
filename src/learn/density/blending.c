#include "learn/density/blending.h"

#include "data/stream.h"
#include "learn/agree.h"
#include "learn/density/blend/blend.h"
#include "learn/density/options.h"
#include "learn/density/stored.h"
#include "learn/density/train.h"

#include <covey/timing.h>
#include <malloc.h>

/* A stream's blend is fitted again once this share of any class's rows in the sample is new. So the
 * time that a stream takes grows in step with its rows, however small its batches. */
#define STALE_SHARE 0.05

static covey_status check_earlier(const covey_density_options *options,
                                  const covey_density *earlier) {
    const option_row *of_grids = find_grid_option(options);
    if (of_grids)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "%s is an option of grids, and the model is a blend; fit the first "
                               "rows with %s",
                               covey_option_name(of_grids).text, AS_GRID);
    if (earlier->sample.count) return COVEY_OK;
    return BAD_DATA("the model has not kept its sample, so it cannot learn more; fit it with %s",
                    SETTING_OF(covey_density_options, keep_sample, "yes"));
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

static covey_status draw_sample(supply *rows, const covey_density *earlier, sampler *drawn,
                                covey_density *model) {
    size_t *seen = NULL;
    if (earlier) COVEY_TRY(array_alloc(&seen, earlier->class_count, sizeof *seen));
    for (size_t c = 0; seen && c < earlier->class_count; c++) seen[c] = earlier->classes[c].rows;
    covey_status status = sampler_begin(drawn, earlier ? &earlier->sample : NULL, seen);
    array_free(seen);
    COVEY_TRY(status);
    COVEY_TRY(supply_draw(rows, &model->categories, drawn));
    return sampler_finish(drawn, rows->class_of, rows->labels.count, &model->sample);
}

/* The box only tells where the sample lies. */
static covey_status find_box(covey_density *model) {
    const row_sample *sample = &model->sample;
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

static bool is_stale(const covey_density *model) {
    const row_sample *sample = &model->sample;
    if (!model->blend || model->blend->classes != model->class_count) return true;
    for (const stratum *each = sample->strata; each < sample->strata + sample->classes; each++)
        if ((double)each->fresh >= STALE_SHARE * (double)each->count) return true;
    return false;
}

covey_status start_blending(supply *rows, const covey_density_rows *given,
                            const covey_density_options *options, const covey_density *earlier,
                            int ranks, covey_density **model, int *crew) {
    if (earlier) COVEY_TRY(check_earlier(options, earlier));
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
    /* Without its sample the model gets no other chance. */
    const bool is_last = !options->keep_sample;
    *crew = is_last || is_stale(*model) ? blend_crew(&(*model)->sample, ranks) : 0;
    return *crew ? supply_blame(rows, find_box(*model)) : COVEY_OK;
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
    COVEY_TRY(blend_fit(crew, &model->sample, counts, options, &model->blend, result));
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
    weigh_classes(model);
    if (!options->keep_sample) {
        pool_free(&model->sample.arrays);
        model->sample = (row_sample){0};
    }
    return COVEY_OK;
}
