/* Defines the table for one precision and instruction set. */
#include "learn/nmf/kernels/dense.h"
#include "learn/nmf/kernels/pivoting.h"
#include "learn/nmf/kernels/sparse.h"
#include "learn/nmf/kernels/sums.h"
#include "learn/nmf/kernels/updates.h"

#define JOIN_NAME(bytes, isa) nmf_kernels_##bytes##_##isa
#define TABLE_NAME(bytes, isa) JOIN_NAME(bytes, isa)

const nmf_kernels TABLE_NAME(REAL_BYTES, ISA_SUFFIX) = {
    .type = REAL_TYPE,
    .size = REAL_BYTES,
    .lanes = LANES,
    .epsilon = REAL_EPSILON,
    .product = product,
    .dot_product = dot_product,
    .transpose = transpose,
    .convert = convert,
    .sparse_multiply = sparse_multiply,
    .sparse_accumulate = sparse_accumulate,
    .sparse_sample = sparse_sample,
    .summarise = summarise,
    .inner = inner,
    .distance = distance,
    .add_signed_squares = add_signed_squares,
    .ratio = ratio,
    .log_ratio = log_ratio,
    .add_triangle = add_triangle,
    .hals = hals,
    .pivoting = pivoting,
    .multiplicative = multiplicative,
    .with_momentum = with_momentum,
    .admm = admm,
    .extrapolate = extrapolate,
    .keep_positive = keep_positive,
    .randomise = randomise,
};
