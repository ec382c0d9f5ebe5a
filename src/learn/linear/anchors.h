/* An exact change of variables for L-BFGS, which takes the offsets out of the features.
 *
 * A date such as 20240116 is, to six digits, a multiple of the constant, and what tells examples
 * apart is lost in rounding. So features that occur together, each with nearly the same value every
 * time, form a family. One of them is its anchor, and each other is replaced by itself less a
 * multiple of the anchor. Only the anchor's weight changes its meaning by that.
 *
 * The families are found from a sample. A wrong guess costs time, and never changes the optimum. */
#ifndef COVEY_LEARN_LINEAR_ANCHORS_H
#define COVEY_LEARN_LINEAR_ANCHORS_H

#include "learn/linear/store.h"
#include "learn/linear/walk.h"

/* A family's members stand together, with the anchor first. */
typedef struct member {
    uint32_t slot;
    uint32_t anchor, end; /* where its family starts and ends */
    double ratio;         /* the multiple of the anchor that is taken off; 0 for the anchor */
} member;

typedef struct anchors {
    size_t count;
    member *members;

    uint32_t shift, index_mask, *index; /* open addressing by slot; a member's number from 1 */
    struct presence *presences;         /* by member, in the example at hand */
    uint32_t *present_families;
    buffer slots, values;
} anchors;

/* What the choice of an anchor depends on: the penalty over the loss's summed curvature. */
typedef struct anchor_penalty {
    double weights, constant;
} anchor_penalty;

/* Collective; the lowest rank that has a `sample` decides. There `scratch` is a zeroed table of the
 * model's shape, and is left so. */
covey_status anchors_find(anchors *self, covey_group *group, const store *sample, walker *walk,
                          void *scratch, anchor_penalty penalty);
void anchors_free(anchors *self);

/* The example's features in the new variables. They last until the next call. */
covey_status anchors_apply(anchors *self, const slot_map *map, const example *current,
                           feature_list *changed);

#endif
