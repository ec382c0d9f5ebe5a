#include "learn/linear/online.h"

#include "learn/linear/loss.h"
#include "learn/linear/names.h"
#include "learn/linear/print.h"
#include "learn/linear/slot_set.h"
#include "learn/linear/undo.h"

#include <float.h>

enum { GATHERED_ARRAYS = 7 };

/* A feature, and the last one before it in the same slot. */
struct repeat {
    uint32_t feature, earlier;
};

/* Past these the lazy penalties would lose precision. */
#define LEAST_CONTRACTION 1e-9
#define MOST_GRAVITY 1e3

covey_status online_init(online *self, covey_linear *model, const covey_linear_options *options) {
    const covey_linear_task *task = &model->spec.task;
    double usual_rate = task->adaptive && task->normalized ? 0.5 : 10;
    float power = (float)options->power_t;
    *self = (online){
        .model = model,
        .options = options,
        .state = model->state,
        .rate = options->learning_rate != 0 ? options->learning_rate : usual_rate,
        .rule = {task->adaptive, task->normalized, power, task->adaptive ? power - 1 : -1}};
    if (!task->adaptive && !task->normalized && options->start.examples != 0)
        self->rate *= pow(options->start.examples, options->power_t);
    self->next_report = fmax(options->progress_step, 1);
    self->predicts_first = task->update == COVEY_LINEAR_FTRL || task->update == COVEY_LINEAR_COIN ||
                           options->class_weight_count;
    self->dual_rule = dual_rule_for(task->update, options);
    walker_init(&self->walker, model, false);
    model_state *state = &self->state;
    bool unbounded = state->most_label == FLT_MAX && options->method == COVEY_LINEAR_TEST;
    if ((task->loss == COVEY_LINEAR_LOGISTIC || task->loss == COVEY_LINEAR_POISSON) && !unbounded) {
        state->least_label = -LOGISTIC_RANGE;
        state->most_label = LOGISTIC_RANGE;
    }
    /* So the labels' end of the range never passes the task's other end. */
    widen_range(state, self->least_score = (float)task->min_prediction);
    widen_range(state, self->most_score = (float)task->max_prediction);
    return array_alloc(&self->scores, 2 * model->outputs, sizeof(float));
}

void online_free(online *self) {
    walker_free(&self->walker);
    buffer_free(&self->work);
    array_free(self->scores);
    array_free(self->touched);
    array_free(self->named);
}

static covey_status make_room(online *self, size_t count) {
    size_t stride = round_to_lanes(count + count / 2 + 1);
    buffer_free(&self->work);
    self->gathered_capacity = 0;
    COVEY_TRY(buffer_reserve(&self->work,
                             stride * (GATHERED_ARRAYS * sizeof(float) + sizeof(struct repeat))));
    self->gathered_capacity = stride;
    gathered *to = &self->gathered;
    float **arrays[GATHERED_ARRAYS] = {&to->weights,    &to->squares,     &to->scales, &to->rates,
                                       &to->value_sums, &to->square_sums, &to->largest};
    for (size_t i = 0; i < GATHERED_ARRAYS; i++)
        *arrays[i] = (float *)self->work.bytes + i * stride;
    self->repeats = (struct repeat *)(to->weights + GATHERED_ARRAYS * stride);
    return COVEY_OK;
}

/* Updating features one by one, as vw does, lets a repeated slot see its own earlier update.
 * Running sums along each slot's features give a vector loop the same result. The marks that this
 * leaves in the table are cleared by the scatter that follows. */
static inline __attribute__((always_inline)) void find_repeats(online *self, slot *table,
                                                               const example *current) {
    gathered *state = &self->gathered;
    struct repeat *repeats = self->repeats;
    const feature_list list = current->features;
    state->repeats = false;
    if (current->record->order != ANY_HASHES) return;
    /* In one loop, each store's address would wait for a read from the table. */
    for (uint32_t i = 0; i < list.count; i++) {
        slot *s = &table[list.slots[i]];
        repeats[i].earlier = s->mark;
        s->mark = i + 1;
    }
    struct repeat *next = repeats;
    for (uint32_t i = 0; i < list.count; i++) {
        uint32_t mark = repeats[i].earlier;
        *next = (struct repeat){i, mark - 1};
        next += mark != 0;
    }
    state->repeats = next > repeats;
    if (!self->read_only) current->record->order = state->repeats ? ANY_HASHES : UNREPEATED;
    if (!state->repeats) return;

    float *restrict sums = state->value_sums, *restrict squares = state->square_sums;
    float *restrict largest = state->largest;
    for (size_t i = 0; i < round_to_lanes(list.count); i++) {
        sums[i] = list.values[i];
        squares[i] = list.values[i] * list.values[i];
        largest[i] = fabsf(list.values[i]);
    }
    for (const struct repeat *r = repeats; r < next; r++) {
        float most = largest[r->earlier];
        sums[r->feature] += sums[r->earlier];
        squares[r->feature] += squares[r->earlier];
        largest[r->feature] = most > largest[r->feature] ? most : largest[r->feature];
    }
}

static void penalise(online *self, float slope, float update) {
    if (fabsf(update) <= 1e-8F || fabsf(slope) <= 1e-8F) return;
    double step = -(double)update / slope;
    double contraction = self->state.contraction * (1 - self->l2 * step);
    self->state.contraction = contraction > LEAST_CONTRACTION ? contraction : LEAST_CONTRACTION;
    self->state.gravity += self->l1 * step;
}

/* The example's slots in `table` have just been gathered. */
static inline __attribute__((always_inline)) covey_status
update_output(online *self, const example *current, size_t output, loss_point point, float target,
              float importance) {
    const covey_linear_task *task = &self->model->spec.task;
    const linear_kernels *kernels = self->walker.kernels;
    float multiplier = 1;
    float change = kernels->adapt(&current->features, &self->rule,
                                  importance * point.slope * point.slope, &self->gathered);
    walk_prefetch(&self->walker);
    if (task->normalized) {
        normalizer *sums = &self->model->normalizers[output];
        sums->norms += (double)importance * self->gathered.norm;
        sums->importance += importance;
        if (sums->norms > 0) multiplier = (float)sums->importance / (float)sums->norms;
        float power = -self->rule.scale_power;
        if (power != 1) multiplier = power == 0.5F ? sqrtf(multiplier) : powf(multiplier, power);
    }
    float rate = (float)self->rate * importance;
    if (!task->adaptive)
        rate *= powf((float)self->state.importance_seen + (float)!task->normalized + importance,
                     -self->rule.power_t);
    float update = task->invariant
                       ? invariant_update(task, point, target, rate, change * multiplier)
                       : -point.slope * rate;
    if (self->l1 != 0 || self->l2 != 0) penalise(self, point.slope, update);
    if (self->state.contraction != 1) update /= (float)self->state.contraction;
    walk_prefetch(&self->walker);
    bool finite = fabsf(update * multiplier) <= FLT_MAX;
    kernels->scatter(self->model->table + output, &current->features, &self->gathered,
                     finite ? update * multiplier : 0);
    return finite ? COVEY_OK : values_too_large();
}

static void report(online *self, const example *current, float prediction) {
    const tally *now = &self->tally, *before = &self->last_report;
    covey_linear_progress progress = {.pass = self->pass,
                                      .loss = now->loss / now->labelled_weight,
                                      .recent_loss =
                                          (now->loss - before->loss) /
                                          (now->labelled_weight - before->labelled_weight),
                                      .examples = (uint64_t)now->examples,
                                      .weight = now->weight,
                                      .label = current->record->label,
                                      .prediction = prediction,
                                      .features = current->features.count,
                                      .holdout_loss = NAN};
    self->options->progress(&progress, self->options->context);
    self->last_report = *now;
    const covey_linear_options *options = self->options;
    self->next_report = options->progress_step != 0 ? now->weight + options->progress_step
                                                    : now->weight * options->progress_factor;
}

static bool is_time_to_report(const online *self) {
    if (self->options->progress_step == 0 && self->options->progress_factor == 0)
        return self->tally.examples >= 2 * self->last_report.examples;
    return (float)self->tally.weight >= (float)self->next_report;
}

/* Counts and prints an example that has its scores. `loss` is that of its last output. */
static inline __attribute__((always_inline)) void
conclude(online *self, const example *current, bool held_out, float importance, float loss) {
    const covey_linear_spec *spec = &self->model->spec;
    const record *r = current->record;
    const float *raw = self->scores + self->model->outputs;
    bool labelled = !isnan(r->label), classes = spec->features.classes;
    /* vw picks a class among the clamped scores, and its progressive loss rests on that. */
    bool as_vw = (self->learning && labelled && !spec->task.softmax) || self->model->clamps_classes;
    outcome result = {spec,         &self->state, &self->model->class_names,
                      self->scores, raw,          as_vw ? self->scores : raw};
    float label = classes ? r->label : target_of(spec, r->label, 0);
    if (classes || spec->task.binary) loss = (float)(prediction_of(&result) != label);
    if (self->printing) print_example(self->options, &result, r);
    tally *sums = &self->tally;
    if (held_out) {
        sums->holdout_weight += labelled ? r->importance : 0;
        sums->holdout_loss += labelled ? (double)r->importance * loss : 0;
        return;
    }
    sums->examples++;
    sums->features += (double)current->features.count;
    sums->weight += importance;
    if (labelled) {
        sums->labelled_weight += importance;
        sums->loss += (double)importance * loss;
        if (!classes) sums->label_sum += (double)importance * label;
        if (self->options->probabilities)
            sums->log_loss += importance * log_loss_of(&result, label);
    }
    if (self->reporting && is_time_to_report(self)) report(self, current, prediction_of(&result));
}

static inline float within_range(const online *self, float score) {
    return clamped(score, isnan(self->least_score) ? self->state.least_label : self->least_score,
                   isnan(self->most_score) ? self->state.most_label : self->most_score);
}

/* Fills the raw scores before any output learns. */
static void score_all(online *self, const example *current) {
    const covey_linear *model = self->model;
    const model_state *state = &self->state;
    for (size_t output = 0; output < model->outputs; output++)
        self->scores[model->outputs + output] =
            current->record->base +
            (model->remainders.size
                 ? (float)exact_score(model, state, current, output)
                 : (float)state->contraction *
                       self->walker.kernels->gather(model->table + output, &current->features,
                                                    (float)state->gravity, &self->gathered));
}

/* Under a softmax, each class learns as a logistic model of its score less the logarithm of the sum
 * of the others' exp(score). The best class's rivals are summed apart, or they would round away. */
typedef struct rivals {
    size_t best;
    float most, second, sum; /* the sum of exp(score - second) over all but the best */
} rivals;

static rivals rivals_among(const float *scores, size_t count) {
    rivals found = {.second = -FLT_MAX};
    for (size_t i = 1; i < count; i++) found.best = scores[i] > scores[found.best] ? i : found.best;
    found.most = scores[found.best];
    for (size_t i = 0; i < count; i++)
        if (i != found.best) found.second = fmaxf(found.second, scores[i]);
    for (size_t i = 0; i < count; i++)
        if (i != found.best) found.sum += expf(scores[i] - found.second);
    return found;
}

static float lead_over(const rivals *all, size_t output, float score) {
    if (output == all->best) return score - all->second - logf(all->sum);
    float others = all->sum * expf(all->second - all->most) - expf(score - all->most);
    return score - all->most - log1pf(others);
}

/* FTRL and its kin. The loss is that of the score that they learn from. */
static covey_status update_duals(online *self, const example *current, size_t output, float target,
                                 float importance, loss_point *point) {
    covey_linear *model = self->model;
    float base = current->record->base;
    float raw = base + dual_score(&self->dual_rule, model, output, &current->features, importance,
                                  self->scores[model->outputs + output] - base);
    if (!(fabsf(raw) <= FLT_MAX)) return values_too_large();
    float score = within_range(self, raw);
    if (model->outputs == 1 && !self->predicts_first)
        self->scores[0] = score, self->scores[1] = raw;
    *point = loss_at(&model->spec.task, score, target);
    self->dual_rule.l1 = (float)self->l1;
    self->dual_rule.l2 = (float)self->l2;
    dual_update(&self->dual_rule, model, output, &current->features, point->slope * importance);
    return COVEY_OK;
}

static inline covey_status after_learning(online *self, const feature_list *features,
                                          float importance) {
    model_state *state = &self->state;
    state->importance_seen += importance;
    if (self->model->outputs > 1) { /* vw scores all classes before it sees their targets */
        widen_range(state, -1);
        widen_range(state, 1);
    }
    if (state->contraction <= LEAST_CONTRACTION || state->gravity > MOST_GRAVITY) {
        if (undo_takes_notes(self->model)) COVEY_TRY(undo_note_weights(self->model));
        fold_penalties(self->model, state);
    }
    for (size_t i = 0; self->touched && i < features->count; i++)
        set_bit(self->touched, features->slots[i]);
    return COVEY_OK;
}

/* `plain` is a constant, so that the usual update pays nothing for the others. */
static inline __attribute__((always_inline)) covey_status
visit_by(online *self, const example *current, bool plain) {
    covey_linear *model = self->model;
    const covey_linear_task *task = &model->spec.task;
    model_state *state = &self->state;
    const record *r = current->record;
    const feature_list *features = &current->features;
    bool labelled = !isnan(r->label), held_out = is_held_out(self->holdout, current->number);
    bool learning = self->learning && labelled && !held_out, repeats_known = false;
    bool trained_on = !plain && !held_out && self->options->method != COVEY_LINEAR_TEST;
    float importance = trained_on ? importance_of(self->options, &model->spec, r) : r->importance;
    if (labelled) COVEY_TRY(note_label(state, &model->spec, r->label));
    if (features->count >= self->gathered_capacity) COVEY_TRY(make_room(self, features->count));
    if (self->named) COVEY_TRY(names_note(&model->names, self->named, current));
    if (learning && undo_takes_notes(model)) COVEY_TRY(undo_note(model, features));
    for (size_t i = 0; !plain && model->duals && learning && i < features->count; i++)
        __builtin_prefetch(model->duals + features->slots[i]);

    float *raw_scores = self->scores + model->outputs;
    const bool softmax = !plain && task->softmax && learning,
               scored = softmax || (!plain && model->remainders.size);
    const bool predicts_first = !plain && self->predicts_first;
    if (scored) score_all(self, current);
    const rivals all = softmax ? rivals_among(raw_scores, model->outputs) : (rivals){0};
    /* One class's penalty must not reach the scores of the classes after it. */
    const float gravity = (float)state->gravity, contraction = (float)state->contraction;
    loss_point point = {0};
    for (size_t output = 0; output < model->outputs; output++) {
        slot *table = model->table + output;
        float target = target_of(&model->spec, r->label, output);
        float sum = self->walker.kernels->gather(table, features, gravity, &self->gathered);
        float raw = scored ? raw_scores[output] : r->base + contraction * sum;
        if (!(fabsf(raw) <= FLT_MAX)) return values_too_large();
        const float before = predicts_first ? within_range(self, raw) : 0;
        if (learning && model->outputs == 1) widen_range(state, target);
        const float score =
            plain ? clamped(raw, state->least_label, state->most_label) : within_range(self, raw);
        self->scores[output] = predicts_first ? before : score;
        raw_scores[output] = raw;
        if (self->printing && self->options->audit)
            COVEY_TRY(print_audit(self->options->audit, current, table, output, state, score,
                                  self->learning && self->rule.adaptive && !model->duals));
        walk_prefetch(&self->walker);
        if (!labelled || (!learning && model->outputs > 1)) continue;
        if (!plain && model->duals && learning && importance != 0) {
            COVEY_TRY(update_duals(self, current, output, target, importance, &point));
            continue;
        }
        point = loss_at(task, softmax ? lead_over(&all, output, raw) : score, target);
        if (!learning || point.loss <= 0 || point.slope == 0 || importance == 0) continue;
        if (!repeats_known) find_repeats(self, table, current);
        repeats_known = true;
        COVEY_TRY(update_output(self, current, output, point, target, importance));
    }
    if (learning) COVEY_TRY(after_learning(self, features, importance));
    conclude(self, current, held_out, importance, point.loss);
    return COVEY_OK;
}

static covey_status visit_plainly(const example *current, void *context) {
    return visit_by(context, current, true);
}

static covey_status visit(const example *current, void *context) {
    return visit_by(context, current, false);
}

static bool is_plain(const online *self) {
    const covey_linear *model = self->model;
    return !model->duals && !model->remainders.size &&
           !(model->spec.task.softmax && self->learning) && !self->options->class_weight_count &&
           isnan(self->least_score) && isnan(self->most_score);
}

covey_status online_batch(online *self, batch *examples) {
    self->walker.named = self->named || (self->printing && self->options->audit);
    locale_t previous = use_plain_numbers();
    covey_status status = walk_batch(&self->walker, examples, self->model->table,
                                     is_plain(self) ? visit_plainly : visit, self);
    uselocale(previous);
    return status;
}

covey_status online_survey(online *self, batch *examples) {
    const covey_linear_spec *spec = &self->model->spec;
    const record *r = first_record(examples);
    for (uint32_t i = 0; i < examples->examples; i++, r = next_record(r)) {
        if (isnan(r->label)) continue;
        self->walker.line = r->line;
        COVEY_TRY(note_label(&self->state, spec, r->label));
    }
    return COVEY_OK;
}
