/* Simulated time passes only while a rank waits or pays for a message. */
#ifndef COVEY_OS_CLOCK_H
#define COVEY_OS_CLOCK_H

#include "waiting.h"
#include <covey/system.h>
#include <stdint.h>

static inline uint64_t clock_ticks(void) { return (uint64_t)(covey_seconds() * 1e9); }
static inline uint64_t clock_ticks_after_stores(void) { return clock_ticks(); }
static inline void clock_pause(void) { await_news(); }

#endif
