/* Every built-in operator on every type. Compiled once per instruction set. */
#include "kernel/isa/half.h"
#include "kernel/kernels.h"

#include <math.h>
#include <string.h>

/* Inputs come from other cores, further away than the hardware looks ahead. */
enum { LOOK_AHEAD = 4096 };

/* Sets out = EXPRESSION of the vectors a and b, in vectors of BYTES, for as many as fit. */
#define PASS(T, BYTES, EXPRESSION)                                                                 \
    for (; at + (BYTES) <= count * sizeof(T); at += (BYTES)) {                                     \
        typedef T vector __attribute__((vector_size(BYTES)));                                      \
        vector a, b;                                                                               \
        if ((BYTES) == VECTOR_BYTES) {                                                             \
            __builtin_prefetch((const void *)((uintptr_t)left + at + ahead));                      \
            __builtin_prefetch((const void *)((uintptr_t)right + at + ahead));                     \
        }                                                                                          \
        memcpy(&a, (const char *)left + at, sizeof a);                                             \
        memcpy(&b, (const char *)right + at, sizeof b);                                            \
        vector result = EXPRESSION;                                                                \
        memcpy((char *)out + at, &result, sizeof result);                                          \
    }

#define PASSES(T, EXPRESSION)                                                                      \
    size_t at = 0, ahead = count * sizeof(T) < LOOK_AHEAD ? 0 : LOOK_AHEAD;                        \
    PASS(T, VECTOR_BYTES, EXPRESSION)                                                              \
    PASS(T, sizeof(T), EXPRESSION)

#define COMBINE(NAME, T, EXPRESSION)                                                               \
    static void NAME(void *out, const void *left, const void *right, size_t count) {               \
        PASSES(T, EXPRESSION)                                                                      \
    }

#define CHOOSE(MASK, YES, NO)                                                                      \
    (vector)(((MASK) & (__typeof__(MASK))(YES)) | (~(MASK) & (__typeof__(MASK))(NO)))
#define TRUTH(MASK) (vector)((MASK)&1)

#define ORDERINGS(NAME, T)                                                                         \
    COMBINE(min_##NAME, T, CHOOSE(b < a, b, a))                                                    \
    COMBINE(max_##NAME, T, CHOOSE(b > a, b, a))

/* Apart from order, signed and unsigned integers of one width behave alike. */
#define INTEGER_LOOPS(BITS)                                                                        \
    COMBINE(sum_##BITS, uint##BITS##_t, a + b)                                                     \
    COMBINE(prod_##BITS, uint##BITS##_t, (a * b))                                                  \
    COMBINE(land_##BITS, uint##BITS##_t, TRUTH((a != 0) & (b != 0)))                               \
    COMBINE(lor_##BITS, uint##BITS##_t, TRUTH((a | b) != 0))                                       \
    COMBINE(lxor_##BITS, uint##BITS##_t, TRUTH((a != 0) ^ (b != 0)))                               \
    COMBINE(band_##BITS, uint##BITS##_t, (a & b))                                                  \
    COMBINE(bor_##BITS, uint##BITS##_t, a | b)                                                     \
    COMBINE(bxor_##BITS, uint##BITS##_t, a ^ b)                                                    \
    ORDERINGS(i##BITS, int##BITS##_t)                                                              \
    ORDERINGS(u##BITS, uint##BITS##_t)                                                             \
    static void truth_##BITS(void *out, const void *in, size_t count) {                            \
        lor_##BITS(out, in, in, count);                                                            \
    }

INTEGER_LOOPS(8)
INTEGER_LOOPS(16)
INTEGER_LOOPS(32)
INTEGER_LOOPS(64)

/* Which NaN an instruction returns depends on the order of its operands, which the compiler
 * chooses, and on the CPU. Every NaN therefore becomes the same one. */
#define UNORDERED(X) ((X) != (X))
#define ONE_NAN(X) CHOOSE(UNORDERED(X), (vector){0} + NAN, X)

#define FLOAT_LOOPS(NAME, T)                                                                       \
    COMBINE(sum_##NAME, T, ONE_NAN(a + b))                                                         \
    COMBINE(prod_##NAME, T, ONE_NAN((a * b)))                                                      \
    COMBINE(min_##NAME, T,                                                                         \
            CHOOSE(UNORDERED(a) | UNORDERED(b), (vector){0} + NAN, CHOOSE(b < a, b, a)))           \
    COMBINE(max_##NAME, T,                                                                         \
            CHOOSE(UNORDERED(a) | UNORDERED(b), (vector){0} + NAN, CHOOSE(b > a, b, a)))           \
    static void divide_##NAME(void *out, const void *in, size_t count, int divisor) {              \
        const void *left = in, *right = in;                                                        \
        PASSES(T, a / (T)divisor)                                                                  \
    }

// NOLINTBEGIN(misc-redundant-expression): x != x finds NaN
FLOAT_LOOPS(f32, float)
FLOAT_LOOPS(f64, double)
// NOLINTEND(misc-redundant-expression)

/* The last vector may be partly filled. */
#define CONVERT(NAME, FROM, TO, FUNCTION)                                                          \
    static inline void NAME##_lanes(void *out, const void *in, size_t at, size_t lanes) {          \
        FROM from = {0};                                                                           \
        memcpy(&from, (const char *)in + at * sizeof from[0], lanes * sizeof from[0]);             \
        TO to = FUNCTION(from);                                                                    \
        memcpy((char *)out + at * sizeof to[0], &to, lanes * sizeof to[0]);                        \
    }                                                                                              \
    static void NAME(void *out, const void *in, size_t count) {                                    \
        size_t at = 0, lanes = sizeof(floats) / sizeof(float);                                     \
        for (; at + lanes <= count; at += lanes) NAME##_lanes(out, in, at, lanes);                 \
        if (at < count) NAME##_lanes(out, in, at, count - at);                                     \
    }

CONVERT(widen_f16, halves, floats, from_f16)
CONVERT(widen_bf16, halves, floats, from_bf16)
CONVERT(narrow_f16, floats, halves, to_f16)
CONVERT(narrow_bf16, floats, halves, to_bf16)

/* An integer mean is summed in a type that cannot overflow. */
__extension__ typedef __int128 int128;

#define EACH(FROM, TO, EXPRESSION)                                                                 \
    for (size_t i = 0; i < count; i++) {                                                           \
        FROM value;                                                                                \
        memcpy(&value, (const char *)in + i * sizeof value, sizeof value);                         \
        TO result = (TO)(EXPRESSION);                                                              \
        memcpy((char *)out + i * sizeof result, &result, sizeof result);                           \
    }

#define MEAN_CASTS(NAME, T, WIDE)                                                                  \
    static void widen_##NAME(void *out, const void *in, size_t count) { EACH(T, WIDE, value) }     \
    static void narrow_##NAME(void *out, const void *in, size_t count) { EACH(WIDE, T, value) }

MEAN_CASTS(i8, int8_t, int64_t)
MEAN_CASTS(u8, uint8_t, int64_t)
MEAN_CASTS(i16, int16_t, int64_t)
MEAN_CASTS(u16, uint16_t, int64_t)
MEAN_CASTS(i32, int32_t, int64_t)
MEAN_CASTS(u32, uint32_t, int64_t)
MEAN_CASTS(i64, int64_t, int128)
MEAN_CASTS(u64, uint64_t, int128)

static void sum_128(void *out, const void *in, const void *right, size_t count) {
    int128 other;
    EACH(int128, int128, (memcpy(&other, (const char *)right + i * 16, 16), value + other))
}
static void divide_64(void *out, const void *in, size_t count, int divisor) {
    EACH(int64_t, int64_t, value / divisor)
}
static void divide_128(void *out, const void *in, size_t count, int divisor) {
    EACH(int128, int128, value / divisor)
}

#define ARG_LOOP(NAME, VALUE, BEATS)                                                               \
    static void NAME(void *out, const void *left, const void *right, size_t count) {               \
        for (size_t at = 0; at < count * sizeof(covey_indexed); at += sizeof(covey_indexed)) {     \
            covey_indexed a, b;                                                                    \
            memcpy(&a, (const char *)left + at, sizeof a);                                         \
            memcpy(&b, (const char *)right + at, sizeof b);                                        \
            __typeof__(VALUE(a)) x = VALUE(a), y = VALUE(b);                                       \
            bool left_wins = x BEATS y || (UNORDERED(x) && !UNORDERED(y));                         \
            bool right_wins = y BEATS x || (UNORDERED(y) && !UNORDERED(x));                        \
            bool take_right = right_wins || (!left_wins && b.index < a.index);                     \
            memcpy((char *)out + at, take_right ? &b : &a, sizeof a);                              \
        }                                                                                          \
    }

#define ARG_LOOPS(NAME, T, EXPRESSION)                                                             \
    static inline T value_##NAME(covey_indexed pair) { return EXPRESSION; }                        \
    ARG_LOOP(argmin_##NAME, value_##NAME, <)                                                       \
    ARG_LOOP(argmax_##NAME, value_##NAME, >)

// NOLINTBEGIN(misc-redundant-expression): x != x finds NaN
ARG_LOOPS(i8, int8_t, pair.value.i8)
ARG_LOOPS(u8, uint8_t, pair.value.u8)
ARG_LOOPS(i16, int16_t, pair.value.i16)
ARG_LOOPS(u16, uint16_t, pair.value.u16)
ARG_LOOPS(i32, int32_t, pair.value.i32)
ARG_LOOPS(u32, uint32_t, pair.value.u32)
ARG_LOOPS(i64, int64_t, pair.value.i64)
ARG_LOOPS(u64, uint64_t, pair.value.u64)
ARG_LOOPS(f16, float, from_f16((halves){pair.value.u16})[0])
ARG_LOOPS(bf16, float, from_bf16((halves){pair.value.u16})[0])
ARG_LOOPS(f32, float, pair.value.f32)
ARG_LOOPS(f64, double, pair.value.f64)
// NOLINTEND(misc-redundant-expression)

// clang-format off
#define PLAIN(SIZE, LOOP) {SIZE, SIZE, .combine = LOOP}
#define LOGICAL(BITS, LOOP) {BITS / 8, BITS / 8, .combine = LOOP, .alone = truth_##BITS}
#define WIDENED(NAME, SIZE, WIDE_SIZE, LOOP, DIVIDE) \
    {SIZE, WIDE_SIZE, widen_##NAME, LOOP, DIVIDE, .narrow = narrow_##NAME}

#define ARG_ENTRIES(NAME) \
    [COVEY_ARGMIN] = PLAIN(sizeof(covey_indexed), argmin_##NAME), \
    [COVEY_ARGMAX] = PLAIN(sizeof(covey_indexed), argmax_##NAME)

#define INTEGER_ROW(NAME, BITS, WIDE) { \
    [COVEY_SUM] = PLAIN(BITS / 8, sum_##BITS), [COVEY_PROD] = PLAIN(BITS / 8, prod_##BITS), \
    [COVEY_MIN] = PLAIN(BITS / 8, min_##NAME), [COVEY_MAX] = PLAIN(BITS / 8, max_##NAME), \
    [COVEY_AVG] = WIDENED(NAME, BITS / 8, WIDE / 8, sum_##WIDE, divide_##WIDE), \
    [COVEY_LAND] = LOGICAL(BITS, land_##BITS), [COVEY_LOR] = LOGICAL(BITS, lor_##BITS), \
    [COVEY_LXOR] = LOGICAL(BITS, lxor_##BITS), [COVEY_BAND] = PLAIN(BITS / 8, band_##BITS), \
    [COVEY_BOR] = PLAIN(BITS / 8, bor_##BITS), [COVEY_BXOR] = PLAIN(BITS / 8, bxor_##BITS), \
    ARG_ENTRIES(NAME)}

#define HALF_ROW(NAME) { \
    [COVEY_SUM] = WIDENED(NAME, 2, 4, sum_f32, NULL), \
    [COVEY_PROD] = WIDENED(NAME, 2, 4, prod_f32, NULL), \
    [COVEY_MIN] = WIDENED(NAME, 2, 4, min_f32, NULL), \
    [COVEY_MAX] = WIDENED(NAME, 2, 4, max_f32, NULL), \
    [COVEY_AVG] = WIDENED(NAME, 2, 4, sum_f32, divide_f32), \
    ARG_ENTRIES(NAME)}

#define FLOAT_ROW(NAME, SIZE) { \
    [COVEY_SUM] = PLAIN(SIZE, sum_##NAME), [COVEY_PROD] = PLAIN(SIZE, prod_##NAME), \
    [COVEY_MIN] = PLAIN(SIZE, min_##NAME), [COVEY_MAX] = PLAIN(SIZE, max_##NAME), \
    [COVEY_AVG] = {SIZE, SIZE, .combine = sum_##NAME, .divide = divide_##NAME}, \
    ARG_ENTRIES(NAME)}

const reducer_table ISA_NAME(reducers) = {
    [COVEY_I8] = INTEGER_ROW(i8, 8, 64),     [COVEY_U8] = INTEGER_ROW(u8, 8, 64),
    [COVEY_I16] = INTEGER_ROW(i16, 16, 64),  [COVEY_U16] = INTEGER_ROW(u16, 16, 64),
    [COVEY_I32] = INTEGER_ROW(i32, 32, 64),  [COVEY_U32] = INTEGER_ROW(u32, 32, 64),
    [COVEY_I64] = INTEGER_ROW(i64, 64, 128), [COVEY_U64] = INTEGER_ROW(u64, 64, 128),
    [COVEY_F16] = HALF_ROW(f16),             [COVEY_BF16] = HALF_ROW(bf16),
    [COVEY_F32] = FLOAT_ROW(f32, 4),         [COVEY_F64] = FLOAT_ROW(f64, 8),
};
// clang-format on
