/* Conversions between f32 and the two 16-bit formats, rounding to nearest even. Only the one
 * quiet NaN that the combine loops produce is ever narrowed. */
#ifndef COVEY_KERNEL_ISA_HALF_H
#define COVEY_KERNEL_ISA_HALF_H

#include <stdint.h>
#if defined(__F16C__)
#include <immintrin.h>
#endif

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t halves __attribute__((vector_size(VECTOR_BYTES / 2)));

static inline floats from_bf16(halves value) {
    return (floats)(__builtin_convertvector(value, words) << 16);
}

static inline halves to_bf16(floats value) {
    words bits = (words)value;
    return __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, halves);
}

#if defined(__AVX512F__)
static inline floats from_f16(halves value) { return (floats)_mm512_cvtph_ps((__m256i)value); }
static inline halves to_f16(floats value) {
    return (halves)_mm512_maskz_cvtps_ph(0xffff, (__m512)value, _MM_FROUND_TO_NEAREST_INT);
}
#elif defined(__F16C__)
static inline floats from_f16(halves value) { return (floats)_mm256_cvtph_ps((__m128i)value); }
static inline halves to_f16(floats value) {
    return (halves)_mm256_cvtps_ph((__m256)value, _MM_FROUND_TO_NEAREST_INT);
}
#else
static inline words pick(words mask, words yes, words no) { return (mask & yes) | (~mask & no); }

static inline floats from_f16(halves value) {
    words bits = __builtin_convertvector(value, words), size = bits & 0x7fff;
    words normal = (size << 13) + ((127 - 15) << 23);
    words subnormal = (words)(__builtin_convertvector(size, floats) * 0x1p-24f);
    words finite = pick((words)(size < 0x0400), subnormal, normal);
    return (floats)(pick((words)(size < 0x7c00), finite, normal | 0x7f800000) | (bits & 0x8000)
                                                                                    << 16);
}

static inline halves to_f16(floats value) {
    words bits = (words)value, size = bits & 0x7fffffff;
    words normal = (size - ((127 - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    /* Floats just above 0.5 are 2^-24 apart, as subnormal halves are, so the addition rounds. */
    words subnormal = (words)((floats)size + 0.5f) & 0x7ff;
    words finite = pick((words)(size < (127 - 14) << 23), subnormal, normal);
    words overflow = 0x7c00 | ((words)(size > 0x7f800000) & 0x0200);
    words half = pick((words)(size < (127 + 16) << 23), finite, overflow);
    return __builtin_convertvector(half | (bits >> 16 & 0x8000), halves);
}
#endif

#endif
