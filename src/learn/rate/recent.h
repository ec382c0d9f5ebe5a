#ifndef COVEY_RATE_RECENT_H
#define COVEY_RATE_RECENT_H

#include "learn/rate/trials.h"

/* Sets start->model.fade and start->recent to those with which the history's last stretches would
 * best have been forecast, each from the games before it. Each is 0 unless it does clearly better.
 * `all` is only room to work. */
covey_status rate_fit_recent(trials *all, rate_start *start);

#endif
