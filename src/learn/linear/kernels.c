#include "learn/linear/kernels.h"

#include <covey/system.h>

extern const linear_kernels linear_kernels_base, linear_kernels_avx2, linear_kernels_avx512;

const linear_kernels *linear_kernels_get(void) {
    static const linear_kernels *const tables[] = {
        [COVEY_ISA_BASE] = &linear_kernels_base,
#ifdef __x86_64__
        [COVEY_ISA_AVX2] = &linear_kernels_avx2,
        [COVEY_ISA_AVX512] = &linear_kernels_avx512,
#endif
    };
    return tables[covey_instruction_set()];
}
