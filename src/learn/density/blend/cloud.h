/* One class's training rows in a view, and the sums over them that a mixture is made from. */
#ifndef COVEY_LEARN_DENSITY_BLEND_CLOUD_H
#define COVEY_LEARN_DENSITY_BLEND_CLOUD_H

#include "learn/density/blend/mixture.h"

/* A row has its numbers, a 1, and its cells. Its gaps hold random draws. */
typedef struct cloud {
    size_t count, stride;
    double *rows;  /* in a random order */
    bool *missing; /* by row and number; NULL without gaps */
    uint64_t draws;
} cloud;

covey_status cloud_gather(const view *in, const row_sample *sample, const uint32_t *which,
                          size_t count, desk *at, cloud *made);
void cloud_free(cloud *self);

/* Puts up to TILE of the rows from `first` to `end` on the desk. */
void cloud_lay_out(const view *in, const cloud *self, size_t first, size_t end, desk *at);

/* Draws each row's gaps again, from the component that it most likely belongs to. */
covey_status cloud_redraw(const view *in, cloud *self, mixture *from, desk *at);

/* A tally has weighted sums: of the products of a row's numbers and its 1, in the lower triangle of
 * a square; and then of the rows in each cell. */
static inline size_t tally_side(const view *in) { return padded(in->dims + 1); }
static inline size_t tally_values(const view *in) {
    return tally_side(in) * tally_side(in) + padded(in->cells);
}

static inline const double *tally_sums(const view *in, const double *tally) {
    return tally + in->dims * tally_side(in);
}

static inline double tally_weight(const view *in, const double *tally) {
    return tally_sums(in, tally)[in->dims];
}

static inline const double *tally_cells(const view *in, const double *tally) {
    return tally + tally_side(in) * tally_side(in);
}

/* Adds the scatter about the tally's mean to the lower triangle of `matrix`, in padded rows. */
void tally_add_scatter(const view *in, const double *tally, double *matrix);

/* Sets one tally from all rows. */
void cloud_tally(const view *in, const cloud *self, double *tally);

/* Cuts a component in two: across a direction, or else between one cell and its feature's others.
 */
typedef struct cut {
    bool wanted;
    double *direction, offset;
    size_t axis, cell;
} cut;

/* Sets a tally for each component from its shares of the first `count` rows; with `cuts`, two for
 * each. Gives their mean log density. */
covey_status cloud_share_out(const view *in, const cloud *self, size_t count, const mixture *among,
                             const cut *cuts, desk *at, double *tallies, double *fit);

#endif
