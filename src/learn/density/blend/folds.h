/* Which of the sample's rows are held out when. Each class deals its rows to the folds in turn. A
 * large sample needs only its first few folds, or a part of one. */
#ifndef COVEY_LEARN_DENSITY_BLEND_FOLDS_H
#define COVEY_LEARN_DENSITY_BLEND_FOLDS_H

#include "learn/density/blend/kernels.h"
#include "learn/density/blend/sample.h"

typedef struct fold {
    uint32_t *training, *starts; /* by class, of which each has a row */
    uint32_t *held;
    size_t held_count;
    size_t first_tile; /* of the held rows, among those of all folds */
} fold;

typedef struct fold_set {
    size_t count;
    fold *folds; /* and one more, which trains on all rows */
    size_t tiles, held_count;
    uint32_t *truths; /* for each place in those tiles */
} fold_set;

covey_status folds_deal(const row_sample *sample, size_t wanted, pool *arrays, fold_set *made);

#endif
