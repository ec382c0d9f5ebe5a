/* The result as files. */
#include "data/formats.h"
#include "data/inputs.h"
#include "learn/nmf/fit.h"

#include <limits.h>

typedef struct ranking {
    const covey_nmf_result *result;
    size_t component;
    bool rows;
} ranking;

static double weight_of(const ranking *r, size_t index) {
    return r->rows ? matrix_get(&r->result->w, index, r->component)
                   : matrix_get(&r->result->h, r->component, index);
}

/* Puts an index into a list that is kept in falling order of weight. Returns the weight to beat. */
static double offer(const ranking *r, size_t index, size_t most, size_t *indices, size_t *count) {
    double weight = weight_of(r, index);
    size_t place = *count < most ? (*count)++ : most - 1;
    for (; place && weight_of(r, indices[place - 1]) < weight; place--)
        indices[place] = indices[place - 1];
    indices[place] = index;
    return *count < most ? 0 : weight_of(r, indices[most - 1]);
}

covey_status covey_nmf_top(const covey_nmf_result *result, bool rows, size_t most, size_t *indices,
                           size_t *counts) {
    const covey_matrix *factor = rows ? &result->w : &result->h;
    const size_t k = result->w.columns;
    if (!factor->values) return covey_set_error(COVEY_ERR_ARGUMENT, "only rank 0 has the factors");
    double to_beat[COVEY_NMF_MAX_K] = {0};
    memset(counts, 0, k * sizeof *counts);
    const bool single = factor->type == COVEY_F32;
    for (size_t i = 0, at = 0; most && i < factor->rows; i++)
        for (size_t j = 0; j < factor->columns; j++, at++) {
            size_t t = rows ? j : i;
            double weight =
                single ? ((const float *)factor->values)[at] : ((const double *)factor->values)[at];
            if (weight > to_beat[t])
                to_beat[t] = offer(&(ranking){result, t, rows}, rows ? i : j, most,
                                   indices + t * most, &counts[t]);
        }
    return COVEY_OK;
}

static void write_name(FILE *out, const covey_names *names, size_t index) {
    if (!names->fields) fprintf(out, "%zu", index + 1);
    for (size_t field = 0; field < names->fields; field++) {
        if (field) putc_unlocked(',', out);
        write_csv_text(out, covey_name(names, index, field));
    }
}

static void write_values(FILE *out, const covey_matrix *matrix, size_t row) {
    for (size_t column = 0; column < matrix->columns; column++) {
        putc_unlocked(',', out);
        write_csv_number(out, matrix_get(matrix, row, column), matrix->type);
    }
    putc_unlocked('\n', out);
}

static void write_w_table(FILE *out, const covey_matrix *w, const covey_names *names) {
    if (!names->fields) fputs("row", out);
    for (size_t field = 0; field < names->fields; field++) {
        if (field) fputc(',', out);
        write_csv_text(out, covey_names_title(names, field));
    }
    for (size_t t = 0; t < w->columns; t++) fprintf(out, ",component_%zu", t + 1);
    fputc('\n', out);
    for (size_t row = 0; row < w->rows; row++) {
        write_name(out, names, row);
        write_values(out, w, row);
    }
}

/* Every reader gives a column's name one field. */
static void write_h_table(FILE *out, const covey_matrix *h, const covey_names *names) {
    for (size_t column = 0; column < h->columns; column++) {
        fputc(',', out);
        write_name(out, names, column);
    }
    fputc('\n', out);
    for (size_t t = 0; t < h->rows; t++) {
        fprintf(out, "component_%zu", t + 1);
        write_values(out, h, t);
    }
}

static covey_status write_top_rows(FILE *out, const covey_nmf_result *result, bool rows,
                                   const covey_names *names, size_t most) {
    const size_t k = result->w.columns;
    size_t *counts;
    most = smaller(most, rows ? result->w.rows : result->h.columns);
    COVEY_TRY(array_alloc(&counts, k * (most + 1), sizeof *counts));
    size_t *indices = counts + k;
    covey_status status = covey_nmf_top(result, rows, most, indices, counts);
    for (size_t t = 0; t < k; t++)
        for (size_t place = 0; place < counts[t]; place++) {
            size_t index = indices[t * most + place];
            char name[1024];
            covey_full_name(names, index, name, sizeof name);
            fprintf(out, "%zu,%s,%zu,%zu,", t + 1, rows ? "row" : "column", place + 1, index + 1);
            write_csv_text(out, name);
            fputc(',', out);
            write_csv_number(out, weight_of(&(ranking){result, t, rows}, index), result->w.type);
            fputc('\n', out);
        }
    array_free(counts);
    return status;
}

static covey_status open_in(covey_outputs *outputs, const char *folder, const char *name,
                            FILE **out) {
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return covey_outputs_open(outputs, path, out);
}

static bool line_has(const char *folder, const char *name, int number, const char *text) {
    char path[PATH_MAX + 16], *line = NULL;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    stream *in = NULL;
    size_t length;
    bool found = inputs_note_read(path, folder) == COVEY_OK && stream_open(path, &in) == COVEY_OK;
    while (found && number--) found = stream_line(in, &line, &length) == COVEY_OK && line;
    found = found && strstr(line, text);
    stream_close(in);
    return found;
}

/* Whether an earlier fit left a table here; it must not stand beside newer factors. */
static bool has_tables(const char *folder) {
    return line_has(folder, "W.csv", 1, "component_1") ||
           line_has(folder, "H.csv", 2, "component_1");
}

covey_status covey_nmf_write(const covey_nmf_input *input, const covey_nmf_result *result,
                             size_t top, const char *folder, covey_outputs *outputs) {
    const covey_names *rows = &input->block.row_names, *columns = &input->block.column_names;
    if (!result->w.values)
        return covey_set_error(COVEY_ERR_ARGUMENT, "only rank 0 has the factors");
    FILE *out;
    COVEY_TRY(open_in(outputs, folder, "W.npy", &out));
    write_npy(out, &result->w);
    COVEY_TRY(open_in(outputs, folder, "H.npy", &out));
    write_npy(out, &result->h);
    COVEY_TRY(open_in(outputs, folder, "nmf.settings", &out));
    settings_write(out, result);
    COVEY_TRY(open_in(outputs, folder, "top.csv", &out));
    fputs("component,axis,place,number,name,weight\n", out);
    COVEY_TRY(write_top_rows(out, result, false, columns, top));
    COVEY_TRY(write_top_rows(out, result, true, rows, top));
    if (!rows->fields && !columns->fields && !has_tables(folder)) return COVEY_OK;
    COVEY_TRY(open_in(outputs, folder, "W.csv", &out));
    write_w_table(out, &result->w, rows);
    COVEY_TRY(open_in(outputs, folder, "H.csv", &out));
    write_h_table(out, &result->h, columns);
    return COVEY_OK;
}
