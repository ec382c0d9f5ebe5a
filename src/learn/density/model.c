#include "learn/density/model.h"

#include "learn/density/blend/blend.h"

covey_status class_start(density_class *self, const covey_density *model) {
    self->count = (size_t)regular_count(model->points.dims, model->level);
    self->ids = calloc(self->count, sizeof *self->ids);
    self->alpha = calloc(self->count, sizeof *self->alpha);
    self->sums = calloc(model->points.count, sizeof *self->sums);
    if (!self->ids || !self->alpha || !self->sums) return out_of_memory();
    for (uint32_t id = 0; id < self->count; id++) self->ids[id] = id;
    return COVEY_OK;
}

void class_free(density_class *self) {
    free(self->label);
    free(self->sums);
    free(self->ids);
    free(self->alpha);
}

bool class_starts_with(const density_class *self, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (i == self->count || self->ids[i] != i) return false;
    return true;
}

void covey_density_free(covey_density *model) {
    if (!model) return;
    for (size_t c = 0; c < model->class_count; c++) class_free(&model->classes[c]);
    for (size_t k = 0; k <= model->points.dims; k++) free(model->titles[k]);
    free(model->classes);
    free(model->stretches);
    blend_free(model->blend);
    categories_free(&model->categories, model->points.dims);
    pool_free(&model->sample.arrays);
    pool_free(&model->blurred.arrays);
    points_free(&model->points);
    layout_free(&model->layout);
    array_free(model->coefficients);
    free(model);
}

void weigh_classes(covey_density *model) {
    double rows = 0;
    for (size_t c = 0; c < model->class_count; c++) rows += (double)model->classes[c].rows;
    for (size_t c = 0; c < model->class_count; c++) {
        density_class *each = &model->classes[c];
        if (model->blend) each->integral = 1;
        each->gain = model->normalised && each->integral > 0 ? 1 / each->integral : 1;
        each->prior = model->priors && rows > 0 ? (double)each->rows / rows : 1;
    }
}

covey_status model_prepare(covey_density *model) {
    const point_set *points = &model->points;
    if (model->layout.count != points->count) {
        layout_free(&model->layout);
        COVEY_TRY(layout_build(points, 0, &model->layout));
    }
    const size_t slots = model->layout.slot_count;
    array_free(model->coefficients);
    model->coefficients = NULL;
    COVEY_TRY(array_alloc(&model->coefficients, (model->class_count + 1) * slots, sizeof(double)));
    for (size_t c = 0; c < model->class_count; c++) {
        const density_class *each = &model->classes[c];
        double *own = model->coefficients + (c - c % 2) * slots + c % 2;
        for (size_t i = 0; i < each->count; i++)
            own[2 * (size_t)model->layout.slots[each->ids[i]]] = each->alpha[i];
    }
    double *masses;
    COVEY_TRY(array_alloc(&masses, points->count, sizeof *masses));
    for (size_t id = 0; id < points->count; id++)
        masses[id] = point_mass(model->basis, point_at(points, id), points->dims);
    for (size_t c = 0; c < model->class_count; c++) {
        density_class *each = &model->classes[c];
        each->integral = 0;
        for (size_t i = 0; i < each->count; i++)
            each->integral += each->alpha[i] * masses[each->ids[i]];
    }
    weigh_classes(model);
    array_free(masses);
    return COVEY_OK;
}

covey_status model_evaluate(const covey_density *model, const double *rows, size_t count,
                            bool in_cube, double *values) {
    static const double zeros[MAX_DIMS];
    double ones[MAX_DIMS];
    for (size_t k = 0; k < model->points.dims; k++) ones[k] = 1;
    sweep how = {&model->layout, model_shape(model), in_cube ? zeros : model->low,
                 in_cube ? ones : model->width, NULL};
    COVEY_TRY(sweep_scratch(how.layout, &how.scratch));
    density_kernels_here()->evaluate(&how, rows, count, model->coefficients, model->class_count,
                                     values);
    array_free(how.scratch);
    return COVEY_OK;
}

covey_status model_evaluate_points(const covey_density *model, const uint32_t *ids, size_t count,
                                   double *values) {
    const size_t dims = model->points.dims;
    double *rows;
    COVEY_TRY(array_alloc(&rows, count * dims, sizeof *rows));
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < dims; k++)
            rows[i * dims + k] = node_position(point_at(&model->points, ids[i])[k]);
    covey_status status = model_evaluate(model, rows, count, true, values);
    array_free(rows);
    return status;
}

size_t model_choose(const covey_density *model, const double *values) {
    size_t best = 0;
    double highest = 0;
    for (size_t c = 0; c < model->class_count; c++) {
        double score = values[c] * model->classes[c].gain * model->classes[c].prior;
        best = !c || score > highest ? c : best;
        highest = !c || score > highest ? score : highest;
    }
    return best;
}

double model_volume(const covey_density *model) {
    double volume = 1;
    for (size_t k = 0; !model->blend && k < model->points.dims; k++) volume *= model->width[k];
    return volume;
}

covey_density_info covey_density_describe(const covey_density *model) {
    size_t stretched = 0;
    for (size_t k = 0; model->stretches && k < model->points.dims; k++)
        stretched += model->stretches[k].knots > 0;
    return (covey_density_info){
        .features = model->points.dims,
        .quantile_features = stretched,
        .classes = model->class_count,
        .labelled = model->labelled,
        .priors = model->priors,
        .normalised = model->normalised,
        .basis = model->basis,
        .level = model->level,
        .lambda = model->lambda,
        .low = model->low,
        .width = model->width,
        .titles = (const char *const *)model->titles,
        .method = model->blend ? COVEY_DENSITY_BLEND : COVEY_DENSITY_GRID,
        .categorical = model->categories.marks,
        .kept_rows = model->stores_rows ? model->sample.count : 0,
        .experts = model->blend ? model->blend->expert_count + (model->blend->table != NULL) : 0};
}

covey_density_class_info covey_density_class(const covey_density *model, size_t index) {
    if (index >= model->class_count) return (covey_density_class_info){0};
    const density_class *own = &model->classes[index];
    return (covey_density_class_info){own->label, own->rows,     own->count,
                                      own->prior, own->integral, own->alpha};
}

covey_density_expert_info covey_density_expert(const covey_density *model, size_t index) {
    static const char *const views[] = {"plain", "bent", "telling"};
    const blend *all = model->blend;
    if (!all || index >= all->expert_count + (all->table != NULL))
        return (covey_density_expert_info){0};
    if (index == all->expert_count)
        return (covey_density_expert_info){"additive", all->table_weight, 0, false};
    const expert *own = &all->experts[index];
    size_t components = 0;
    for (size_t c = 0; c < all->classes; c++) components += own->mixtures[c].count;
    return (covey_density_expert_info){views[own->view], own->weight, components,
                                       index == all->densest};
}

void covey_density_point(const covey_density *model, size_t class_index, size_t point, int *levels,
                         int *indices) {
    const uint32_t *nodes = point_at(&model->points, model->classes[class_index].ids[point]);
    for (size_t k = 0; k < model->points.dims; k++) {
        levels[k] = node_level(nodes[k]);
        indices[k] = (int)(2 * node_cell(nodes[k]) + 1);
    }
}
