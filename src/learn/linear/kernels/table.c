#include "learn/linear/kernels/text.h"
#include "learn/linear/kernels/weights.h"

static double shift_and_dot(double *restrict v, double a, const float *p, const float *q,
                            size_t count) {
    double sums[MAX_LANES] = {0}, sum = 0;
    for (size_t i = 0; i < count; i += MAX_LANES)
        for (size_t j = 0; j < MAX_LANES; j++) sums[j] += (v[i + j] += a * p[i + j]) * q[i + j];
    for (size_t j = 0; j < MAX_LANES; j++) sum += sums[j];
    return sum;
}

#define JOIN(a, b) a##b
#define TABLE_NAME(suffix) JOIN(linear_kernels_, suffix)

const linear_kernels TABLE_NAME(ISA_SUFFIX) = {find_stops, hash_names, unpack,  cross,
                                               gather,     adapt,      scatter, shift_and_dot};
