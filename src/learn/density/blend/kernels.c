#include "learn/density/blend/kernels.h"

#include <covey/system.h>

extern const blend_kernels blend_kernels_base, blend_kernels_avx2, blend_kernels_avx512;

const blend_kernels *blend_kernels_here(void) {
    static const blend_kernels *const tables[] = {
        [COVEY_ISA_BASE] = &blend_kernels_base,
#ifdef __x86_64__
        [COVEY_ISA_AVX2] = &blend_kernels_avx2,
        [COVEY_ISA_AVX512] = &blend_kernels_avx512,
#endif
    };
    return tables[covey_instruction_set()];
}

double score_loss(strip *scores, size_t classes, const uint32_t *truths) {
    strip own, log_sums;
    for (size_t i = 0; i < TILE; i++) own[i] = truths[i] == NO_CLASS ? 0 : scores[truths[i]][i];
    blend_kernels_here()->softmax(scores, classes, log_sums);
    double loss = 0;
    for (size_t i = 0; i < TILE; i++) {
        if (truths[i] == NO_CLASS) {
            for (size_t c = 0; c < classes; c++) scores[c][i] = 0;
        } else {
            scores[truths[i]][i] -= 1;
            loss += log_sums[i] - own[i];
        }
    }
    return loss;
}
