#include "learn/linear/model.h"

#include "data/stream.h"
#include "learn/linear/hash.h"
#include "learn/linear/parse.h"

#include <float.h>

static uint32_t class_bits(uint32_t classes) {
    uint32_t bits = 0;
    while (1ULL << bits < classes) bits++;
    return bits;
}

uint32_t covey_linear_bits_for(size_t columns, uint32_t classes) {
    uint32_t bits = 1;
    while (bits < 32 && (columns >= 1ULL << bits || (CONSTANT_HASH % (1ULL << bits) < columns &&
                                                     1ULL << bits <= CONSTANT_HASH)))
        bits++;
    return bits + class_bits(classes);
}

covey_status covey_linear_create(const covey_linear_spec *spec, covey_linear **created) {
    *created = NULL;
    COVEY_TRY(check_spec(spec));
    const covey_linear_features *features = &spec->features;
    size_t slot_count = (size_t)1 << features->bits;
    COVEY_TRY(check_memory((double)slot_count * sizeof(slot), "a table of that many bits"));
    covey_linear *model = calloc(1, sizeof *model);
    if (!model) return out_of_memory();
    model->spec = *spec;
    model->map = (slot_map){class_bits(features->classes), (uint32_t)(slot_count - 1),
                            !features->no_constant};
    model->outputs = features->classes ? features->classes : 1;
    model->slot_count = slot_count;
    model->state.contraction = 1;
    covey_status status = array_alloc(&model->table, slot_count + model->outputs, sizeof(slot));
    if (status == COVEY_OK)
        status = array_alloc(&model->normalizers, model->outputs, sizeof(normalizer));
    if (status == COVEY_OK)
        *created = model;
    else
        covey_linear_free(model);
    return status;
}

void covey_linear_free(covey_linear *model) {
    if (!model) return;
    array_free(model->table);
    array_free(model->normalizers);
    buffer_free(&model->names);
    free(model);
}

const covey_linear_spec *covey_linear_get_spec(const covey_linear *model) { return &model->spec; }

covey_status covey_linear_set_task(covey_linear *model, const covey_linear_task *task) {
    covey_linear_spec spec = {model->spec.features, *task};
    COVEY_TRY(check_spec(&spec));
    model->spec.task = *task;
    return COVEY_OK;
}

void fold_penalties(covey_linear *model, model_state *state) {
    if (state->contraction == 1 && state->gravity == 0) return;
    for (slot *s = model->table; s < model->table + model->slot_count; s++)
        if (s->weight != 0) s->weight = effective_weight(state, s->weight);
    state->contraction = 1;
    state->gravity = 0;
}

covey_status check_numbering(const model_state *state, uint32_t classes) {
    if (!state->saw_zero || !state->saw_other) return COVEY_OK;
    if (!classes) return BAD_DATA("both 0 and -1 occur as labels; use -1 and 1, or 0 and 1");
    return BAD_DATA("both 0 and %u occur as classes, here or in the model; use 1 to %u, or 0 to %u",
                    classes, classes, classes - 1);
}

covey_status values_too_large(void) {
    return BAD_DATA("the numbers have grown too large for 32-bit floats; scale the labels or "
                    "values down, or lower the learning rate");
}

covey_status check_finite(const covey_linear *model) {
    int finite = 1;
    for (const slot *s = model->table; s < model->table + model->slot_count; s++)
        finite &= (fabsf(s->weight) <= FLT_MAX) & (s->squares <= FLT_MAX) & (s->scale <= FLT_MAX);
    for (size_t i = 0; i < model->outputs; i++)
        finite &= isfinite(model->normalizers[i].norms) != 0;
    return finite ? COVEY_OK : values_too_large();
}

void copy_model(covey_linear *to, const covey_linear *from) {
    memcpy(to->table, from->table, from->slot_count * sizeof(slot));
    memcpy(to->normalizers, from->normalizers, from->outputs * sizeof(normalizer));
    to->state = from->state;
}

void covey_linear_coefficients(const covey_linear *model, size_t columns, double *weights,
                               double *intercepts) {
    const slot_map map = model->map;
    for (size_t index = 0; index < model->outputs; index++) {
        const slot *table = model->table + output_of(&model->state, model->outputs, index);
        for (size_t column = 0; column < columns; column++)
            weights[index * columns + column] = effective_weight(
                &model->state, table[column_hash(column) << map.shift & map.mask].weight);
        float constant = table[(uint32_t)CONSTANT_HASH << map.shift & map.mask].weight;
        intercepts[index] = map.constant ? effective_weight(&model->state, constant) : 0;
    }
}
