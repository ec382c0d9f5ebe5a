/* The default method: experts of several kinds, and the weights that validation gives them.
 *
 * Each expert gives every class a probability. Its evidence is the log of that over the class's
 * share of the sample, with a floor so that no expert can rule a class out. The blend's log odds
 * are the log shares, plus a bias, plus the weighted evidence. */
#ifndef COVEY_LEARN_DENSITY_BLEND_BLEND_H
#define COVEY_LEARN_DENSITY_BLEND_BLEND_H

#include "learn/density/blend/additive.h"
#include "learn/density/blend/ladder.h"

enum { MAX_EXPERTS = VIEW_KINDS * RUNGS };

/* A mixture for each class. */
typedef struct expert {
    uint32_t view, rung;
    double weight;
    mixture *mixtures;
} expert;

typedef struct blend {
    size_t features, classes;
    view views[VIEW_KINDS];
    expert experts[MAX_EXPERTS]; /* view by view */
    size_t expert_count;
    size_t densest; /* the expert with the best densities; its weight may be 0 */
    ruler *rulers;
    double *table, table_weight, penalty; /* of the additive expert; no table without a weight */
    double *shares, *biases;              /* by class */
    uint32_t *census;                     /* see stand_ins.h */
    pool arrays;
} blend;

/* With its rulers, shares and biases at 0. */
covey_status blend_create(size_t features, size_t classes, blend **made);
void blend_free(blend *self);

/* Collective, on as many ranks as blend_crew gives. The sample and the counts of categories are
 * read on rank 0, which gets the blend and the losses of the additive expert's penalties. */
covey_status blend_fit(covey_group *crew, const row_sample *sample, const uint32_t *categories,
                       const covey_density_options *options, blend **made,
                       covey_density_result *result);

/* Adds the sample's new rows to the mixtures and the census. */
covey_status blend_absorb(blend *self, const row_sample *sample);

/* How many ranks a sample gives enough work. */
int blend_crew(const row_sample *sample, int ranks);

/* A row of `values` gets each class's probability over its share of the sample, and then the
 * density of all classes in those shares, or 0 without `densities`. */
covey_status blend_evaluate(const blend *self, const double *rows, size_t count, bool densities,
                            double *values);

/* From log densities, or with `are_odds` from log odds, to evidence. */
void to_evidence(strip *scores, const double *shares, size_t classes, bool are_odds);

#endif
