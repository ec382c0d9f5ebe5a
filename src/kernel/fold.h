/* Combines several inputs in covey's one order: n inputs split after the largest power of two below
 * n, and each side does likewise. Five give ((0 1) (2 3)) 4. */
#ifndef COVEY_KERNEL_FOLD_H
#define COVEY_KERNEL_FOLD_H

#include "kernel/kernels.h"

typedef struct fold {
    const reducer *reducer;
    int ranks;        /* what a mean divides by */
    bool partial_in;  /* the inputs are wide already */
    bool partial_out; /* the result stays wide and undivided, for a later fold */
} fold;

static inline size_t fold_in_size(const fold *how) {
    return how->partial_in ? how->reducer->wide_size : how->reducer->size;
}

static inline size_t fold_out_size(const fold *how) {
    return how->partial_out ? how->reducer->wide_size : how->reducer->size;
}

/* Whether one call of the combine loop folds that many inputs, with no scratch memory. */
static inline bool fold_is_simple(const fold *how, int inputs) {
    const reducer *r = how->reducer;
    return inputs == 2 && r->combine && !r->widen && !r->divide;
}

size_t fold_scratch_bytes(const fold *how, int inputs);

/* `out` may be exactly one of the inputs. `scratch` is aligned to 64 bytes. */
void fold_inputs(const fold *how, void *out, const char *const *in, int inputs, size_t count,
                 char *scratch);

#endif
