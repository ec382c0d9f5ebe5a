/* A model's grids as CSV. A blend has none, so its densities are sampled on a regular one. */
#include "learn/density/blend/blend.h"
#include "learn/density/csv_line.h"
#include "learn/density/model.h"

#include <math.h>

enum { MOST_SAMPLED_POINTS = 2000, MOST_SAMPLED_LEVEL = 8 };

static void write_export_header(const covey_density *model, csv_line *line) {
    static const char *const prefixes[] = {"level", "index", ""};
    if (model->labelled) put_text(line, "class");
    for (size_t part = 0; part < 3; part++)
        for (size_t k = 0; k < model->points.dims; k++) {
            char numbered[32];
            snprintf(numbered, sizeof numbered, "x%zu", k + 1);
            put_title(line, prefixes[part], *model->titles[k] ? model->titles[k] : numbered);
        }
    put_text(line, "coefficient");
    put_text(line, "density");
    end_line(line);
}

static void write_points(const covey_density *model, size_t c, const double *values,
                         csv_line *line) {
    const density_class *own = &model->classes[c];
    const size_t dims = model->points.dims;
    const double volume = model_volume(model);
    for (size_t i = 0; i < own->count; i++, values += model->class_count + 1) {
        const uint32_t *point = point_at(&model->points, own->ids[i]);
        if (model->labelled) put_text(line, own->label);
        for (size_t k = 0; k < dims; k++) fprintf(next_cell(line), "%d", node_level(point[k]));
        for (size_t k = 0; k < dims; k++)
            fprintf(next_cell(line), "%u", 2 * node_cell(point[k]) + 1);
        double position[MAX_DIMS];
        for (size_t k = 0; k < dims; k++)
            position[k] = model->low[k] + node_position(point[k]) * model->width[k];
        const double slope = unstretch_row(model->stretches, dims, position);
        for (size_t k = 0; k < dims; k++) {
            if (model->categories.marks[k])
                next_cell(line);
            else
                put_number(line, position[k]);
        }
        put_number(line, own->alpha[i]);
        put_number(line, class_density(model, values, c, volume) * slope);
        end_line(line);
    }
}

static covey_status write_grids(const covey_density *model, double *values, csv_line *line) {
    for (size_t c = 0; c < model->class_count; c++) {
        const density_class *own = &model->classes[c];
        if (!c || own->count != own[-1].count ||
            memcmp(own->ids, own[-1].ids, own->count * sizeof *own->ids) != 0)
            COVEY_TRY(model_evaluate_points(model, own->ids, own->count, values));
        write_points(model, c, values, line);
    }
    return COVEY_OK;
}

/* The point at one end of a point's support in dimension k, or NO_POINT on the boundary. */
static uint32_t find_neighbour(const point_set *set, size_t id, size_t k, uint32_t side) {
    uint32_t point[MAX_DIMS];
    point_copy(set, id, point);
    while (point[k] > 1 && point[k] % 2 == side) point[k] /= 2;
    return (point[k] /= 2) ? points_find(set, point) : NO_POINT;
}

/* From a function's values at the points to the coefficients of the hats that pass through them. */
static void to_surpluses(const point_set *set, double *values) {
    for (size_t k = 0; k < set->dims; k++)
        for (size_t id = set->count; id--;)
            for (uint32_t side = 0; side < 2 && point_at(set, id)[k] > 1; side++) {
                const uint32_t other = find_neighbour(set, id, k, side);
                if (other != NO_POINT) values[id] -= values[other] / 2;
            }
}

/* `grid` is a copy of the model that borrows all but its points and classes. Categories count as
 * missing. */
static covey_status write_sampled(covey_density *grid, pool *arrays, csv_line *line) {
    point_set *points = &grid->points;
    const size_t dims = points->dims, stride = grid->class_count + 1;
    int level = 2;
    while (level < MOST_SAMPLED_LEVEL && regular_count(dims, level + 1) <= MOST_SAMPLED_POINTS)
        level++;
    COVEY_TRY(points_add_regular(points, level));
    const density_class *classes = grid->classes;
    double *rows, *values, *alpha, volume = 1;
    uint32_t *ids;
    POOL_ALLOC(arrays, grid->classes, grid->class_count);
    POOL_ALLOC(arrays, rows, points->count * dims);
    POOL_ALLOC(arrays, values, points->count * stride);
    POOL_ALLOC(arrays, alpha, points->count);
    POOL_ALLOC(arrays, ids, points->count);
    for (size_t k = 0; k < dims; k++) volume *= grid->categories.marks[k] ? 1 : grid->width[k];
    for (uint32_t id = 0; id < points->count; id++)
        for (size_t k = 0; k < dims; k++) {
            const double at =
                grid->low[k] + node_position(point_at(points, id)[k]) * grid->width[k];
            rows[id * dims + k] = grid->categories.marks[k] ? NAN : at;
        }
    COVEY_TRY(blend_evaluate(grid->blend, rows, points->count, true, values));
    for (size_t c = 0; c < grid->class_count; c++) {
        grid->classes[c] = (density_class){.label = classes[c].label,
                                           .count = points->count,
                                           .ids = ids,
                                           .alpha = alpha,
                                           .gain = 1};
        for (uint32_t id = 0; id < points->count; id++)
            alpha[ids[id] = id] = class_density(grid, values + id * stride, c, 1) * volume;
        to_surpluses(points, alpha);
        write_points(grid, c, values, line);
    }
    return COVEY_OK;
}

static covey_status export(const covey_density *model, pool *arrays, csv_line *line) {
    write_export_header(model, line);
    if (model->blend) {
        covey_density *grid;
        POOL_ALLOC(arrays, grid, 1);
        *grid = *model;
        covey_status status = write_sampled(grid, arrays, line);
        points_free(&grid->points);
        return status;
    }
    double *values;
    POOL_ALLOC(arrays, values, model->points.count * (model->class_count + 1));
    return write_grids(model, values, line);
}

covey_status covey_density_export(const covey_density *model, FILE *out) {
    pool arrays = {0};
    covey_status status = export(model, &arrays, &(csv_line){out, false});
    pool_free(&arrays);
    return status;
}
