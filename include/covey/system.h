/* What covey finds on this machine. */
#ifndef COVEY_SYSTEM_H
#define COVEY_SYSTEM_H

#include <covey/status.h>
#include <stddef.h>

/* Such as "0.2.0". No string from this header is the caller's to free. */
COVEY_API const char *covey_version(void);

/* The cores in the affinity mask, or the cgroup's quota if that is less. */
COVEY_API int covey_usable_cores(void);

/* The machine's memory in bytes, or the cgroup's limit if that is less, as at the first call. */
COVEY_API size_t covey_usable_memory(void);

/* COVEY_ISA_BASE is SSE2 on x86-64 and NEON on arm64. */
typedef enum covey_isa { COVEY_ISA_BASE, COVEY_ISA_AVX2, COVEY_ISA_AVX512 } covey_isa;

/* The best instruction set of this CPU; COVEY_ISA=base or avx2 in the environment lowers it. */
COVEY_API covey_isa covey_instruction_set(void);

/* "base", "avx2" or "avx512". */
COVEY_API const char *covey_isa_name(covey_isa isa);

/* The MPI that covey uses between hosts, in its own words. Loads it, but does not start it. NULL,
 * with covey_error() set, if there is none. */
COVEY_API const char *covey_mpi_version(void);

/* Seconds on a clock that never goes back. */
COVEY_API double covey_seconds(void);

#endif
