/* A selector's first call may make a communicator for each host, by an allgather in which every
 * rank sends to every other. That takes minutes to simulate for thousands of ranks, and is never
 * timed. */
#ifndef COVEY_SIMULATED_SELECTOR_SETUP_H
#define COVEY_SIMULATED_SELECTOR_SETUP_H

#include <stdbool.h>

/* While this is set, SimGrid's Bruck allgather stands in. For that, run.py preloads the worker. */
extern bool selector_is_setting_up;

#endif
