#include "learn/linear/dual.h"

dual_rule dual_rule_for(covey_linear_update update, const covey_linear_options *options) {
    float alpha = update == COVEY_LINEAR_COIN ? 4 : update == COVEY_LINEAR_PISTOL ? 1 : 0.5F;
    float beta = update == COVEY_LINEAR_PISTOL ? 0.5F : 1;
    return (dual_rule){.alpha = isnan(options->ftrl_alpha) ? alpha : (float)options->ftrl_alpha,
                       .beta = isnan(options->ftrl_beta) ? beta : (float)options->ftrl_beta};
}

static inline float larger(float a, float b) { return a > b ? a : b; }

static float pistol_score(dual_rule rule, slot *table, const dual *duals, feature_list list) {
    float sum = 0;
    for (size_t i = 0; i < list.count; i++) {
        slot *s = &table[list.slots[i]];
        float pull = duals[list.slots[i]].pull;
        s->scale = larger(s->scale, fabsf(list.values[i]));
        if (pull != 0) {
            float gain = pull / (rule.alpha * s->scale * (s->squares + s->scale));
            s->weight = rule.beta * sqrtf(s->squares) * gain * expf(pull * gain / 2);
        } else {
            s->weight = 0;
        }
        sum += s->weight * list.values[i];
    }
    return sum;
}

/* The share of its wealth that a weight bets grows with how one-sided its gradients have been. */
static inline float bet_of(dual_rule rule, const dual *own, float scale, float travelled) {
    float largest = own->steepest * scale;
    return largest > 0 ? (rule.alpha + own->wealth) / (largest * (largest + travelled)) * own->pull
                       : 0;
}

/* All outputs share one normaliser, as in vw. */
static float coin_score(dual_rule *rule, const slot *table, const dual *duals, feature_list list,
                        normalizer *sums, float importance) {
    float sum = 0, norm = 0;
    for (size_t i = 0; i < list.count; i++) {
        const slot *s = &table[list.slots[i]];
        float value = list.values[i], scale = larger(s->scale, fabsf(value));
        sum += bet_of(*rule, &duals[list.slots[i]], scale, s->squares) * value;
        if (scale > 0) norm += (value / scale) * (value / scale);
    }
    sums->norms += (double)importance * norm;
    sums->importance += importance;
    rule->mean_norm = (float)((sums->norms + 1e-6) / sums->importance);
    return sum / rule->mean_norm;
}

float dual_score(dual_rule *rule, covey_linear *model, size_t output, const feature_list *features,
                 float importance, float score) {
    slot *table = model->table + output;
    const dual *duals = (const dual *)model->duals + output;
    switch (model->spec.task.update) {
    case COVEY_LINEAR_PISTOL: return pistol_score(*rule, table, duals, *features);
    case COVEY_LINEAR_COIN:
        return coin_score(rule, table, duals, *features, model->normalizers, importance);
    default: return score;
    }
}

static inline void ftrl_step(dual_rule rule, slot *s, dual *own, float gradient) {
    float before = sqrtf(s->squares), after = sqrtf(s->squares += gradient * gradient);
    own->pull -= gradient - (after - before) / rule.alpha * s->weight;
    float excess = fabsf(own->pull) - rule.l1,
          stiffness = rule.l2 + (rule.beta + after) / rule.alpha;
    s->weight = excess > 0 && stiffness > 0 ? copysignf(excess, own->pull) / stiffness : 0;
}

static inline void add_gradient(slot *s, dual *own, float gradient) {
    own->pull -= gradient;
    s->squares += fabsf(gradient);
}

static inline void coin_step(dual_rule rule, slot *s, dual *own, float slope, float value) {
    s->scale = larger(s->scale, fabsf(value));
    if (fabsf(slope) > own->steepest) own->steepest = larger(fabsf(slope), rule.beta);
    float bet = bet_of(rule, own, s->scale, s->squares);
    add_gradient(s, own, slope * value);
    own->wealth -= slope * value * bet;
    s->weight = bet / rule.mean_norm;
}

void dual_update(const dual_rule *rule, covey_linear *model, size_t output,
                 const feature_list *features, float slope) {
    const covey_linear_update update = model->spec.task.update;
    const dual_rule by = *rule;
    const feature_list list = *features;
    slot *table = model->table + output;
    dual *duals = (dual *)model->duals + output;
    for (size_t i = 0; i < list.count; i++) {
        slot *s = &table[list.slots[i]];
        dual *own = &duals[list.slots[i]];
        if (update == COVEY_LINEAR_FTRL)
            ftrl_step(by, s, own, slope * list.values[i]);
        else if (update == COVEY_LINEAR_COIN)
            coin_step(by, s, own, slope, list.values[i]);
        else
            add_gradient(s, own, slope * list.values[i]);
    }
}
