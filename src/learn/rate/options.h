#ifndef COVEY_LEARN_RATE_OPTIONS_H
#define COVEY_LEARN_RATE_OPTIONS_H

#include "learn/rate/format.h"

#pragma GCC visibility push(default)
extern const option_row covey_rate_options_table[];
#pragma GCC visibility pop

/* For a state that gets no new games: refuses priors, and any setting that is not the state's. */
covey_status rate_check_unchanged(const covey_rate_options *options);

#endif
