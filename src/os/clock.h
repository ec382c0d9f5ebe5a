/* A counter cheap enough to read in every call. Its rate is found by comparing two readings with
 * covey_seconds(), so nothing is calibrated at start-up. */
#ifndef COVEY_OS_CLOCK_H
#define COVEY_OS_CLOCK_H

#include <covey/system.h>
#include <stdint.h>

static inline uint64_t clock_ticks(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return (uint64_t)(covey_seconds() * 1e9);
#endif
}

/* For timing stores, which otherwise finish long after the instruction. */
static inline uint64_t clock_ticks_after_stores(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence; lfence" : : : "memory");
#endif
    return clock_ticks();
}

/* One step of a spin loop. */
static inline void clock_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

#endif
