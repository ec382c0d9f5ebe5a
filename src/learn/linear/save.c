/* The contents of a model's file, which docs/linear.md lays out. */
#include "data/model_file.h"
#include "data/stream.h"
#include "learn/linear/model.h"

static const model_kind kind = {"linear", 2};

enum { ADAPTIVE = 1, NORMALIZED = 2, INVARIANT = 4, BINARY = 8, RESUMABLE = 16 };
enum { SOFTMAX = 32, CLAMPS_CLASSES = 64, ALL_FLAGS = 127 };
enum { SLOTS_PER_PIECE = 16384 };

#define FIXED_FEATURE_BYTES offsetof(covey_linear_features, interactions)

typedef struct head {
    uint32_t loss, link, flags, update;
    double quantile_tau;
    model_state state;
    uint64_t entry_count;
} head;

/* From version 2 on. */
typedef struct extension {
    double min_prediction, max_prediction;
    uint64_t dual_count, remainder_count, name_bytes, column_bytes;
} extension;

#define LATER_FEATURE_BYTES                                                                        \
    (sizeof(covey_linear_features) - offsetof(covey_linear_features, ignored_linear))

/* Without RESUMABLE, only the first two fields are saved. */
typedef struct entry {
    uint32_t slot;
    float weight, squares, scale;
} entry;

_Static_assert(sizeof(head) == 72 && FIXED_FEATURE_BYTES == 792 && LATER_FEATURE_BYTES == 268,
               "the file's layout has moved");

static size_t entry_bytes(const head *h) {
    return h->flags & RESUMABLE ? sizeof(entry) : offsetof(entry, squares);
}

static head describe(const covey_linear *model, bool predict_only) {
    const covey_linear_task *task = &model->spec.task;
    head h = {.loss = task->loss,
              .link = task->link,
              .flags = task->adaptive * ADAPTIVE | task->normalized * NORMALIZED |
                       task->invariant * INVARIANT | task->binary * BINARY |
                       !predict_only * RESUMABLE | task->softmax * SOFTMAX |
                       model->clamps_classes * CLAMPS_CLASSES,
              .update = task->update,
              .quantile_tau = task->quantile_tau,
              .state = model->state};
    if (predict_only) {
        h.state.contraction = 1;
        h.state.gravity = h.state.importance_seen = 0;
    }
    return h;
}

static inline entry entry_at(const covey_linear *model, const slot *table, size_t index,
                             bool resumable) {
    slot s = table[index];
    if (resumable) return (entry){(uint32_t)index, s.weight, s.squares, s.scale};
    return (entry){(uint32_t)index, effective_weight(&model->state, s.weight), 0, 0};
}

static inline size_t is_kept(entry e) {
    return (e.weight != 0) | (e.squares != 0) | (e.scale != 0);
}

static size_t count_kept(const covey_linear *model, const slot *table, bool resumable) {
    size_t count = 0;
    for (size_t i = 0; i < model->slot_count; i++)
        count += is_kept(entry_at(model, table, i, resumable));
    return count;
}

static void put_entries(model_writer *writer, const covey_linear *model, const slot *table,
                        const head *h, char *piece) {
    const size_t bytes = entry_bytes(h);
    const bool resumable = h->flags & RESUMABLE;
    for (size_t first = 0; first < model->slot_count; first += SLOTS_PER_PIECE) {
        size_t filled = 0, end = smaller(first + SLOTS_PER_PIECE, model->slot_count);
        for (size_t i = first; i < end; i++) {
            entry e = entry_at(model, table, i, resumable);
            memcpy(piece + filled, &e, sizeof e);
            filled += is_kept(e) * bytes;
        }
        model_put(writer, piece, filled);
    }
}

/* Writes to `out` if it is not NULL, and else to memory. */
static covey_status save(const covey_linear *model, bool predict_only, FILE *out, void **bytes,
                         size_t *size) {
    COVEY_TRY(check_finite(model));
    head h = describe(model, predict_only);
    h.entry_count = count_kept(model, model->table, !predict_only);
    const extension more = {model->spec.task.min_prediction,
                            model->spec.task.max_prediction,
                            model->duals && !predict_only ? count_kept(model, model->duals, true)
                                                          : 0,
                            model->remainders.size / sizeof(weight_remainder),
                            model->class_names.text.size,
                            model->columns.text.size};
    const covey_linear_features *features = &model->spec.features;
    size_t feature_bytes =
        FIXED_FEATURE_BYTES + features->interaction_count * sizeof *features->interactions;
    size_t normalizer_bytes = predict_only ? 0 : model->outputs * sizeof(normalizer);
    size_t length = sizeof h + feature_bytes + LATER_FEATURE_BYTES + sizeof more +
                    normalizer_bytes + (h.entry_count + more.dual_count) * entry_bytes(&h) +
                    model->remainders.size + more.name_bytes + more.column_bytes;
    void *piece = malloc(SLOTS_PER_PIECE * sizeof(entry));
    if (!piece) return out_of_memory();
    model_writer writer;
    covey_status status = COVEY_OK;
    if (out)
        writer = model_begin(out, &kind, length);
    else
        status = model_begin_in_memory(&kind, length, bytes, size, &writer);
    if (status == COVEY_OK) {
        model_put(&writer, &h, sizeof h);
        model_put(&writer, features, feature_bytes);
        model_put(&writer, (const char *)features + offsetof(covey_linear_features, ignored_linear),
                  LATER_FEATURE_BYTES);
        model_put(&writer, &more, sizeof more);
        model_put(&writer, model->normalizers, normalizer_bytes);
        put_entries(&writer, model, model->table, &h, piece);
        if (more.dual_count) put_entries(&writer, model, model->duals, &h, piece);
        if (more.remainder_count)
            model_put(&writer, model->remainders.bytes, model->remainders.size);
        if (more.column_bytes) model_put(&writer, model->columns.text.bytes, more.column_bytes);
        if (more.name_bytes) model_put(&writer, model->class_names.text.bytes, more.name_bytes);
        model_end(&writer);
    }
    free(piece);
    return status;
}

covey_status covey_linear_write(const covey_linear *model, bool predict_only, FILE *out) {
    if (!out) return covey_set_error(COVEY_ERR_ARGUMENT, "the stream is NULL");
    return save(model, predict_only, out, NULL, NULL);
}

covey_status covey_linear_encode(const covey_linear *model, bool predict_only, void **bytes,
                                 size_t *size) {
    return save(model, predict_only, NULL, bytes, size);
}

static bool is_amount(double value) { return value >= 0 && isfinite(value); }

static bool is_sound(const model_state *state, uint32_t classes) {
    return is_amount(-state->least_label) && is_amount(state->most_label) &&
           state->contraction > 0 && state->contraction <= 1 && is_amount(state->gravity) &&
           is_amount(state->importance_seen + 1) && state->saw_zero <= 1 && state->saw_other <= 1 &&
           state->saw_zero + state->saw_other <= (classes != 0);
}

static covey_status read_spec(model_reader *in, head *h, extension *more, covey_linear_spec *spec) {
    covey_linear_features *features = &spec->features;
    covey_linear_default_spec(spec);
    COVEY_TRY(model_take(in, h, 1, sizeof *h));
    COVEY_TRY(model_take(in, features, 1, FIXED_FEATURE_BYTES));
    if (features->interaction_count > COVEY_LINEAR_MAX_INTERACTIONS) return model_damaged();
    COVEY_TRY(model_take(in, features->interactions, features->interaction_count,
                         sizeof *features->interactions));
    if (in->version == 1) {
        *more = (extension){.min_prediction = NAN, .max_prediction = NAN};
        features->dash_is_category = true;
        h->flags |= features->classes ? CLAMPS_CLASSES : 0;
    } else {
        COVEY_TRY(model_take(in, (char *)features + offsetof(covey_linear_features, ignored_linear),
                             1, LATER_FEATURE_BYTES));
        COVEY_TRY(model_take(in, more, 1, sizeof *more));
    }
    spec->task = (covey_linear_task){.loss = (covey_linear_loss)h->loss,
                                     .link = (covey_linear_link)h->link,
                                     .quantile_tau = h->quantile_tau,
                                     .adaptive = h->flags & ADAPTIVE,
                                     .normalized = h->flags & NORMALIZED,
                                     .invariant = h->flags & INVARIANT,
                                     .binary = h->flags & BINARY,
                                     .softmax = h->flags & SOFTMAX,
                                     .update = (covey_linear_update)h->update,
                                     .min_prediction = more->min_prediction,
                                     .max_prediction = more->max_prediction};
    bool sound = h->flags <= ALL_FLAGS && is_sound(&h->state, features->classes);
    return sound && check_spec(spec) == COVEY_OK ? COVEY_OK : model_damaged();
}

/* The table grows, a huge page at a time, as the file goes. */
static covey_status claim_through(slot *table, size_t index, model_reader *in, uint64_t *claimed) {
    enum { STEP = (2 << 20) / sizeof(slot) };
    model_drop_taken(in);
    *claimed = (index / STEP + 1) * STEP;
    return array_claim(table, *claimed, sizeof(slot));
}

/* A dual's sums may have any sign. */
static covey_status read_entries(model_reader *in, const head *h, uint64_t count,
                                 const covey_linear *model, slot *table) {
    if (count && !table) return model_damaged();
    for (uint64_t i = 0, least = 0, claimed = 0; i < count; i++) {
        entry e = {0};
        COVEY_TRY(model_take(in, &e, 1, entry_bytes(h)));
        if (e.slot < least || e.slot >= model->slot_count || !isfinite(e.weight) ||
            !is_amount(table == model->duals ? fabsf(e.squares) : e.squares) || !is_amount(e.scale))
            return model_damaged();
        if (e.slot >= claimed) COVEY_TRY(claim_through(table, e.slot, in, &claimed));
        table[e.slot] = (slot){e.weight, e.squares, e.scale, 0};
        least = (uint64_t)e.slot + 1;
    }
    return COVEY_OK;
}

static covey_status read_remainders(model_reader *in, uint64_t count, covey_linear *model) {
    for (uint64_t i = 0, least = 0; i < count; i++) {
        weight_remainder found;
        COVEY_TRY(model_take(in, &found, 1, sizeof found));
        if (found.slot < least || found.slot >= model->slot_count || !isfinite(found.rest))
            return model_damaged();
        COVEY_TRY(buffer_append(&model->remainders, &found, sizeof found));
        least = (uint64_t)found.slot + 1;
    }
    return COVEY_OK;
}

static covey_status read_columns(model_reader *in, uint64_t bytes, covey_linear *model) {
    if (!bytes) return COVEY_OK;
    if (bytes > in->left) return model_damaged();
    covey_status status = model_columns_set(&model->columns, (const char *)in->next, bytes);
    in->next += bytes;
    in->left -= bytes;
    return status == COVEY_ERR_ARGUMENT ? model_damaged() : status;
}

static covey_status read_class_names(model_reader *in, uint64_t bytes, covey_linear *model) {
    if (!bytes) return COVEY_OK;
    if (bytes != in->left || !model->state.saw_other) return model_damaged();
    covey_status status =
        class_names_set(&model->class_names, (const char *)in->next, bytes, model->outputs);
    in->left = 0;
    return status == COVEY_ERR_ARGUMENT ? model_damaged() : status;
}

static covey_status read_contents(model_reader *in, covey_linear **loaded) {
    head h;
    extension more;
    covey_linear_spec spec;
    COVEY_TRY(read_spec(in, &h, &more, &spec));
    COVEY_TRY(model_take(in, NULL, h.entry_count, entry_bytes(&h)));
    COVEY_TRY(check_memory(ldexp(sizeof(slot), (int)spec.features.bits) + (double)in->left,
                           "loading the model"));
    COVEY_TRY(covey_linear_create(&spec, loaded));
    covey_linear *model = *loaded;
    model->state = h.state;
    model->clamps_classes = h.flags & CLAMPS_CLASSES;
    if (h.flags & RESUMABLE)
        COVEY_TRY(model_take(in, model->normalizers, model->outputs, sizeof(normalizer)));
    for (size_t i = 0; i < model->outputs; i++)
        if (!is_amount(model->normalizers[i].norms) || !is_amount(model->normalizers[i].importance))
            return model_damaged();
    COVEY_TRY(read_entries(in, &h, h.entry_count, model, model->table));
    COVEY_TRY(read_entries(in, &h, more.dual_count, model, model->duals));
    COVEY_TRY(read_remainders(in, more.remainder_count, model));
    COVEY_TRY(read_columns(in, more.column_bytes, model));
    return read_class_names(in, more.name_bytes, model);
}

static covey_status load(model_reader *in, covey_status opened, covey_linear **model) {
    *model = NULL;
    COVEY_TRY(opened);
    covey_status status = model_close(in, read_contents(in, model));
    if (status == COVEY_OK) return status;
    covey_linear_free(*model);
    *model = NULL;
    return status;
}

covey_status covey_linear_read(const char *path, covey_linear **model) {
    model_reader in;
    return in_file(path, load(&in, model_open_file(path, &kind, &in), model));
}

covey_status covey_linear_decode(const void *bytes, size_t size, covey_linear **model) {
    model_reader in;
    return load(&in, model_open_memory(bytes, size, &kind, &in), model);
}
