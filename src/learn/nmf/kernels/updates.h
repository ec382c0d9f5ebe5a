/* The update rules on a panel. rules.c says what each rule's coefficients are. */
#ifndef COVEY_NMF_KERNELS_UPDATES_H
#define COVEY_NMF_KERNELS_UPDATES_H

#include "learn/nmf/kernels/dense.h"
#include "learn/nmf/kernels/sums.h"

/* Updates components first..first+count-1 of some lines, in order. Their sums are formed together
 * from the old values, which keeps the multipliers busy; each new value then corrects the rest. */
INLINE void sweep_block(const real *matrix, size_t k, size_t first, size_t count, const real *r,
                        real *x) {
    const real *rows = matrix + first * k;
    vec sum[SWEEP_BLOCK][BLOCK_VECTORS];
    UNROLLED(t, SWEEP_BLOCK) UNROLLED(v, BLOCK_VECTORS) {
        sum[t][v] = t < count ? load(r + (first + t) * PANEL + v * LANES) : splat(0);
    }
    for (size_t s = 0; s < k; s++) {
        vec other[BLOCK_VECTORS];
        UNROLLED(v, BLOCK_VECTORS) other[v] = load(x + s * PANEL + v * LANES);
        UNROLLED(t, SWEEP_BLOCK) UNROLLED(v, BLOCK_VECTORS) sum[t][v] += rows[t * k + s] * other[v];
    }
    UNROLLED(t, SWEEP_BLOCK) {
        if (t >= count) break;
        UNROLLED(v, BLOCK_VECTORS) {
            real *value = x + (first + t) * PANEL + v * LANES;
            vec next = positive_part(sum[t][v]), change = next - load(value);
            store(value, next);
            UNROLLED(later, SWEEP_BLOCK) {
                if (later > t) sum[later][v] += rows[later * k + first + t] * change;
            }
        }
    }
}

static void hals(const rule_args *rule, void *right_sides, void *panel) {
    const size_t k = rule->k;
    const real *reciprocals = rule->reciprocals, l1 = (real)rule->l1;
    real *r = right_sides, *x = panel;
    for (size_t t = 0; t < k; t++)
        for (real *at = r + t * PANEL; at < r + (t + 1) * PANEL; at += LANES)
            store(at, (load(at) - l1) * reciprocals[t]);
    for (int sweep = 0; sweep < rule->repeats; sweep++)
        for (size_t first = 0; first < k; first += SWEEP_BLOCK)
            for (size_t i = 0; i < PANEL; i += (size_t)BLOCK_VECTORS * LANES)
                sweep_block(rule->sweep, k, first, k - first, r + i, x + i);
}

static void multiply_panel(size_t k, const real *matrix, const real *x, real *out) {
    product(&(product_args){.rows = k,
                            .width = PANEL,
                            .depth = k,
                            .a = matrix,
                            .a_row_stride = k,
                            .a_depth_stride = 1,
                            .b = x,
                            .b_stride = PANEL,
                            .c = out,
                            .c_stride = PANEL});
}

static void multiplicative(const rule_args *rule, void *right_sides, void *panel) {
    const real *constants = rule->constants, *r = right_sides;
    real *x = panel, *below = rule->scratch;
    multiply_panel(rule->k, rule->gram, x, below);
    for (size_t i = 0; i < rule->k * PANEL; i += LANES) {
        vec divisor = load(below + i) + constants[i / PANEL] + REAL_FLOOR * REAL_FLOOR;
        store(x + i, larger(load(x + i) * load(r + i) / divisor, splat(REAL_FLOOR)));
    }
}

/* A multiplicative step that is safe under any penalty, and then as much again as the last two
 * steps differ by, unless that has turned uphill. `previous` holds the last step, or zeros. */
static size_t with_momentum(const rule_args *rule, void *right_sides, void *panel,
                            void *previous_panel, size_t filled) {
    const real *constants = rule->constants, *restrict r = right_sides;
    real *restrict x = panel, *restrict previous = previous_panel, *restrict next = rule->scratch;
    real downhill[PANEL] = {0}, moved[PANEL] = {0}, total[PANEL] = {0};
    multiply_panel(rule->k, rule->gram, x, next);
    for (size_t t = 0; t < rule->k; t++)
        for (size_t i = 0, at = t * PANEL; i < PANEL; i++, at++) {
            const real half = constants[t] / 2, square = half * half + next[at] * r[at];
            real divisor = half + _Generic(square, float : sqrtf, double : sqrt)(square);
            real ratio = r[at] / (divisor + REAL_FLOOR * REAL_FLOOR), value = x[at] * ratio;
            next[at] = value = value > REAL_FLOOR ? value : REAL_FLOOR;
            downhill[i] += divisor * (ratio - 1) * (value - previous[at]);
            moved[i] += divisor * _Generic(value, float : fabsf, double : fabs)(value - x[at]);
            total[i] += divisor * value;
        }
    for (size_t at = 0; at < rule->k * PANEL; at += LANES) {
        vec now = load(next + at), before = load(previous + at);
        vec push = -larger(-larger(now / before, splat(0.25F)), splat(-2));
        mask pushes = (load(downhill + at % PANEL) >= 0) & (before > 0);
        mask rests = load(moved + at % PANEL) <= (real)rule->calm * load(total + at % PANEL);
        vec pushed = larger(choose(pushes, now * push, now), splat(REAL_FLOOR));
        store(x + at, choose(rests, load(x + at), pushed));
        store(previous + at, now);
    }
    size_t restless = 0;
    for (size_t i = 0; i < filled; i++) restless += moved[i] > (real)rule->calm * total[i];
    return restless;
}

static void admm(const rule_args *rule, void *right_sides, void *panel, void *duals) {
    const size_t count = rule->k * PANEL;
    const real *r = right_sides, *rhos = rule->constants, l1 = (real)rule->l1;
    real *x = panel, *dual = duals, *target = rule->scratch, *free_fit = target + count;
    for (int step = 0; step < rule->repeats; step++) {
        for (size_t i = 0; i < count; i += LANES)
            store(target + i, load(r + i) - l1 + rhos[i / PANEL] * (load(x + i) + load(dual + i)));
        multiply_panel(rule->k, rule->inverse, target, free_fit);
        for (size_t i = 0; i < count; i += LANES) {
            vec moved = load(free_fit + i) - load(dual + i), next = positive_part(moved);
            store(x + i, next);
            store(dual + i, next - moved);
        }
    }
}

static void extrapolate(size_t k, double step, void *panel, void *previous_panel) {
    real *x = panel, *previous = previous_panel;
    for (size_t i = 0; i < k * PANEL; i += LANES) {
        vec now = load(x + i);
        store(x + i, positive_part(now + (real)step * (now - load(previous + i))));
        store(previous + i, now);
    }
}

static void keep_positive(size_t k, const double *scales, const void *fill, void *panel) {
    real *x = panel;
    for (size_t i = 0; i < k * PANEL; i += LANES) {
        vec scaled = (real)scales[i / PANEL] * load(x + i);
        mask filler = (mask)load((const real *)fill + i) & ~(scaled > 0);
        store(x + i, positive_part(scaled) + (vec)filler);
    }
}

static void randomise(size_t k, const uint32_t *keys, double low, double high, void *panel) {
    const real unit = (real)((high - low) / (1 << 23)), base = (real)low + unit / 2;
    real *x = panel;
    for (uint32_t t = 0; t < k; t++, x += PANEL)
        for (size_t i = 0; i < PANEL; i++) {
            /* MurmurHash3's finaliser on a Weyl sequence. */
            uint32_t bits = keys[i] + t * 0x9e3779b9U;
            bits = (bits ^ bits >> 16) * 0x85ebca6bU;
            bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
            x[i] = base + unit * (real)(int32_t)(bits >> 9);
        }
}

#endif
