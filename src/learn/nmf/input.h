/* A rank's block of the matrix, and its place in the grid of ranks.
 *
 * The solver speaks of the matrix's long and short axes, not of rows and columns, so a wide matrix
 * is handled as its transpose. */
#ifndef COVEY_NMF_INPUT_H
#define COVEY_NMF_INPUT_H

#include "data/block.h"
#include "learn/nmf/kernels.h"
#include "learn/nmf/options.h"

#include <covey/covey.h>
#include <covey/nmf.h>

typedef struct axis {
    share held;
    covey_group *group; /* the ranks that hold the same share */
    bool is_rows;
} axis;

struct covey_nmf_input {
    covey_group *group;
    const nmf_kernels *kernels, *doubles; /* for the working precision, and for f64 */
    matrix_block block;
    axis long_axis, short_axis;
    /* A power of four that brings the largest value near 1 if it is far from it, so that no product
     * overflows. The solver sees only the scaled matrix, and these figures are for the whole of it.
     */
    double scale, largest, sum, squares;
    size_t entries, nonzero; /* entries: those stored */
};

/* Collective. Refuses a matrix that differs from its transpose. */
covey_status input_check_symmetric(const covey_nmf_input *input);

/* Spreads the bits of a number; the finaliser of SplitMix64. */
static inline uint64_t mix_bits(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

#endif
