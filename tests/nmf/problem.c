#include "problem.h"

#include <covey/covey.h>
#include <math.h>
#include <stdlib.h>

static void *zeros(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) abort();
    return memory;
}

static void lay_out(problem *p, bool by_rows) {
    size_t lines = by_rows ? p->rows : p->columns, length = by_rows ? p->columns : p->rows;
    double *dense = zeros(lines * (length + 1), sizeof *dense);
    float *values = zeros(lines * length, sizeof *values);
    int32_t *indices = zeros(lines * length, sizeof *indices);
    int64_t *starts = zeros(lines + 1, sizeof *starts), count = 0;
    for (size_t line = 0; line < lines; line++) {
        for (size_t i = 0; i < length; i++) {
            double value = p->values[by_rows ? line * p->columns + i : i * p->columns + line];
            dense[line * (length + 1) + i] = value;
            values[count] = (float)value;
            indices[count] = (int32_t)i;
            count += value != 0;
        }
        dense[line * (length + 1) + length] = NAN;
        starts[line + 1] = count;
    }
    covey_layout layout = by_rows ? COVEY_DENSE_ROWS : COVEY_DENSE_COLUMNS;
    p->layouts[layout] = (covey_matrix){.rows = p->rows,
                                        .columns = p->columns,
                                        .layout = layout,
                                        .type = COVEY_F64,
                                        .values = dense,
                                        .stride = length + 1};
    layout = by_rows ? COVEY_SPARSE_ROWS : COVEY_SPARSE_COLUMNS;
    p->layouts[layout] = (covey_matrix){p->rows, p->columns, layout,  COVEY_F32, values,
                                        0,       starts,     indices, COVEY_I64, COVEY_I32};
}

problem problem_make(size_t rows, size_t columns, double density, bool symmetric, unsigned seed) {
    problem p = {.rows = rows, .columns = columns, .values = zeros(rows * columns, sizeof(double))};
    float *floats = zeros(rows * columns - 1, sizeof *floats);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            double value = rand_r(&seed) < density * RAND_MAX ? (1 + rand_r(&seed) % 64) / 8.0 : 0;
            if (symmetric && j < i) value = p.values[j * columns + i];
            p.values[i * columns + j] = value;
            floats[i * columns + j] = (float)value;
        }
    p.packed_floats =
        (covey_matrix){.rows = rows, .columns = columns, .type = COVEY_F32, .values = floats};
    lay_out(&p, true);
    lay_out(&p, false);
    return p;
}

void problem_free(problem *p) {
    free(p->values);
    free((void *)p->packed_floats.values);
    for (size_t i = 0; i < 4; i++) {
        free((void *)p->layouts[i].values);
        free((void *)p->layouts[i].starts);
        free((void *)p->layouts[i].indices);
    }
}

static covey_status run_rank(covey_group *group, void *arg) {
    trial *t = arg;
    covey_nmf_input *input;
    covey_nmf_result result;
    COVEY_TRY(covey_nmf_wrap(group, t->matrix, &t->input, &input));
    covey_status status =
        (t->transform ? covey_nmf_transform : covey_nmf_fit)(input, &t->options, &result);
    covey_nmf_input_free(input);
    if (covey_rank(group) == 0)
        t->result = result;
    else
        covey_nmf_result_free(&result);
    return status;
}

covey_status trial_run(trial *t) { return covey_run(t->ranks, run_rank, t); }

double entry(const covey_matrix *packed, size_t row, size_t column) {
    size_t at = row * packed->columns + column;
    return packed->type == COVEY_F32 ? ((const float *)packed->values)[at]
                                     : ((const double *)packed->values)[at];
}

double direct_error(const problem *p, const covey_nmf_result *result) {
    double residual = 0, norm = 0;
    for (size_t i = 0; i < p->rows; i++)
        for (size_t j = 0; j < p->columns; j++) {
            double value = p->values[i * p->columns + j], fitted = 0;
            for (size_t t = 0; t < result->w.columns; t++)
                fitted += entry(&result->w, i, t) * entry(&result->h, t, j);
            residual += (value - fitted) * (value - fitted);
            norm += value * value;
        }
    return sqrt(norm ? residual / norm : residual);
}

static double difference(const covey_matrix *a, const covey_matrix *b) {
    double worst = 0, largest = 1e-300;
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < a->columns; j++) {
            double gap = fabs(entry(a, i, j) - entry(b, i, j));
            worst = isnan(gap) || entry(a, i, j) < 0 ? INFINITY : fmax(worst, gap);
            largest = fmax(largest, entry(a, i, j));
        }
    return worst / largest;
}

double factor_difference(const covey_nmf_result *a, const covey_nmf_result *b) {
    return fmax(difference(&a->w, &b->w), difference(&a->h, &b->h));
}
