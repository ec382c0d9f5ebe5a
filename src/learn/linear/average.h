/* Keeping the models of ranks that learn on shards the same. All these calls are collective. */
#ifndef COVEY_LEARN_LINEAR_AVERAGE_H
#define COVEY_LEARN_LINEAR_AVERAGE_H

#include "learn/linear/slot_set.h"

/* Gives every rank the weights and state of rank 0. */
covey_status broadcast_model(covey_group *group, covey_linear *model);

/* Joins what the ranks know of the labels. */
covey_status unite_labels(covey_group *group, uint32_t classes, model_state *state);

/* The slots to average: those with a `touched` bit on some rank, and with `penalised` all that hold
 * a weight, since each rank shrinks those by an amount of its own. */
covey_status list_changed_slots(covey_group *group, const covey_linear *model, uint64_t *touched,
                                bool penalised, slot_list *list);

/* `learned` tells whether this rank's shard has any example to learn from. */
covey_status average_models(covey_group *group, covey_linear *model, model_state *state,
                            const slot_list *changed, bool learned);

#endif
