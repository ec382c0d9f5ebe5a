#include "learn/linear/start.h"

/* vw's generator, so that a seed gives vw's weights: 23 bits of a linear congruential sequence. */
static float next_fraction(uint64_t *state) {
    *state = *state * 0xeece66d5deece66dU + INT32_MAX;
    return (float)(*state >> 25 & 0x7fffff) * 0x1p-23F;
}

/* Marsaglia's polar method. */
static float normal_from(uint64_t state) {
    for (;;) {
        float x = 2 * next_fraction(&state) - 1, y = 2 * next_fraction(&state) - 1;
        float square = x * x + y * y;
        if (square < 1 && square > 0) return x * sqrtf(-2 * logf(square) / square);
    }
}

/* vw seeds a normal weight with its offset in vw's table, which has this many floats to a slot. */
static uint64_t vw_stride(const covey_linear_task *task) {
    if (task->update == COVEY_LINEAR_COIN) return 8;
    return task->update != COVEY_LINEAR_GRADIENT || task->adaptive || task->normalized ? 4 : 1;
}

static double deviation_of_normals(size_t count, uint64_t stride) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = normal_from(i * stride);
        sum += weight;
        squares += weight * weight;
    }
    return sqrt((squares - sum * sum / (double)count) / (double)count);
}

static void fill_slots(covey_linear *model, const covey_linear_start *start, float squares) {
    const covey_linear_spread spread = start->weight != 0 ? COVEY_LINEAR_EVEN : start->spread;
    const uint64_t stride = vw_stride(&model->spec.task);
    const double bound = spread == COVEY_LINEAR_TRUNCATED_NORMAL
                             ? 2 * deviation_of_normals(model->slot_count, stride)
                             : INFINITY;
    uint64_t state = start->seed;
    for (size_t i = 0; i < model->slot_count; i++) {
        float weight = spread == COVEY_LINEAR_EVEN      ? (float)start->weight
                       : spread == COVEY_LINEAR_UNIFORM ? next_fraction(&state) - 0.5F
                                                        : normal_from(i * stride);
        if (fabsf(weight) > bound) weight = (float)remainder((double)weight, bound);
        slot *s = &model->table[i];
        if (s->weight == 0) s->weight = weight;
        if (s->squares == 0) s->squares = squares;
    }
}

void apply_start(covey_linear *model, const covey_linear_start *start) {
    const covey_linear_task *task = &model->spec.task;
    if (model->state.importance_seen != 0) return;
    slot *constant = &model->table[first_slot(&model->map, model->map.constant_hash)];
    if (model->map.constant && start->constant != 0 && constant->weight == 0)
        constant->weight = (float)start->constant;
    double examples = task->update == COVEY_LINEAR_GRADIENT ? start->examples : 0;
    float squares = task->adaptive ? (float)examples : 0;
    if (start->weight != 0 || start->spread || squares != 0) fill_slots(model, start, squares);
    if (examples == 0) return;
    model->state.importance_seen = examples - (!task->adaptive && !task->normalized);
    /* As in vw, only the first output's sums count them. */
    model->normalizers[0] = (normalizer){examples, examples};
}
