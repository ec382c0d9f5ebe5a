#include "learn/linear/average.h"

#include "learn/agree.h"

#include <covey/collectives.h>

/* Slots in one round of calls: enough to hide a network's latency, and few enough for the cache. */
enum { BLOCK = 1 << 15 };

static covey_status adopt(covey_linear *model, const void *bytes, size_t size) {
    covey_linear *copy;
    COVEY_TRY(covey_linear_decode(bytes, size, &copy));
    covey_linear old = *model;
    *model = *copy;
    *copy = old;
    covey_linear_free(copy);
    return COVEY_OK;
}

covey_status broadcast_model(covey_group *group, covey_linear *model) {
    bool root = !covey_rank(group);
    void *bytes = NULL;
    size_t size = 0;
    covey_status status =
        agree(group, root ? covey_linear_encode(model, false, &bytes, &size) : COVEY_OK);
    if (status == COVEY_OK) status = covey_broadcast(group, &size, sizeof size, COVEY_U8, 0);
    if (status == COVEY_OK)
        status = agree(group, root || (bytes = malloc(size + 1)) ? COVEY_OK : out_of_memory());
    if (status == COVEY_OK) status = covey_broadcast(group, bytes, size, COVEY_U8, 0);
    if (status == COVEY_OK) status = agree(group, root ? COVEY_OK : adopt(model, bytes, size));
    free(bytes);
    return status;
}

covey_status unite_labels(covey_group *group, uint32_t classes, model_state *state) {
    float most[] = {-state->least_label, state->most_label, (float)state->saw_zero,
                    (float)state->saw_other};
    COVEY_TRY(covey_allreduce(group, most, most, sizeof most / sizeof *most, COVEY_F32, COVEY_MAX));
    state->least_label = 0 - most[0];
    state->most_label = most[1];
    state->saw_zero = most[2] != 0;
    state->saw_other = most[3] != 0;
    return check_numbering(state, classes);
}

covey_status list_changed_slots(covey_group *group, const covey_linear *model, uint64_t *touched,
                                bool penalised, slot_list *list) {
    for (size_t i = 0; penalised && i < model->slot_count; i++)
        if (model->table[i].weight != 0)
            set_bit(touched, i >> model->map.shift << model->map.shift);
    return unite_slots(group, model, touched, list);
}

/* As in vw, a rank's share of a slot is its part of the summed squared gradients. Where there are
 * none, it is `plain_share`. `work` has room for 4 floats a slot, or 8 with duals. */
static covey_status average_block(covey_group *group, covey_linear *model, const uint32_t *slots,
                                  size_t count, float plain_share, float *work) {
    bool adaptive = model->spec.task.adaptive || model->duals;
    float *totals = work + 3 * count;
    slot *dual_work = (slot *)(work + 4 * count);
    for (size_t i = 0; i < count; i++) totals[i] = adaptive ? model->table[slots[i]].squares : 0;
    if (adaptive) COVEY_TRY(covey_allreduce(group, totals, totals, count, COVEY_F32, COVEY_SUM));
    for (size_t i = 0; i < count; i++) {
        slot own = model->table[slots[i]];
        float share = totals[i] > 0 ? own.squares / totals[i] : plain_share;
        work[i] = share * own.weight;
        work[count + i] = share * own.scale;
        work[2 * count + i] = share * own.squares;
        if (!model->duals) continue;
        slot sums = model->duals[slots[i]];
        dual_work[i] = (slot){share * sums.weight, share * sums.squares, share * sums.scale, 0};
    }
    if (model->duals) {
        COVEY_TRY(covey_allreduce(group, dual_work, dual_work, 4 * count, COVEY_F32, COVEY_SUM));
        for (size_t i = 0; i < count; i++) model->duals[slots[i]] = dual_work[i];
    }
    COVEY_TRY(covey_allreduce(group, work, work, 3 * count, COVEY_F32, COVEY_SUM));
    for (size_t i = 0; i < count; i++) {
        float squares = isfinite(totals[i]) ? work[2 * count + i] : totals[i];
        model->table[slots[i]] = (slot){work[i], squares, work[count + i], 0};
    }
    return COVEY_OK;
}

covey_status average_models(covey_group *group, covey_linear *model, model_state *state,
                            const slot_list *changed, bool learned) {
    fold_penalties(model, state);
    double sums[] = {learned, learned * state->importance_seen};
    COVEY_TRY(covey_allreduce(group, sums, sums, 2, COVEY_F64, COVEY_SUM));
    if (sums[0] == 0) return COVEY_OK;
    double share = learned / sums[0];
    state->importance_seen = sums[1] / sums[0];
    for (normalizer *each = model->normalizers; each < model->normalizers + model->outputs; each++)
        *each = (normalizer){share * each->norms, share * each->importance};
    COVEY_TRY(covey_allreduce(group, model->normalizers, model->normalizers, 2 * model->outputs,
                              COVEY_F64, COVEY_SUM));

    float *work = NULL;
    covey_status status =
        agree(group, array_alloc(&work, (model->duals ? 8 : 4) * smaller(BLOCK, changed->count),
                                 sizeof *work));
    for (size_t i = 0; i < changed->count && status == COVEY_OK; i += BLOCK)
        status = average_block(group, model, changed->slots + i, smaller(BLOCK, changed->count - i),
                               (float)share, work);
    array_free(work);
    return status;
}
