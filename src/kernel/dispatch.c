/* Chooses the instruction set. */
#include "kernel/kernels.h"

#include <covey/system.h>
#include <stdlib.h>
#include <string.h>

const reducer_table *builtin_reducers;
copy_loops copy_kernels;
static covey_isa chosen;

const char *covey_isa_name(covey_isa isa) {
    return isa == COVEY_ISA_AVX512 ? "avx512" : isa == COVEY_ISA_AVX2 ? "avx2" : "base";
}

covey_isa covey_instruction_set(void) { return chosen; }

static covey_isa best_supported(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    /* Every CPU with these three has F16C, which older compilers cannot ask about. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return COVEY_ISA_BASE;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide ? COVEY_ISA_AVX512 : COVEY_ISA_AVX2;
#else
    return COVEY_ISA_BASE;
#endif
}

__attribute__((constructor)) static void choose_kernels(void) {
    chosen = best_supported();
    const char *wanted = getenv("COVEY_ISA");
    for (covey_isa isa = COVEY_ISA_BASE; wanted && isa < chosen; isa++)
        if (strcmp(wanted, covey_isa_name(isa)) == 0) chosen = isa;

    builtin_reducers = &reducers_base;
    copy_kernels = copies_base;
#if defined(__x86_64__)
    if (chosen != COVEY_ISA_BASE) {
        builtin_reducers = chosen == COVEY_ISA_AVX512 ? &reducers_avx512 : &reducers_avx2;
        copy_kernels = chosen == COVEY_ISA_AVX512 ? copies_avx512 : copies_avx2;
    }
#endif
}
