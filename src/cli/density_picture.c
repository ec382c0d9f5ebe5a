/* Each class's density, for a report: a map over the first two numbers, or a curve over one. */
#include "cli/density.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 48, CELLS = SIDE * SIDE, PEAK_CANDIDATES = 256 };

typedef struct canvas {
    const covey_density *model;
    covey_density_info info;
    size_t shown[2], shown_count; /* features */
    double *rows, *densities;     /* of up to CELLS places: by features, and by classes */
    double cells[CELLS];          /* one class's densities at those places */
    chart_line lines[CHART_LINES];
} canvas;

static double coordinate(const canvas *self, size_t feature, double share) {
    return self->info.low[feature] + share * self->info.width[feature];
}

static covey_status evaluate(canvas *self, size_t count) {
    covey_matrix places = {.rows = count,
                           .columns = self->info.features,
                           .layout = COVEY_DENSE_ROWS,
                           .type = COVEY_F64,
                           .values = self->rows};
    covey_density_answers answers = {.densities = self->densities};
    return covey_density_predict(NULL, self->model, &places, &answers);
}

static void pick_class(canvas *self, size_t class_index, size_t count) {
    for (size_t i = 0; i < count; i++)
        self->cells[i] = self->densities[i * self->info.classes + class_index];
}

static bool is_blend(const canvas *self) { return self->info.method == COVEY_DENSITY_BLEND; }

/* A slice through the middle of the box would miss most classes, so it goes through the densest of
 * the class's first grid points. */
static covey_status find_peak(canvas *self, size_t class_index, double *peak) {
    size_t features = self->info.features, best = 0;
    size_t count = covey_density_class(self->model, class_index).points;
    if (count > PEAK_CANDIDATES) count = PEAK_CANDIDATES;
    for (size_t i = 0; i < count; i++) {
        int levels[COVEY_DENSITY_MAX_FEATURES], indices[COVEY_DENSITY_MAX_FEATURES];
        covey_density_point(self->model, class_index, i, levels, indices);
        for (size_t f = 0; f < features; f++)
            self->rows[i * features + f] = coordinate(self, f, ldexp(indices[f], -levels[f]));
    }
    COVEY_TRY(evaluate(self, count));
    pick_class(self, class_index, count);
    for (size_t i = 0; i < count; i++)
        if (self->cells[i] > self->cells[best]) best = i;
    memcpy(peak, self->rows + best * features, features * sizeof *peak);
    return COVEY_OK;
}

static const char *title_of(const canvas *self, size_t feature) {
    const char *title = self->info.titles[feature];
    return *title ? title : feature == self->shown[0] ? "feature 1" : "feature 2";
}

static chart_range range_of(const canvas *self, size_t feature) {
    return (chart_range){title_of(self, feature), coordinate(self, feature, 0),
                         coordinate(self, feature, 1)};
}

static void name_class(const canvas *self, size_t class_index, char name[CHART_NAME_BYTES]) {
    snprintf(name, CHART_NAME_BYTES, "%s%s", self->info.labelled ? "class " : "density",
             covey_density_class(self->model, class_index).label);
}

/* A blend leaves the other features out, so its classes can share their places. */
static covey_status evaluate_map(canvas *self, size_t class_index) {
    double place[COVEY_DENSITY_MAX_FEATURES];
    const size_t features = self->info.features, across = self->shown[0], up = self->shown[1];
    if (is_blend(self) && class_index) return COVEY_OK;
    for (size_t f = 0; f < features; f++) place[f] = NAN;
    if (!is_blend(self)) COVEY_TRY(find_peak(self, class_index, place));
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            place[across] = coordinate(self, across, (column + 0.5) / SIDE);
            place[up] = coordinate(self, up, 1 - (row + 0.5) / SIDE);
            memcpy(self->rows + (row * SIDE + column) * features, place, features * sizeof *place);
        }
    return evaluate(self, CELLS);
}

static covey_status draw_map(FILE *out, canvas *self, size_t class_index) {
    COVEY_TRY(evaluate_map(self, class_index));
    pick_class(self, class_index, CELLS);
    char name[CHART_NAME_BYTES];
    name_class(self, class_index, name);
    chart_open_figure(out, name);
    chart_map(out, self->cells, SIDE, range_of(self, self->shown[0]),
              range_of(self, self->shown[1]));
    chart_close_figure(out);
    return COVEY_OK;
}

static covey_status draw_maps(FILE *out, canvas *self, size_t classes) {
    fputs("<p>Densities, each shaded up to its own peak.", out);
    if (self->info.features > 2)
        fputs(is_blend(self)
                  ? " The other features are left out."
                  : " The other features are held at a grid point where the class is dense.",
              out);
    fputs("</p><div class='gallery wide'>\n", out);
    for (size_t c = 0; c < classes; c++) COVEY_TRY(draw_map(out, self, c));
    fputs("</div>\n", out);
    return COVEY_OK;
}

static covey_status draw_curves(FILE *out, canvas *self, size_t classes) {
    const size_t features = self->info.features, across = self->shown[0];
    for (size_t i = 0; i < CHART_POINTS * features; i++) self->rows[i] = NAN;
    for (int i = 0; i < CHART_POINTS; i++)
        self->rows[i * features + across] = coordinate(self, across, (i + 0.5) / CHART_POINTS);
    COVEY_TRY(evaluate(self, CHART_POINTS));
    for (size_t c = 0; c < classes; c++) {
        pick_class(self, c, CHART_POINTS);
        name_class(self, c, self->lines[c].name);
        for (int i = 0; i < CHART_POINTS; i++)
            chart_add_point(&self->lines[c], self->rows[i * features + across], self->cells[i]);
    }
    chart_lines(out, (chart_axis){title_of(self, across), CHART_LINEAR},
                (chart_axis){"density", CHART_LINEAR}, self->lines, classes);
    return COVEY_OK;
}

covey_status density_draw(FILE *out, const covey_density *model) {
    const covey_density_info info = covey_density_describe(model);
    size_t classes = info.classes < CHART_LINES ? info.classes : CHART_LINES;
    if (classes < info.classes)
        fprintf(out, "<p>The first %zu of %zu classes.</p>\n", classes, info.classes);
    canvas *self = calloc(1, sizeof *self);
    double *numbers = calloc(CELLS * (info.features + info.classes), sizeof *numbers);
    covey_status status;
    if (self && numbers) {
        self->model = model;
        self->info = info;
        self->rows = numbers;
        self->densities = numbers + CELLS * info.features;
        for (size_t f = 0; f < info.features && self->shown_count < 2; f++)
            if (!info.categorical[f]) self->shown[self->shown_count++] = f;
        status = self->shown_count
                     ? (self->shown_count == 1 ? draw_curves : draw_maps)(out, self, classes)
                     : COVEY_OK;
    } else {
        status = covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    }
    free(numbers);
    free(self);
    return status;
}
