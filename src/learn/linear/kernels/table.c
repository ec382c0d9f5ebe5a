#include "learn/linear/kernels/rows.h"
#include "learn/linear/kernels/text.h"
#include "learn/linear/kernels/triangle.h"
#include "learn/linear/kernels/weights.h"

#define JOIN(a, b) a##b
#define TABLE_NAME(suffix) JOIN(linear_kernels_, suffix)

const linear_kernels TABLE_NAME(ISA_SUFFIX) = {
    find_stops, hash_names,   narrow_values, row_is_plain, copy_row, hashes_rise,
    unpack,     cross,        gather,        adapt,        scatter,  score,
    add_slopes, exponentiate, add_square,    factorise,    solve,    shift_and_dot};
