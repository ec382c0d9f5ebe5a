#include "learn/density/points.h"

#include <math.h>

covey_status array_resize(void *array, size_t count, size_t size) {
    void *old;
    memcpy(&old, array, sizeof old);
    void *resized = reallocarray(old, count ? count : 1, size);
    if (!resized) return out_of_memory();
    memcpy(array, &resized, sizeof resized);
    return COVEY_OK;
}

/* The point's bucket, or the empty one where it would go. */
static uint32_t *bucket_of(const point_set *set, const uint32_t *point) {
    uint64_t hash = 0;
    for (size_t k = 0; k < set->dims; k++)
        hash = ((hash ^ hash >> 29) + point[k]) * 0x9e3779b97f4a7c15;
    for (size_t at = hash >> 32;; at++) {
        uint32_t *bucket = &set->buckets[at & (set->bucket_count - 1)];
        if (!*bucket || !memcmp(point_at(set, *bucket - 1), point, set->dims * sizeof *point))
            return bucket;
    }
}

uint32_t points_find(const point_set *set, const uint32_t *point) {
    return set->count ? *bucket_of(set, point) - 1 : NO_POINT;
}

static covey_status grow_buckets(point_set *set) {
    size_t count = set->bucket_count ? 4 * set->bucket_count : 256;
    uint32_t *buckets = calloc(count, sizeof *buckets);
    if (!buckets) return out_of_memory();
    free(set->buckets);
    set->buckets = buckets;
    set->bucket_count = count;
    for (uint32_t id = 0; id < set->count; id++) *bucket_of(set, point_at(set, id)) = id + 1;
    return COVEY_OK;
}

covey_status points_add(point_set *set, const uint32_t *point, uint32_t *id) {
    if (2 * set->count >= set->bucket_count) COVEY_TRY(grow_buckets(set));
    uint32_t *bucket = bucket_of(set, point);
    if (!*bucket) {
        if (set->count == MAX_POINTS) return out_of_memory();
        COVEY_TRY(grow_array(&set->nodes, &set->room, set->count + 1, set->dims * sizeof *point));
        memcpy(set->nodes + set->count * set->dims, point, set->dims * sizeof *point);
        *bucket = (uint32_t)++set->count;
    }
    *id = *bucket - 1;
    return COVEY_OK;
}

void points_free(point_set *set) {
    free(set->nodes);
    free(set->buckets);
    *set = (point_set){.dims = set->dims};
}

/* Adds every point with the levels of `point`, which is the first of them. */
static covey_status add_subspace(point_set *set, uint32_t *point) {
    for (size_t k = 1; k;) {
        uint32_t id;
        COVEY_TRY(points_add(set, point, &id));
        for (k = set->dims; k && !(point[k - 1] & (point[k - 1] + 1)); k--)
            point[k - 1] = level_start(point[k - 1]);
        if (k) point[k - 1]++;
    }
    return COVEY_OK;
}

/* Deals `spare` levels to the dimensions from k on, in every way. */
static covey_status add_levels(point_set *set, uint32_t *point, size_t k, int spare) {
    if (k == set->dims) return add_subspace(set, point);
    for (int extra = k + 1 == set->dims ? spare : 0; extra <= spare; extra++) {
        point[k] = 1U << extra;
        COVEY_TRY(add_levels(set, point, k + 1, spare - extra));
    }
    return COVEY_OK;
}

covey_status points_add_regular(point_set *set, int level) {
    uint32_t point[MAX_DIMS];
    for (int spare = 0; spare < level; spare++) COVEY_TRY(add_levels(set, point, 0, spare));
    return COVEY_OK;
}

/* Points where each dimension has a root, unless it is among the first `rootless`, and `second`
 * nodes of level 2, twice as many of level 3, and so on. */
static double count_points(size_t dims, int level, size_t rootless, double second) {
    double by_spare[COVEY_DENSITY_MAX_LEVEL] = {1}, total = 0;
    for (size_t k = 0; k < dims; k++)
        for (int spare = level - 1; spare >= 0; spare--) {
            if (k < rootless) by_spare[spare] = 0;
            for (int extra = 1; extra <= spare; extra++)
                by_spare[spare] += by_spare[spare - extra] * ldexp(second, extra - 1);
        }
    for (int spare = 0; spare < level; spare++) total += by_spare[spare];
    return total;
}

double regular_count(size_t dims, int level) { return count_points(dims, level, 0, 2); }

double regular_block_count(size_t dims, int level, size_t odd) {
    return odd > dims ? 0 : count_points(dims, level, odd, 1);
}

/* -1 for a ramp at the left end, 1 for one at the right, and 0 for a hat or the root. */
static int ramp_side(covey_density_basis basis, uint32_t node) {
    if (basis == COVEY_DENSITY_HAT || node == 1) return 0;
    return !(node & (node + 1)) - !node_cell(node);
}

static double node_mass(covey_density_basis basis, uint32_t node) {
    bool doubled = basis == COVEY_DENSITY_MODIFIED && (node == 1 || ramp_side(basis, node));
    return node_width(node) * (1 + doubled);
}

double point_mass(covey_density_basis basis, const uint32_t *point, size_t dims) {
    double mass = 1;
    for (size_t k = 0; k < dims; k++) mass *= node_mass(basis, point[k]);
    return mass;
}

/* A coarser function is linear where a finer one is not 0, so the finer one acts as a mass at its
 * centroid. */
static double node_gram(covey_density_basis basis, uint32_t a, uint32_t b, bool folded) {
    uint32_t coarse = a < b ? a : b, fine = a < b ? b : a;
    if (fine >> (node_level(fine) - node_level(coarse)) != coarse) return 0;
    bool constant = basis == COVEY_DENSITY_MODIFIED && coarse == 1;
    int side = ramp_side(basis, fine), coarse_side = ramp_side(basis, coarse);
    if (a == b) return constant ? 1 : node_width(a) * (side ? 8 : 2) / 3;
    double centroid = node_position(fine) + side * node_width(fine) / 3;
    double offset = (centroid - node_position(coarse)) * 2 * level_start(coarse);
    double value = constant ? 1 : coarse_side ? 1 + coarse_side * offset : 1 - fabs(offset);
    return node_mass(basis, fine) * value * (folded && coarse == 1 ? M_SQRT2 : 1);
}

void gram_column(covey_density_basis basis, const point_set *set, uint32_t id, const uint32_t *ids,
                 size_t count, bool folded, double *column) {
    enum { TABLED = 128 };
    const size_t dims = set->dims;
    const uint32_t tabled = count < TABLED ? 0 : count < 8 * (size_t)TABLED ? TABLED / 2 : TABLED;
    double table[TABLED];
    uint32_t table_node = 0;
    for (size_t i = 0; i < count; i++) column[i] = 1;
    for (size_t k = 0; k < dims; k++) {
        const uint32_t own = point_at(set, id)[k], *nodes = set->nodes + k;
        for (uint32_t node = 1; own != table_node && node < tabled; node++)
            table[node] = node_gram(basis, own, node, folded);
        table_node = own;
        for (size_t i = 0; i < count; i++) {
            uint32_t node = nodes[ids[i] * dims];
            column[i] *= node < tabled ? table[node] : node_gram(basis, own, node, folded);
        }
    }
}
