/* The chances of three or more sides whose performances are independent and normal. */
#ifndef COVEY_RATE_RACE_H
#define COVEY_RATE_RACE_H

#include "learn/rate/gaussian.h"

#include <covey/rate.h>

/* Sets each side's `win`, the chance of the best performance, and its expected `place`. */
covey_status rate_forecast_race(const moments *performances, size_t count,
                                covey_rate_side_forecast *sides);

#endif
