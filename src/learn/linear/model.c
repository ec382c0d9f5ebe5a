#include "learn/linear/model.h"

#include "data/stream.h"
#include "learn/linear/parse.h"
#include "learn/linear/undo.h"

uint32_t class_bits(uint32_t classes) {
    uint32_t bits = 0;
    while (1ULL << bits < classes) bits++;
    return bits;
}

uint32_t last_place_of(const covey_linear_features *features) {
    return (1U << (features->bits - class_bits(features->classes))) - 1;
}

column_swap column_swap_of(const covey_linear_features *features) {
    uint32_t last = last_place_of(features);
    return features->no_constant ? (column_swap){0}
                                 : (column_swap){constant_hash_of(features) & last, last};
}

/* While the table is small, it grows until the intercept lies past the columns, so that a dense
 * row's slots are neighbours. */
uint32_t covey_linear_bits_for(size_t columns, uint32_t classes) {
    enum { SMALL_BITS = 15 };
    uint32_t bits = 1;
    while (bits < 32 && (columns >= 1ULL << bits || (CONSTANT_HASH % (1ULL << bits) < columns &&
                                                     bits + class_bits(classes) < SMALL_BITS)))
        bits++;
    return bits + class_bits(classes);
}

/* Keeps the weights, and forgets what the earlier update knew besides. */
static covey_status change_update(covey_linear *model, covey_linear_update update) {
    slot *duals = NULL;
    if (update != COVEY_LINEAR_GRADIENT)
        COVEY_TRY(array_reserve(&duals, model->slot_count + model->outputs, sizeof(slot)));
    array_free(model->duals);
    model->duals = duals;
    undo_forget(model);
    fold_penalties(model, &model->state);
    if (model->state.importance_seen == 0) return COVEY_OK;
    for (slot *s = model->table; s < model->table + model->slot_count; s++)
        if (s->squares != 0 || s->scale != 0) s->squares = s->scale = 0;
    memset(model->normalizers, 0, model->outputs * sizeof(normalizer));
    model->state.importance_seen = 0;
    return COVEY_OK;
}

covey_status covey_linear_create(const covey_linear_spec *spec, covey_linear **created) {
    *created = NULL;
    COVEY_TRY(check_spec(spec));
    const covey_linear_features *features = &spec->features;
    size_t slot_count = (size_t)1 << features->bits;
    COVEY_TRY(check_memory((double)slot_count * sizeof(slot), "a table of that many bits"));
    covey_linear *model = calloc(1, sizeof *model);
    if (!model) return out_of_memory();
    model->spec.features = *features;
    model->map = (slot_map){class_bits(features->classes), (uint32_t)(slot_count - 1),
                            !features->no_constant, constant_hash_of(features)};
    model->outputs = features->classes ? features->classes : 1;
    model->slot_count = slot_count;
    model->state.contraction = 1;
    covey_status status = array_reserve(&model->table, slot_count + model->outputs, sizeof(slot));
    if (status == COVEY_OK)
        status = array_alloc(&model->normalizers, model->outputs, sizeof(normalizer));
    if (status == COVEY_OK) status = covey_linear_set_task(model, &spec->task);
    if (status == COVEY_OK)
        *created = model;
    else
        covey_linear_free(model);
    return status;
}

covey_status claim_table(covey_linear *model) {
    size_t count = model->slot_count + model->outputs;
    if (model->duals) COVEY_TRY(array_claim(model->duals, count, sizeof(slot)));
    return array_claim(model->table, count, sizeof(slot));
}

void covey_linear_free(covey_linear *model) {
    if (!model) return;
    array_free(model->table);
    array_free(model->duals);
    buffer_free(&model->remainders);
    class_names_free(&model->class_names);
    model_columns_free(&model->columns);
    array_free(model->normalizers);
    buffer_free(&model->names);
    array_free(model->undo.noted);
    buffer_free(&model->undo.firsts);
    buffer_free(&model->undo.slots);
    buffer_free(&model->undo.normalizers);
    free(model);
}

const covey_linear_spec *covey_linear_get_spec(const covey_linear *model) { return &model->spec; }

covey_status covey_linear_set_task(covey_linear *model, const covey_linear_task *task) {
    covey_linear_spec spec = {model->spec.features, *task};
    COVEY_TRY(check_spec(&spec));
    if (task->update != model->spec.task.update) COVEY_TRY(change_update(model, task->update));
    if (task->min_prediction == 0 && task->max_prediction == 0)
        spec.task.min_prediction = spec.task.max_prediction = NAN;
    model->spec.task = spec.task;
    return COVEY_OK;
}

covey_status replace_table(covey_linear *model, const covey_linear_features *features) {
    const covey_linear_spec spec = {*features, model->spec.task};
    covey_linear *made;
    COVEY_TRY(covey_linear_create(&spec, &made));
    covey_linear old = *model;
    *model = *made;
    model->state = old.state;
    model->state.importance_seen = 0;
    model->class_names = old.class_names;
    old.class_names = (class_names){0};
    model->columns = old.columns;
    old.columns = (model_columns){0};
    *made = old;
    covey_linear_free(made);
    return COVEY_OK;
}

covey_status covey_linear_name_classes(covey_linear *model, const char *const *names) {
    if (!model->spec.features.classes || model->state.saw_zero)
        return covey_set_error(COVEY_ERR_ARGUMENT, "only classes that count from 1 can have names");
    buffer text = {0};
    covey_status status = COVEY_OK;
    for (size_t i = 0; i < model->outputs && status == COVEY_OK; i++)
        status = buffer_append(&text, names[i], strlen(names[i]) + 1);
    if (status == COVEY_OK)
        status = class_names_set(&model->class_names, text.bytes, text.size, model->outputs);
    buffer_free(&text);
    model->state.saw_other |= status == COVEY_OK;
    return status;
}

const char *covey_linear_class_name(const covey_linear *model, size_t index) {
    return index < model->class_names.count ? model->class_names.by_index[index].text : NULL;
}

bool covey_linear_has_columns(const covey_linear *model) { return model->columns.count; }

static int by_slot(const void *wanted, const void *entry) {
    size_t index = *(const size_t *)wanted, found = ((const weight_remainder *)entry)->slot;
    return (index > found) - (index < found);
}

double exact_weight(const covey_linear *model, const model_state *state, size_t index) {
    double weight = effective_weight(state, model->table[index].weight);
    if (!model->remainders.size || weight == 0) return weight;
    const weight_remainder *found =
        bsearch(&index, model->remainders.bytes, model->remainders.size / sizeof *found,
                sizeof *found, by_slot);
    return found ? weight + found->rest : weight;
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

bool normalizers_are_finite(const covey_linear *model) {
    for (size_t i = 0; i < model->outputs; i++)
        if (!isfinite(model->normalizers[i].norms)) return false;
    return true;
}

covey_status check_finite(const covey_linear *model) {
    bool finite = slots_are_finite(model->table, model->slot_count) &&
                  (!model->duals || slots_are_finite(model->duals, model->slot_count));
    return finite && normalizers_are_finite(model) ? COVEY_OK : values_too_large();
}

void copy_model(covey_linear *to, const covey_linear *from) {
    memcpy(to->table, from->table, from->slot_count * sizeof(slot));
    if (from->duals) memcpy(to->duals, from->duals, from->slot_count * sizeof(slot));
    memcpy(to->normalizers, from->normalizers, from->outputs * sizeof(normalizer));
    to->state = from->state;
}

void covey_linear_coefficients(const covey_linear *model, size_t columns, double *weights,
                               double *intercepts) {
    const slot_map map = model->map;
    const model_state state = model->state;
    const column_swap swap = column_swap_of(&model->spec.features);
    /* A stretch of the table at a time, so that it is read from memory once for all classes. */
    enum { STRETCH = 256 };
    for (size_t first = 0; first < columns; first += STRETCH)
        for (size_t index = 0; index < model->outputs; index++) {
            size_t output = output_of(&state, model->outputs, index);
            for (size_t column = first; column < smaller(first + STRETCH, columns); column++)
                weights[index * columns + column] = exact_weight(
                    model, &state, first_slot(&map, column_hash(swap, (uint32_t)column)) + output);
        }
    for (size_t index = 0; index < model->outputs; index++) {
        size_t at = first_slot(&map, map.constant_hash) + output_of(&state, model->outputs, index);
        intercepts[index] = map.constant ? exact_weight(model, &state, at) : 0;
    }
}
