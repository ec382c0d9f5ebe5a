#ifndef COVEY_RATE_COLLECT_H
#define COVEY_RATE_COLLECT_H

#include "learn/rate/part.h"

/* Collective. Brings the ranks' estimates to rank 0, as the result's players and curves. The
 * result's model is set already. `games` and `options` are read on rank 0. */
covey_status rate_collect(const rate_part *part, const estimates *found,
                          const covey_rate_games *games, const covey_rate_options *options,
                          covey_rate_result *result);

#endif
