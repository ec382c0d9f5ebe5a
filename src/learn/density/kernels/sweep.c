/* Compiled once per instruction set, with the same bits from each. */
#include "learn/density/layout.h"

typedef double reals __attribute__((vector_size(LANES * sizeof(double))));
typedef uint32_t slots __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef double pair __attribute__((vector_size(2 * sizeof(double))));

#define EACH_LANE(lane) _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)
#define EDGE 0x1p-53 /* the least distance from the boundary that both ends can express */

/* What LANES rows meet. */
typedef struct meeting {
    reals *values, *ratios; /* by place; and by factor, relative to the root's value */
    slots *slots, *sides;
    double root[LANES], inside[LANES];
} meeting;

static meeting meeting_in(const sweep *how) {
    const layout *grid = how->layout;
    meeting m = {.values = how->scratch};
    m.ratios = m.values + grid->places;
    m.slots = (slots *)(m.ratios + grid->factor_count);
    m.sides = m.slots + grid->places;
    return m;
}

static inline double least(double a, double b) { return a < b ? a : b; }
static inline double most(double a, double b) { return a > b ? a : b; }

/* The 1-D functions of one level, which has `cells` of them. */
static inline void meet_level(shape kind, int cells, const double *x, const double *over_root,
                              double *restrict ratios, uint32_t *restrict sides) {
    EACH_LANE(lane) {
        double at = x[lane] * cells;
        int cell = (int)at;
        double rise = at - cell, fall = 1 - rise, value = least(rise, fall);
        if (kind == SHAPE_MODIFIED) value = at < 1 ? fall : at >= cells - 1 ? rise : value;
        ratios[lane] = kind == SHAPE_BOX ? 1 : value * over_root[lane];
        sides[lane] = cell & 1;
    }
}

static inline __attribute__((always_inline)) void
meet_factors(const sweep *how, shape kind, const double *const *rows, meeting *m) {
    const layout *grid = how->layout;
    EACH_LANE(lane) m->root[lane] = m->inside[lane] = 1;
    for (size_t k = 0, factor = 0; k < grid->dims; k++) {
        double x[LANES], over_root[LANES], low = how->low[k], width = how->width[k];
        for (int lane = 0; lane < LANES; lane++) x[lane] = rows[lane][k];
        EACH_LANE(lane) {
            double unit = (x[lane] - low) / width, margin = least(unit, 1 - unit);
            m->inside[lane] = margin >= 0 ? m->inside[lane] : 0;
            x[lane] = least(most(unit, EDGE), 1 - EDGE);
            over_root[lane] = kind == SHAPE_HAT ? 1 / least(x[lane], 1 - x[lane]) : 2;
            if (kind == SHAPE_HAT) m->root[lane] *= 2 * most(margin, 0);
        }
        for (int level = 2; level <= grid->levels[k]; level++, factor++)
            meet_level(kind, 1 << (level - 1), x, over_root, (double *)&m->ratios[factor],
                       (uint32_t *)&m->sides[factor]);
    }
}

static void meet(const sweep *how, const double *const *rows, bool with_root, meeting *m) {
    switch (how->shape) {
    case SHAPE_HAT: meet_factors(how, SHAPE_HAT, rows, m); break;
    case SHAPE_MODIFIED: meet_factors(how, SHAPE_MODIFIED, rows, m); break;
    default: meet_factors(how, SHAPE_BOX, rows, m);
    }
    const layout *grid = how->layout;
    reals *values = m->values;
    slots *at = m->slots;
    const reals *ratios = m->ratios;
    const slots *sides = m->sides;
    values[grid->root_place] = (reals){0} + 1;
    if (with_root) memcpy(&values[grid->root_place], m->root, sizeof m->root);
    at[grid->root_place] = (slots){0};
    for (const layout_step *next = grid->steps, *end = next + grid->step_count; next < end;
         next++) {
        const layout_step step = *next;
        values[step.self] = values[step.base] * ratios[step.factor];
        at[step.self] = 2 * at[step.parent] + sides[step.factor] + step.shift;
        uint32_t *slot = (uint32_t *)&at[step.self];
        if (__builtin_expect(step.sparse, 0))
            for (int lane = 0; lane < LANES; lane++) slot[lane] = grid->remap[slot[lane]];
    }
}

static void accumulate(const sweep *how, const double *rows, const uint32_t *order, size_t count,
                       double *restrict sums) {
    meeting m = meeting_in(how);
    const size_t dims = how->layout->dims, places = how->layout->wanted_places;
    for (size_t first = 0; first < count; first += LANES) {
        const double *block[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            block[lane] = rows + order[smaller(first + lane, count - 1)] * dims;
        meet(how, block, true, &m);
        /* One row's slots all differ, so that no addition waits for the one before. */
        for (size_t lane = 0; lane < smaller(LANES, count - first); lane++) {
            const double *values = (const double *)m.values + lane;
            const uint32_t *at = (const uint32_t *)m.slots + lane;
#pragma GCC unroll 8
            for (size_t place = 0; place < places; place++)
                sums[at[place * LANES]] += values[place * LANES];
        }
    }
}

static void evaluate(const sweep *how, const double *rows, size_t count, const double *coefficients,
                     size_t functions, double *out) {
    meeting m = meeting_in(how);
    const layout *grid = how->layout;
    for (size_t first = 0; first < count; first += LANES) {
        const double *block[LANES];
        const size_t used = smaller(LANES, count - first);
        for (size_t lane = 0; lane < LANES; lane++)
            block[lane] = rows + smaller(first + lane, count - 1) * grid->dims;
        meet(how, block, false, &m);
        double *answers = out + first * (functions + 1);
        for (size_t f = 0; f < functions; f += 2) {
            const pair *pairs = (const pair *)(coefficients + f * grid->slot_count);
            const double *values = (const double *)m.values;
            const uint32_t *at = (const uint32_t *)m.slots;
            pair sums[LANES] = {0};
            for (size_t place = 0; place < grid->places; place++, values += LANES, at += LANES)
#pragma GCC unroll 8
                for (int lane = 0; lane < LANES; lane++)
                    sums[lane] += pairs[at[lane]] * values[lane];
            for (size_t lane = 0; lane < used; lane++)
                memcpy(answers + lane * (functions + 1) + f, &sums[lane], sizeof(pair));
        }
        for (size_t lane = 0; lane < used; lane++)
            answers[lane * (functions + 1) + functions] = m.root[lane] * m.inside[lane];
    }
}

#define JOIN(a, b) a##b
#define TABLE(suffix) JOIN(density_kernels_, suffix)
const density_kernels TABLE(ISA_SUFFIX) = {accumulate, evaluate};
