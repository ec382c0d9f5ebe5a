/* One rank's state during covey_linear_run. */
#ifndef COVEY_LEARN_LINEAR_RUN_H
#define COVEY_LEARN_LINEAR_RUN_H

#include "learn/linear/cache.h"
#include "learn/linear/online.h"
#include "learn/linear/slot_set.h"
#include "learn/linear/store.h"

#include <pthread.h>

typedef struct run {
    covey_group *group;
    covey_linear *model;
    const covey_linear_data *data;
    const covey_linear_options *options;
    covey_linear_result *result;
    covey_linear_options settled; /* what `options` points to: the caller's, with all chosen */
    buffer class_weights;

    bool sharded;
    bool reads; /* whether this rank has examples, and a model that learns from them */
    shard shard;
    bool surveying; /* the first pass only notes the labels */
    bool storing;
    draft_rules rules;
    uint64_t examples;
    source source;
    online online;
    store store;
    cache cache;
    slot_list changed;
    covey_linear *best;    /* the model of the pass with the least holdout loss */
    pthread_rwlock_t lent; /* read-locked by the threads that are using this rank's model */
} run;

static inline covey_status check_interrupt(const covey_linear_options *options) {
    if (!options->interrupt || !*options->interrupt) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ABORTED, "interrupted");
}

/* Collective. Opens the source, and if it is a table, gives the model its columns and classes. Then
 * chooses the method. */
covey_status settle_columns(run *self);

/* On rank 0, before a table's first rows are planned: the ignored columns must exist, and be none
 * that a `saved` model has learned from. */
covey_status check_ignored_columns(run *self, bool saved);

/* Finds the class that each weight names. */
covey_status settle_class_weights(run *self);

/* Collective. Reads the data, and gives each batch to the online pass, the store and the cache. */
covey_status first_pass(run *self);

/* Collective. Another online pass, from the store. */
covey_status stored_pass(run *self);

/* Collective. The same without learning. Threads share the work, unless it is printed or names are
 * kept. */
covey_status closing_pass(run *self);

/* Collective. Divides the stored batches among the ranks if rank 0 has them all, and runs L-BFGS.
 */
covey_status minimise(run *self);

#endif
