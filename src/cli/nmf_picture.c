/* The components, for a report: as images, or as their largest entries. */
#include "cli/nmf.h"

#include <math.h>
#include <stdlib.h>

enum { COMPONENTS_SHOWN = 48, ENTRIES_SHOWN = 8, LEAST_SIDE = 8, MOST_SIDE = 128 };

static double entry_of(const covey_nmf_result *result, bool rows, size_t component, size_t index) {
    const covey_matrix *factor = rows ? &result->w : &result->h;
    size_t at = rows ? index * factor->columns + component : component * factor->columns + index;
    return factor->type == COVEY_F64 ? ((const double *)factor->values)[at]
                                     : ((const float *)factor->values)[at];
}

static size_t count_shown(const covey_nmf_result *result) {
    return result->h.rows < COMPONENTS_SHOWN ? result->h.rows : COMPONENTS_SHOWN;
}

static void open_component(FILE *out, size_t component) {
    char title[32];
    snprintf(title, sizeof title, "component %zu", component + 1);
    chart_open_figure(out, title);
}

static covey_status draw_images(FILE *out, const covey_nmf_result *result, size_t side) {
    double *pixels = calloc(side * side, sizeof *pixels);
    if (!pixels) return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    fprintf(out, "<p>Each row of H, as an image of %zu by %zu.</p><div class=gallery>\n", side,
            side);
    for (size_t t = 0; t < count_shown(result); t++) {
        for (size_t i = 0; i < side * side; i++) pixels[i] = entry_of(result, false, t, i);
        open_component(out, t);
        chart_image(out, pixels, side);
        chart_close_figure(out);
    }
    fputs("</div>\n", out);
    free(pixels);
    return COVEY_OK;
}

static covey_status draw_largest(FILE *out, const covey_nmf_result *result, bool rows,
                                 const covey_names *names) {
    size_t k = result->h.rows, *counts = calloc(k * (1 + ENTRIES_SHOWN), sizeof *counts);
    if (!counts) return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    size_t *indices = counts + k;
    covey_status status = covey_nmf_top(result, rows, ENTRIES_SHOWN, indices, counts);
    fprintf(out, "<p>The largest %s.</p><div class='gallery wide'>\n",
            rows ? "rows of each component, in W" : "columns of each component, in H");
    for (size_t t = 0; status == COVEY_OK && t < count_shown(result); t++) {
        chart_bar bars[ENTRIES_SHOWN];
        for (size_t place = 0; place < counts[t]; place++) {
            size_t index = indices[t * ENTRIES_SHOWN + place];
            chart_bar *bar = &bars[place];
            bar->value = entry_of(result, rows, t, index);
            covey_full_name(names, index, bar->name, sizeof bar->name);
            if (!*bar->name) snprintf(bar->name, sizeof bar->name, "%zu", index + 1);
        }
        open_component(out, t);
        chart_bars(out, bars, counts[t]);
        chart_close_figure(out);
    }
    fputs("</div>\n", out);
    free(counts);
    return status;
}

covey_status nmf_draw(FILE *out, const covey_nmf_input *input, const covey_nmf_result *result) {
    covey_nmf_input_info info = covey_nmf_describe(input);
    if (count_shown(result) < result->h.rows)
        fprintf(out, "<p>The first %d of %zu components.</p>\n", COMPONENTS_SHOWN, result->h.rows);
    if (info.row_names->fields) COVEY_TRY(draw_largest(out, result, true, info.row_names));
    size_t side = (size_t)lround(sqrt((double)info.columns));
    bool pixels = !info.sparse && !info.column_names->fields && side * side == info.columns &&
                  side >= LEAST_SIDE && side <= MOST_SIDE;
    return pixels ? draw_images(out, result, side)
                  : draw_largest(out, result, false, info.column_names);
}
