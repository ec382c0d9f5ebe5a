/* Symmetric systems, in a lower triangle that is laid out by triangle_row. */
#include "learn/linear/kernels/gradient.h"

enum { PANEL_VECTORS = MAX_LANES / DOUBLE_LANES };

/* Column j of a panel of MAX_LANES rows loses its products with the first j entries of `row`. */
INLINE void reduce_column(double *panel, const double *row, size_t j) {
    doubles even[PANEL_VECTORS], odd[PANEL_VECTORS];
    doubles *columns = (doubles *)panel;
    for (size_t v = 0; v < PANEL_VECTORS; v++)
        even[v] = columns[j * PANEL_VECTORS + v], odd[v] = (doubles){0};
    for (size_t k = 0; k + 1 < j; k += 2)
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            even[v] -= columns[k * PANEL_VECTORS + v] * row[k];
            odd[v] -= columns[(k + 1) * PANEL_VECTORS + v] * row[k + 1];
        }
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        if (j % 2) even[v] -= columns[(j - 1) * PANEL_VECTORS + v] * row[j - 1];
        columns[j * PANEL_VECTORS + v] = even[v] + odd[v];
    }
}

/* Rows go through a transposed panel, so that no sum runs across a vector's lanes. */
static void factorise(double *triangle, size_t count, const double *extras, double *panel) {
    for (size_t first = 0; first < count; first += MAX_LANES) {
        const size_t end = first + MAX_LANES < count ? first + MAX_LANES : count;
        memset(panel, 0, end * MAX_LANES * sizeof *panel);
        for (size_t i = first; i < end; i++)
            for (size_t j = 0; j <= i; j++)
                panel[j * MAX_LANES + i - first] = triangle[triangle_row(i) + j];
        for (size_t j = 0; j < end; j++) {
            double *row = triangle + triangle_row(j), *column = panel + j * MAX_LANES;
            for (size_t k = 0; j >= first && k < j; k++) row[k] = panel[k * MAX_LANES + j - first];
            reduce_column(panel, row, j);
            if (j >= first) {
                double rest = (column[j - first] > 0 ? column[j - first] : 0) + extras[j];
                row[j] =
                    rest > 0 ? 1 / sqrt(rest) : 1; /* a slot's values may cancel in every example */
            }
            for (size_t lane = 0; lane < MAX_LANES; lane++) column[lane] *= row[j];
        }
    }
}

static void solve(const double *factor, size_t count, double *v) {
    for (size_t i = 0; i < count; i++) {
        const double *row = factor + triangle_row(i);
        doubles sums = {0};
        double sum = v[i];
        size_t j = 0;
        for (; j + DOUBLE_LANES < i; j += DOUBLE_LANES)
            sums += AT(const doubles, row + j) * AT(doubles, v + j);
        for (int lane = 0; lane < DOUBLE_LANES; lane++) sum -= sums[lane];
        for (; j < i; j++) sum -= row[j] * v[j];
        v[i] = sum * row[i];
    }
    for (size_t i = count; i--;) {
        const double *row = factor + triangle_row(i), known = v[i] *= row[i];
        size_t j = 0;
        for (; j + DOUBLE_LANES <= i; j += DOUBLE_LANES)
            AT(doubles, v + j) -= known * AT(const doubles, row + j);
        for (; j < i; j++) v[j] -= row[j] * known;
    }
}
