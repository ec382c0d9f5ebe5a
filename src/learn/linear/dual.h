/* The updates that derive each weight from sums of its gradients: FTRL-Proximal (McMahan et al.),
 * PiSTOL (Orabona) and coin betting (Orabona and Tommasi), each with vw's choices.
 *
 * A slot's `squares` sums the gradients' squares under FTRL, and else their magnitudes. The rest of
 * its state is at the same place in the model's `duals`. */
#ifndef COVEY_LEARN_LINEAR_DUAL_H
#define COVEY_LEARN_LINEAR_DUAL_H

#include "learn/linear/model.h"

typedef struct __attribute__((may_alias)) dual {
    float pull;             /* the summed gradients, negated; FTRL adds its proximal terms */
    float wealth, steepest; /* coin betting's winnings, and the largest |slope| */
    uint32_t unused;
} dual;

_Static_assert(sizeof(dual) == sizeof(slot), "duals are copied, checked and saved as slots");

typedef struct dual_rule {
    float alpha, beta, l1, l2;
    float mean_norm; /* coin betting's, from dual_score for dual_update */
} dual_rule;

dual_rule dual_rule_for(covey_linear_update update, const covey_linear_options *options);

/* The score of an example that is about to be learned from. PiSTOL and coin betting renew the
 * weights for it; FTRL keeps `score`, which the weights give as they stand. */
float dual_score(dual_rule *rule, covey_linear *model, size_t output, const feature_list *features,
                 float importance, float score);

/* `slope` includes the importance. */
void dual_update(const dual_rule *rule, covey_linear *model, size_t output,
                 const feature_list *features, float slope);

#endif
