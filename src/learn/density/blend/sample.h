/* The rows that a blend learns from: all of them, or a random sample in which each class has an
 * equal right to room.
 *
 * Each row draws a lot from its number within its class, and a class keeps its lowest lots. So the
 * sample does not depend on how the rows were cut into batches. Forgetting raises earlier lots. */
#ifndef COVEY_LEARN_DENSITY_BLEND_SAMPLE_H
#define COVEY_LEARN_DENSITY_BLEND_SAMPLE_H

#include "learn/density/blend/pool.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* One class's part. */
typedef struct stratum {
    uint64_t count;
    uint64_t fresh; /* rows that have come in since the blend was fitted */
    double limit;   /* no row with a lot from here up was kept; 0 if all were */
} stratum;

typedef struct row_sample {
    size_t dims, classes, count;
    size_t room;
    stratum *strata;
    double *rows; /* class by class, by rising lot; NaN is a missing value; NULL once gone */
    double *lots; /* logs of numbers up to 1 */
    bool *is_new; /* by row: it came with the last call */
    pool arrays;
} row_sample;

size_t sample_default_room(size_t dims);

typedef struct ballot {
    double lot;
    uint32_t place;
    uint16_t label;
    bool is_new;
} ballot;

/* Set the first four, and zero the rest. */
typedef struct sampler {
    size_t dims, room;
    size_t batch;
    double forgetting;
    struct intake *intakes; /* by label's id */
    size_t offered, count, capacity;
    ballot *ballots; /* those from `count` on have the free places */
    double *rows;
} sampler;

/* Starts from an earlier sample, whose classes have seen so many rows; or from NULL. */
covey_status sampler_begin(sampler *self, const row_sample *earlier, const size_t *rows_seen);
covey_status sampler_offer(sampler *self, const double *rows, const uint32_t *labels, size_t count);
covey_status sampler_finish(sampler *self, const uint32_t *class_of, size_t classes,
                            row_sample *made);
void sampler_free(sampler *self);

/* SplitMix64's function of a counter. */
static inline uint64_t mixed_bits(uint64_t counter) {
    uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Above 0 and below 1. */
static inline double uniform_at(uint64_t counter) {
    return ((double)(mixed_bits(counter) >> 12) + 0.5) * 0x1p-52;
}

/* By Box and Muller's rule, from this counter and the next. */
static inline double normal_at(uint64_t counter) {
    return sqrt(-2 * log(uniform_at(counter))) * cos(2 * M_PI * uniform_at(counter + 1));
}

#endif
