#ifndef COVEY_RATE_TUNE_H
#define COVEY_RATE_TUNE_H

#include "learn/rate/start.h"

/* Sets those settings of start->model that start->tune names to the likeliest, given the games.
 * Of the options it reads `interrupt` and `progress`. */
covey_status rate_tune(rate_start *start, const covey_rate_options *options);

#endif
