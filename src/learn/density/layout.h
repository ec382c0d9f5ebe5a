/* A point set arranged for meeting rows.
 *
 * Points with the same levels form a subspace, of which a row meets one. Each subspace has an array
 * of slots, and follows from two earlier ones: a row's slot from its slot one level up in the last
 * refined dimension, and its value from the value with the root in that dimension. So a row costs
 * one step per subspace, whatever the number of dimensions, and nothing is hashed. */
#ifndef COVEY_LEARN_DENSITY_LAYOUT_H
#define COVEY_LEARN_DENSITY_LAYOUT_H

#include "learn/density/points.h"

enum { LANES = 8 }; /* rows at a time */

typedef struct layout_step {
    uint32_t self, parent, base; /* places of subspaces */
    uint32_t factor;             /* which dimension and level */
    uint32_t shift;              /* slot = 2 * the parent's slot + the row's side + shift, */
    bool sparse;                 /* looked up in `remap` if most slots would be empty */
} layout_step;

typedef struct layout {
    size_t dims, first;   /* it serves the points from id `first` on */
    size_t count;         /* of the set's points when it was made */
    size_t places;        /* of subspaces; */
    size_t wanted_places; /* the first ones have points that it serves */
    uint32_t root_place;
    layout_step *steps;
    size_t step_count;
    uint8_t levels[MAX_DIMS]; /* the highest in each dimension */
    size_t factor_count;
    uint32_t *remap;
    uint32_t *slots; /* by id */
    size_t slot_count;
} layout;

covey_status layout_build(const point_set *set, size_t first, layout *made);
void layout_free(layout *self);

/* Functions of the two bases, or the indicator of their supports. */
typedef enum shape { SHAPE_HAT, SHAPE_MODIFIED, SHAPE_BOX } shape;

typedef struct sweep {
    const layout *layout;
    shape shape;
    const double *low, *width; /* of the box that maps to the unit cube */
    void *scratch;             /* from sweep_scratch */
} sweep;

covey_status sweep_scratch(const layout *self, void **scratch);

typedef struct density_kernels {
    /* Adds the functions' values at rows[order[i]] to their slots. */
    void (*accumulate)(const sweep *how, const double *rows, const uint32_t *order, size_t count,
                       double *sums);

    /* `coefficients` has, for each pair of functions, a pair per slot. A row of `out` gets the
     * functions' values divided by the root's, and then the root's value, or 0 outside the box.
     * Those quotients still rank the functions on the boundary, where hats all vanish. */
    void (*evaluate)(const sweep *how, const double *rows, size_t count, const double *coefficients,
                     size_t functions, double *out);
} density_kernels;

const density_kernels *density_kernels_here(void);

#endif
