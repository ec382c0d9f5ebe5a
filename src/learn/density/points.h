/* Grid points and their basis functions.
 *
 * The 1-D node of level l and odd index i has the number 2^(l-1) + (i-1)/2, as in a binary heap:
 * the root is 1, and node n has the children 2n and 2n + 1. A point is a node per dimension. */
#ifndef COVEY_LEARN_DENSITY_POINTS_H
#define COVEY_LEARN_DENSITY_POINTS_H

#include "data/memory.h"
#include "data/names.h"

#include <covey/density.h>
#include <string.h>

enum { MAX_DIMS = COVEY_DENSITY_MAX_FEATURES, MAX_POINTS = 1 << 26 };
#define NO_POINT UINT32_MAX

static inline int node_level(uint32_t node) { return 32 - __builtin_clz(node); }
static inline uint32_t level_start(uint32_t node) { return 1U << (node_level(node) - 1); }
static inline uint32_t node_cell(uint32_t node) { return node - level_start(node); }
static inline double node_width(uint32_t node) { return 0.5 / level_start(node); }
static inline double node_position(uint32_t node) {
    return (2 * node_cell(node) + 1) * node_width(node);
}

/* Points get ids in the order in which they are added. Start from {.dims = ...}. */
typedef struct point_set {
    size_t dims, count, room;
    uint32_t *nodes;
    uint32_t *buckets; /* id + 1 */
    size_t bucket_count;
} point_set;

static inline const uint32_t *point_at(const point_set *set, size_t id) {
    return set->nodes + id * set->dims;
}

static inline void point_copy(const point_set *set, size_t id, uint32_t *point) {
    memcpy(point, point_at(set, id), set->dims * sizeof *point);
}

uint32_t points_find(const point_set *set, const uint32_t *point);

/* Gives the point's id, whether it is new or not. */
covey_status points_add(point_set *set, const uint32_t *point, uint32_t *id);
void points_free(point_set *set);

/* Fills an empty set with a regular grid, level by level, so each smaller one is a prefix. */
covey_status points_add_regular(point_set *set, int level);
double regular_count(size_t dims, int level);

/* How many points of a regular grid lie right of the centre in the first `odd` dimensions alone. */
double regular_block_count(size_t dims, int level, size_t odd);

double point_mass(covey_density_basis basis, const uint32_t *point, size_t dims);

/* The integrals of one point's function times each of `ids`'. With `folded`, a dimension in which
 * just one of the two is the root counts sqrt(2) times; see factor.h. */
void gram_column(covey_density_basis basis, const point_set *set, uint32_t id, const uint32_t *ids,
                 size_t count, bool folded, double *column);

static inline double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* realloc for an array given by its address, which stays as it is on failure. */
covey_status array_resize(void *array, size_t count, size_t size);

#endif
