/* The loops that are compiled once per instruction set. Every set gives the same bits. */
#ifndef COVEY_KERNEL_KERNELS_H
#define COVEY_KERNEL_KERNELS_H

#include <covey/types.h>

enum { BUILTIN_TYPES = COVEY_CUSTOM, BUILTIN_OPS = COVEY_ARGMAX + 1 };

/* No buffer needs alignment. `out` may be exactly one of the inputs when their sizes are equal. */
typedef void combine_loop(void *out, const void *left, const void *right, size_t count);
typedef void convert_loop(void *out, const void *in, size_t count);
typedef void divide_loop(void *out, const void *in, size_t count, int divisor);

/* One operator on one type: widen each input, combine, divide, narrow. Unused steps are NULL. */
typedef struct reducer {
    size_t size;      /* of an element in callers' buffers */
    size_t wide_size; /* of a partial result */
    convert_loop *widen;
    combine_loop *combine;
    divide_loop *divide;
    convert_loop *narrow;
    convert_loop *alone;       /* the result of a single input, where that is not a copy */
    const covey_op_spec *user; /* stands in for `combine` */
} reducer;

/* An entry's size is 0 where the operator does not apply to the type. */
typedef reducer reducer_table[BUILTIN_TYPES][BUILTIN_OPS];

typedef struct copy_loops {
    convert_loop *cached;
    convert_loop *streaming; /* stores bypass the cache, and are ordered before later stores */
    convert_loop *string; /* the CPU's own copy, which claims whole lines without fetching them */
    /* A streaming copy to an aligned line, and a cached copy of the same length, in one loop. */
    void (*streaming_beside)(void *streamed, const void *from, void *out, const void *in,
                             size_t bytes);
} copy_loops;

/* The tables for covey_instruction_set(); set when the library loads. */
extern const reducer_table *builtin_reducers;
extern copy_loops copy_kernels;

#define ISA_JOIN(name, suffix) name##_##suffix
#define ISA_EXPAND(name, suffix) ISA_JOIN(name, suffix)
#define ISA_NAME(name) ISA_EXPAND(name, ISA_SUFFIX)

extern const reducer_table reducers_base, reducers_avx2, reducers_avx512;
extern const copy_loops copies_base, copies_avx2, copies_avx512;

#endif
