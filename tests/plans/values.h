/* Bytes as symbols: where they came from, and how they were combined. */
#ifndef COVEY_TESTS_PLANS_VALUES_H
#define COVEY_TESTS_PLANS_VALUES_H

#include "plans/job.h"

typedef enum maturity { UNSET, INPUT, PARTIAL, RESULT } maturity;

/* A stretch of elements, from element `origin` on, of one expression over the ranks' inputs. */
typedef struct stretch {
    size_t address, bytes;
    uint64_t expression; /* a hash of its tree */
    size_t origin;
    maturity maturity;
} stretch;

/* Stretches that do not overlap, by address. */
typedef struct memory {
    stretch *all;
    size_t count;
} memory;

static inline uint64_t expression_input(int rank) { return call_mix(1, (uint64_t)rank << 8); }

static inline uint64_t expression_combined(uint64_t left, uint64_t right) {
    return call_mix(call_mix(call_mix(2, left), 0), right);
}

static inline uint64_t expression_finished(uint64_t value, int divisor) {
    return call_mix(call_mix(3, value), (uint64_t)divisor);
}

/* The tree of a fold. It overwrites the values. */
uint64_t expression_folded(uint64_t *values, int count);

/* The stretches in a range, with addresses from 0; gaps are UNSET. The caller frees `all`. */
memory memory_read(const job *owner, const memory *self, size_t address, size_t bytes);

/* Whether every rank's output holds what the call promises. */
covey_status promise_check(const job *self, const memory *memories);

#endif
