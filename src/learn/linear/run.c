/* The order of a run's passes. Ranks that do not read go through the same steps with no examples.
 */
#include "learn/linear/run.h"

#include "learn/agree.h"
#include "learn/linear/average.h"
#include "learn/linear/lbfgs.h"
#include "learn/linear/names.h"
#include "learn/linear/options.h"
#include "learn/linear/parse.h"
#include "learn/linear/start.h"
#include "learn/linear/undo.h"

#include <covey/covey.h>
#include <float.h>
#include <inttypes.h>
#include <isa-l/crc.h>

static covey_status check_data(const run *self) {
    const covey_linear_data *data = self->data;
    if ((data->path_count != 0) + (data->text != NULL) + (data->matrix != NULL) != 1)
        return covey_set_error(COVEY_ERR_ARGUMENT, "give exactly one of files, text and a matrix");
    if (!covey_linear_format_name((int)data->format))
        return covey_set_error(COVEY_ERR_ARGUMENT, "there is no such format");
    if (!data->matrix) return check_files(data, self->shard);
    if (data->labels && self->model->state.saw_other)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "the model's classes count from 1, and a matrix's from 0");
    return check_matrix(data->matrix);
}

/* Hashed features reach every page of a table. A second one holds the best pass, or L-BFGS's sums.
 */
static covey_status check_tables(const run *self, size_t learners) {
    const covey_linear_options *options = self->options;
    bool holding_out = options->passes > 1 && (options->holdout_period || options->holdout_after);
    bool second =
        options->method == COVEY_LINEAR_ONLINE ? holding_out : options->method != COVEY_LINEAR_TEST;
    return check_memory((double)(learners * (1 + second) * (1 + !!self->model->duals) *
                                 self->model->slot_count * sizeof(slot)),
                        "this run's tables of that many bits");
}

static covey_status check_same_features(const run *self) {
    const covey_linear_spec *spec = &self->model->spec;
    int64_t crc =
        crc32_gzip_refl(spec->task.loss, (const void *)&spec->features, sizeof spec->features);
    int64_t bounds[] = {crc, -crc};
    COVEY_TRY(covey_allreduce(self->group, bounds, bounds, 2, COVEY_I64, COVEY_MAX));
    if (bounds[0] == -bounds[1]) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT, "the ranks' models differ in features or loss");
}

/* The ranks that only parse learn from rank 0 what its model needs of them. */
static covey_status share_rules(run *self) {
    const covey_linear_options *options = self->options;
    covey_linear *model = self->model;
    /* Any method may use a cache later. */
    struct {
        size_t name_bytes;
        draft_rules rules;
    } first = {
        model->class_names.text.size,
        {.keep_names = options->keep_names || options->audit,
         .keep_remainders = is_batch_method(options) || model->remainders.size || self->data->cache,
         .known_indices = options->method == COVEY_LINEAR_TEST && model->spec.features.indexed}};
    COVEY_TRY(covey_broadcast(self->group, &first, sizeof first, COVEY_U8, 0));
    self->rules = first.rules;
    if (!first.name_bytes) {
        class_names_free(&model->class_names);
        return COVEY_OK;
    }
    char *text = NULL;
    covey_status status = agree(self->group, array_alloc(&text, first.name_bytes, 1));
    if (status == COVEY_OK && !covey_rank(self->group))
        memcpy(text, model->class_names.text.bytes, first.name_bytes);
    if (status == COVEY_OK)
        status = covey_broadcast(self->group, text, first.name_bytes, COVEY_U8, 0);
    if (status == COVEY_OK)
        status =
            agree(self->group, self->reads ? COVEY_OK
                                           : class_names_set(&model->class_names, text,
                                                             first.name_bytes, model->outputs));
    array_free(text);
    return status;
}

static covey_status prepare_online(run *self) {
    const covey_linear_options *options = self->options;
    online *pass = &self->online;
    if (self->reads && options->method != COVEY_LINEAR_TEST) {
        COVEY_TRY(claim_table(self->model));
        self->model->clamps_classes = false;
        apply_start(self->model, &options->start);
    }
    COVEY_TRY(online_init(pass, self->model, options));
    if (self->reads && options->undoable)
        COVEY_TRY(
            undo_begin(self->model, self->data->matrix ? count_entries(self->data->matrix) : 0));
    if (self->reads && self->data->matrix && self->data->labels)
        pass->state.saw_zero = self->model->spec.features.classes != 0;
    if ((options->passes > 1 || options->holdout_after) && options->method != COVEY_LINEAR_TEST)
        pass->holdout = (holdout){options->holdout_period, options->holdout_after};
    pass->pass = 1;
    if (self->reads && options->keep_names) COVEY_TRY(alloc_bits(self->model, &pass->named));
    return self->sharded ? alloc_bits(self->model, &pass->touched) : COVEY_OK;
}

/* The examples get half of what the tables leave, and some even where those may need it all. */
static covey_status plan_store(run *self, size_t host_ranks) {
    const covey_linear_options *options = self->options;
    const bool is_online = options->method == COVEY_LINEAR_ONLINE;
    self->store.budget = options->memory_bytes;
    if (options->memory_bytes || options->method == COVEY_LINEAR_TEST ||
        (is_online && options->passes == 1))
        return COVEY_OK;
    size_t share, table = self->model->slot_count * sizeof(slot);
    COVEY_TRY(memory_share(self->group, &share));
    size_t room = share * host_ranks;
    size_t later = is_online
                       ? table * (self->sharded ? host_ranks : 1)
                       : table * host_ranks + lbfgs_most_bytes(self->model, options, host_ranks);
    self->store.budget = (room - smaller(later, room / 4 * 3)) / 2;
    if (self->sharded || !self->reads) self->store.budget /= host_ranks;
    return COVEY_OK;
}

static covey_status prepare(run *self) {
    covey_group *group = self->group;
    size_t host_ranks = ranks_per_host(group);
    COVEY_TRY(covey_pool_memory(group));
    COVEY_TRY(settle_columns(self));
    self->result->method = self->options->method;
    self->result->l2 = self->options->l2;
    if (self->sharded || is_batch_method(self->options)) memory_expect_exchanges(group);
    covey_status status = covey_linear_check(&self->model->spec, self->options);
    if (status == COVEY_OK && self->reads) status = check_data(self);
    if (status == COVEY_OK) status = check_tables(self, self->sharded ? host_ranks : 1);
    if (status == COVEY_OK && self->reads && self->options->fit_indices && !is_new(self->model))
        status =
            covey_set_error(COVEY_ERR_ARGUMENT, "only a new model can be fitted to the indices");
    COVEY_TRY(agree(group, status));
    COVEY_TRY(check_same_features(self));
    if (self->sharded) COVEY_TRY(broadcast_model(group, self->model));
    COVEY_TRY(share_rules(self));
    if (self->options->class_weight_count) COVEY_TRY(agree(group, settle_class_weights(self)));
    COVEY_TRY(agree(group, prepare_online(self)));
    return plan_store(self, host_ranks);
}

static void show_output(online *pass) {
    const covey_linear_options *options = pass->options;
    pass->printing = options->predictions || options->raw_predictions || options->audit;
}

static covey_status sum_tallies(const run *self, tally *total) {
    return covey_allreduce(self->group, &self->online.tally, total, sizeof *total / sizeof(double),
                           COVEY_F64, COVEY_SUM);
}

/* The labels 0 and -1 mean the same to a model, so only the numbering of classes is kept. */
static void store_state(run *self) {
    model_state *state = &self->model->state;
    if (!self->reads) return;
    *state = self->online.state;
    if (!self->model->spec.features.classes) state->saw_zero = state->saw_other = 0;
}

static covey_status average(run *self) {
    online *pass = &self->online;
    if (pass->touched) {
        bool penalised = pass->l1 != 0 || pass->l2 != 0 || self->model->state.contraction != 1 ||
                         self->model->state.gravity != 0;
        COVEY_TRY(
            list_changed_slots(self->group, self->model, pass->touched, penalised, &self->changed));
        array_free(pass->touched);
        pass->touched = NULL;
        self->result->slots_exchanged = self->changed.count;
    }
    return average_models(self->group, self->model, &pass->state, &self->changed,
                          pass->tally.labelled_weight > 0);
}

static covey_status end_pass(run *self) {
    online *pass = &self->online;
    if (self->options->fold_penalties && self->reads) fold_penalties(self->model, &pass->state);
    if (self->sharded) {
        COVEY_TRY(covey_phase_begin(self->group, "average"));
        covey_status status =
            unite_labels(self->group, self->model->spec.features.classes, &pass->state);
        if (status == COVEY_OK && !self->surveying) status = average(self);
        covey_phase_end(self->group);
        COVEY_TRY(status);
    }
    store_state(self);
    pass->rate *= self->options->decay;
    return COVEY_OK;
}

static void fill_result(covey_linear_result *result, const tally *total, bool probabilities) {
    result->examples = (uint64_t)total->examples;
    result->features = (uint64_t)total->features;
    result->weight = total->weight;
    result->labelled_weight = total->labelled_weight;
    result->label_sum = total->label_sum;
    double per_weight = total->labelled_weight > 0 ? 1 / total->labelled_weight : NAN;
    if (!result->holdout) result->average_loss = total->loss * per_weight;
    result->log_loss = probabilities ? total->log_loss * per_weight : NAN;
}

static covey_status keep_as_best(run *self) {
    if (!self->best) COVEY_TRY(covey_linear_create(&self->model->spec, &self->best));
    COVEY_TRY(claim_table(self->best));
    copy_model(self->best, self->model);
    return COVEY_OK;
}

/* Returns the passes' status, with the best pass's model in place. */
static covey_status learn_online(run *self) {
    const covey_linear_options *options = self->options;
    covey_linear_result *result = self->result;
    online *pass = &self->online;
    pass->learning = true;
    pass->l1 = options->l1;
    pass->l2 = options->l2;
    for (bool last = false; !last; pass->pass++) {
        pass->tally.holdout_loss = pass->tally.holdout_weight = 0;
        COVEY_TRY(pass->pass == 1 ? first_pass(self) : stored_pass(self));
        COVEY_TRY(end_pass(self));
        array_free(pass->named);
        pass->named = NULL;
        tally total;
        COVEY_TRY(sum_tallies(self, &total));
        result->passes = pass->pass;
        result->holdout = total.holdout_weight > 0;
        last = pass->pass == options->passes;
        double loss = result->holdout ? total.holdout_loss / total.holdout_weight : NAN;
        if (loss >= result->average_loss) {
            last |= pass->pass - result->best_pass == options->early_terminate;
        } else {
            result->best_pass = pass->pass;
            result->average_loss = loss;
            if (result->holdout && !last)
                COVEY_TRY(agree(self->group, self->reads ? keep_as_best(self) : COVEY_OK));
        }
        fill_result(result, &total, options->probabilities);
    }
    if (self->best && result->best_pass != result->passes) copy_model(self->model, self->best);
    return COVEY_OK;
}

/* Scores the examples with the model as it stands. */
static covey_status test(run *self, covey_status (*go_over)(run *)) {
    covey_linear_result *result = self->result;
    self->online.learning = self->surveying = false;
    self->online.tally = (tally){0};
    show_output(&self->online);
    COVEY_TRY(go_over(self));
    tally total;
    COVEY_TRY(sum_tallies(self, &total));
    result->holdout = total.holdout_weight > 0;
    if (result->holdout) result->average_loss = total.holdout_loss / total.holdout_weight;
    fill_result(result, &total, self->options->probabilities);
    return COVEY_OK;
}

static covey_status grow_table(run *self, const covey_linear_features *features) {
    online *pass = &self->online;
    store_state(self);
    const model_state labels = pass->state;
    online_free(pass);
    *pass = (online){0};
    COVEY_TRY(replace_table(self->model, features));
    COVEY_TRY(check_tables(self, self->sharded ? ranks_per_host(self->group) : 1));
    COVEY_TRY(prepare_online(self));
    pass->state.saw_zero = labels.saw_zero;
    pass->state.saw_other = labels.saw_other;
    pass->learning = !self->surveying;
    pass->read_only = self->cache.mapping;
    return COVEY_OK;
}

/* After the first pass. Batches hold whole hashes, so they serve a larger table as they are. */
static covey_status fit_indices(run *self) {
    uint64_t largest = self->result->largest_index;
    COVEY_TRY(covey_allreduce(self->group, &largest, &largest, 1, COVEY_U64, COVEY_MAX));
    covey_linear_features *features = &self->model->spec.features;
    features->indexed = largest != 0;
    uint32_t last = last_place_of(features);
    if (features->no_constant ? largest <= last : largest < (CONSTANT_HASH & last)) return COVEY_OK;
    covey_linear_features larger = *features;
    larger.last_constant = !features->no_constant;
    while (larger.bits <= COVEY_LINEAR_MAX_BITS &&
           largest + larger.last_constant > last_place_of(&larger))
        larger.bits++;
    covey_status status = agree(self->group, larger.bits <= COVEY_LINEAR_MAX_BITS
                                                 ? grow_table(self, &larger)
                                                 : BAD_DATA("no table is that large"));
    if (status == COVEY_OK) return self->surveying ? COVEY_OK : stored_pass(self);
    return covey_set_error(status,
                           "the indices reach %" PRIu64
                           ", too far for a weight each: %s. Number the "
                           "features without gaps, or let them share weights with %s",
                           largest, covey_error(), SETTING_OF(covey_linear_features, bits, "22"));
}

static covey_status learn_in_batch(run *self) {
    online *pass = &self->online;
    self->surveying = self->options->method == COVEY_LINEAR_LBFGS;
    pass->learning = !self->surveying;
    pass->printing = pass->reporting = false;
    self->result->passes = pass->learning;
    if (self->reads) fold_penalties(self->model, &pass->state);
    store_state(self);
    COVEY_TRY(first_pass(self));
    if (self->options->fit_indices) COVEY_TRY(fit_indices(self));
    COVEY_TRY(end_pass(self));
    COVEY_TRY(minimise(self));
    /* The optimum is that of the scores as they are, so the labels' range does not bound them. */
    pass->state.least_label = -FLT_MAX;
    pass->state.most_label = FLT_MAX;
    store_state(self);
    return test(self, closing_pass);
}

/* Gives all ranks the text of the lowest rank that has one. */
static covey_status share_text(covey_group *group, char *text, size_t size) {
    int32_t first = *text ? covey_rank(group) : INT32_MAX;
    COVEY_TRY(covey_allreduce(group, &first, &first, 1, COVEY_I32, COVEY_MIN));
    return first == INT32_MAX ? COVEY_OK : covey_broadcast(group, text, size, COVEY_U8, first);
}

static covey_status share_result(run *self, double seconds) {
    covey_group *group = self->group;
    covey_linear_result *result = self->result;
    double most[] = {self->reads * result->read_seconds,
                     self->reads * (seconds - result->read_seconds), result->cache_used};
    COVEY_TRY(covey_allreduce(group, most, most, 3, COVEY_F64, COVEY_MAX));
    result->read_seconds = most[0];
    result->fit_seconds = most[1];
    result->cache_used = most[2] != 0;
    COVEY_TRY(covey_allreduce(group, &result->largest_index, &result->largest_index, 1, COVEY_U64,
                              COVEY_MAX));
    if (*self->cache.warning) memcpy(result->warning, self->cache.warning, sizeof result->warning);
    COVEY_TRY(share_text(group, result->warning, sizeof result->warning));
    COVEY_TRY(share_text(group, result->first_skipped, sizeof result->first_skipped));
    return covey_allreduce(group, &result->skipped_lines, &result->skipped_lines, 1, COVEY_U64,
                           COVEY_SUM);
}

static covey_status carry_out(run *self) {
    const covey_linear_options *options = self->options;
    double began = covey_seconds();
    if (self->reads && options->method != COVEY_LINEAR_TEST) undo_forget(self->model);
    COVEY_TRY(prepare(self));
    show_output(&self->online);
    self->online.reporting = options->progress && !covey_rank(self->group);
    if (options->method == COVEY_LINEAR_TEST) {
        self->result->passes = 1;
        COVEY_TRY(test(self, first_pass));
    } else {
        self->storing = options->passes > 1;
        COVEY_TRY(options->method == COVEY_LINEAR_ONLINE ? learn_online(self)
                                                         : learn_in_batch(self));
        covey_status (*check)(const covey_linear *) =
            options->undoable ? undo_check_finite : check_finite;
        COVEY_TRY(agree(self->group, self->reads ? check(self->model) : COVEY_OK));
    }
    if (self->sharded && options->keep_names) COVEY_TRY(names_collect(self->group, self->model));
    return share_result(self, covey_seconds() - began);
}

covey_status covey_linear_run(covey_group *group, covey_linear *model,
                              const covey_linear_data *data, const covey_linear_options *options,
                              covey_linear_result *result) {
    static const covey_linear_data no_data;
    *result = (covey_linear_result){.average_loss = NAN, .log_loss = NAN, .objective = NAN};
    run *self = calloc(1, sizeof *self);
    if (!self) return covey_abort(group, "out of memory");
    bool sharded = covey_linear_is_sharded(group, options);
    *self = (run){.group = group,
                  .model = model,
                  .data = data ? data : &no_data,
                  .options = &self->settled,
                  .settled = *options,
                  .result = result,
                  .sharded = sharded,
                  .reads = sharded || !covey_rank(group),
                  .shard = {0, 1},
                  .lent = PTHREAD_RWLOCK_INITIALIZER};
    if (sharded) self->shard = (shard){(size_t)covey_rank(group), (size_t)covey_size(group)};
    covey_status status = carry_out(self);
    source_release(&self->source);
    online_free(&self->online);
    buffer_free(&self->class_weights);
    array_free(self->changed.slots);
    covey_linear_free(self->best);
    /* In a failed group, other threads may still be reading rank 0's store. */
    if (status != COVEY_OK && covey_is_threads(group) && !covey_rank(group) &&
        (status == COVEY_ERR_DEADLINE || status == COVEY_ERR_RANK_LOST))
        return status; /* NOLINT(clang-analyzer-unix.Malloc) */
    store_free(&self->store);
    cache_free(&self->cache);
    free(self);
    return status;
}
