#ifndef COVEY_RATE_COLLECT_H
#define COVEY_RATE_COLLECT_H

#include "learn/rate/part.h"
#include "learn/rate/start.h"

/* Collective. Brings the ranks' estimates to rank 0, as the result's players, curves and times. The
 * result's model is set already. `start` is read on rank 0. */
covey_status rate_collect(const rate_part *part, const estimates *found, const rate_start *start,
                          covey_rate_result *result);

#endif
