#include "conformance/model.h"

#include "conformance/harness.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef __int128 int128;

/* Inputs repeat after a prime number of elements, so large cases need few sequential answers. */
static size_t period_of(const model *self) { return self->size <= 64 ? 251 : 3; }

static bool is_float(covey_type type) { return type >= COVEY_F16 && type <= COVEY_F64; }
static bool is_arg(covey_op op) { return op == COVEY_ARGMIN || op == COVEY_ARGMAX; }
static int fraction_bits(covey_type type) { return type == COVEY_F16 ? 10 : 7; }
static int exponent_bias(covey_type type) { return type == COVEY_F16 ? 15 : 127; }

double half_value(covey_type type, uint16_t bits) {
    int width = fraction_bits(type), bias = exponent_bias(type);
    int exponent = (bits & 0x7fff) >> width, fraction = bits & ((1 << width) - 1);
    double size = exponent == 2 * bias + 1 ? (fraction ? NAN : INFINITY)
                  : exponent == 0          ? ldexp(fraction, 1 - bias - width)
                                  : ldexp(fraction + (1 << width), exponent - bias - width);
    return bits & 0x8000 ? -size : size;
}

uint16_t half_nearest(covey_type type, double value) {
    int width = fraction_bits(type), bias = exponent_bias(type), infinity = (2 * bias + 1) << width;
    if (isnan(value)) return (uint16_t)(infinity | 1 << (width - 1));
    int sign = signbit(value) ? 0x8000 : 0;
    if (isinf(value)) return (uint16_t)(sign | infinity);
    int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
    int bits =
        ((exponent + bias - 1) << width) + (int)nearbyint(ldexp(fabs(value), width - exponent));
    return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

static void store_float(covey_type type, double value, void *to) {
    float single = (float)value;
    uint16_t half = type < COVEY_F32 ? half_nearest(type, value) : 0;
    const void *from = type == COVEY_F64   ? (void *)&value
                       : type == COVEY_F32 ? (void *)&single
                                           : &half;
    memcpy(to, from, covey_type_size(type));
}

static double float_input(const model *self, int rank, size_t index) {
    static const double factors[] = {1, -1, 1, -1, 1, 2, 0.5, 1.5};
    uint64_t bits = random_at(self->seed, (uint64_t)rank, index);
    if (self->op == COVEY_PROD) return factors[bits % (rank < 12 ? 8 : 7)];
    if (is_arg(self->op)) return (double)(bits % 5) - 2.5;
    return ldexp((double)(bits % 255) - 127, (int)(bits >> 32 & 7) - 4);
}

static int128 integer_input(const model *self, int rank, size_t index) {
    uint64_t bits = random_at(self->seed, (uint64_t)rank, index);
    int width = 8 * (int)covey_type_size(self->type);
    if (self->op == COVEY_PROD) bits |= 1;
    if (is_arg(self->op)) bits = bits % 5 - 2;
    /* Whole columns of mostly true and mostly false, so that each answer occurs. */
    if (self->op >= COVEY_LAND && self->op <= COVEY_LXOR && (bits % 16 == 0) == index % 2) bits = 0;
    int128 value = bits & (UINT64_MAX >> (64 - width));
    bool is_signed = self->type == COVEY_I8 || self->type == COVEY_I16 || self->type == COVEY_I32 ||
                     self->type == COVEY_I64;
    return is_signed && value >> (width - 1) ? value - ((int128)1 << width) : value;
}

static int64_t index_input(const model *self, int rank, size_t index) {
    return (int64_t)(random_at(~self->seed, (uint64_t)rank, index) % 64) * 4096 + rank - 1000;
}

static void compose(void *left, const void *right, size_t count, void *context) {
    size_t size = (size_t)(uintptr_t)context;
    unsigned char *f = left;
    const unsigned char *g = right;
    for (; count > 0; count--, f += size, g += size) {
        for (size_t i = 0; i + 1 < size; i += 2) {
            f[i] = (unsigned char)(f[i] * g[i]);
            f[i + 1] = (unsigned char)(f[i + 1] * g[i] + g[i + 1]);
        }
        if (size % 2) f[size - 1] = (unsigned char)(f[size - 1] + g[size - 1]);
    }
}

static void one_input(const model *self, int rank, size_t index, unsigned char *to) {
    if (self->type == COVEY_CUSTOM) {
        uint64_t bits = random_at(self->seed, (uint64_t)rank, index);
        for (size_t i = 0; i < self->size; i++)
            to[i] = (unsigned char)((bits >> (i % 7 * 8)) + i / 7) | (i % 2 == 0);
        return;
    }
    memset(to, 0, self->size);
    if (is_float(self->type)) {
        store_float(self->type, float_input(self, rank, index), to);
    } else {
        int128 value = integer_input(self, rank, index);
        memcpy(to, &value, covey_type_size(self->type));
    }
    int64_t place = index_input(self, rank, index);
    if (is_arg(self->op)) memcpy(to + offsetof(covey_indexed, index), &place, sizeof place);
}

static int128 integer_answer(const model *self, int ranks, size_t index) {
    int128 result = integer_input(self, 0, index);
    if (self->op >= COVEY_LAND && self->op <= COVEY_LXOR) result = result != 0;
    for (int rank = 1; rank < ranks; rank++) {
        int128 next = integer_input(self, rank, index);
        switch (self->op) {
        case COVEY_PROD: result = (int128)(uint64_t)((uint64_t)result * (uint64_t)next); break;
        case COVEY_MIN: result = next < result ? next : result; break;
        case COVEY_MAX: result = next > result ? next : result; break;
        case COVEY_LAND: result = result && next; break;
        case COVEY_LOR: result = result || next; break;
        case COVEY_LXOR: result = !result != !next; break;
        case COVEY_BAND: result &= next; break;
        case COVEY_BOR: result |= next; break;
        case COVEY_BXOR: result ^= next; break;
        default: result += next;
        }
    }
    return self->op == COVEY_AVG ? result / ranks : result;
}

static double float_answer(const model *self, int ranks, size_t index) {
    double result = float_input(self, 0, index);
    for (int rank = 1; rank < ranks; rank++) {
        double next = float_input(self, rank, index);
        switch (self->op) {
        case COVEY_PROD: result *= next; break;
        case COVEY_MIN: result = fmin(result, next); break;
        case COVEY_MAX: result = fmax(result, next); break;
        default: result += next;
        }
    }
    if (self->op != COVEY_AVG) return result;
    return self->type == COVEY_F64 ? result / ranks : (float)result / (float)ranks;
}

static int arg_winner(const model *self, int ranks, size_t index) {
    int best = 0, sign = self->op == COVEY_ARGMAX ? 1 : -1;
    for (int rank = 1; rank < ranks; rank++) {
        double lead =
            is_float(self->type)
                ? float_input(self, rank, index) - float_input(self, best, index)
                : (double)(integer_input(self, rank, index) - integer_input(self, best, index));
        if (lead * sign > 0 ||
            (lead == 0 && index_input(self, rank, index) < index_input(self, best, index)))
            best = rank;
    }
    return best;
}

/* `to` has room for two elements. */
static void one_answer(const model *self, int ranks, size_t index, unsigned char *to) {
    if (self->type == COVEY_CUSTOM) {
        one_input(self, 0, index, to);
        for (int rank = 1; rank < ranks; rank++) {
            one_input(self, rank, index, to + self->size);
            compose(to, to + self->size, 1, (void *)(uintptr_t)self->size);
        }
    } else if (is_arg(self->op)) {
        one_input(self, arg_winner(self, ranks, index), index, to);
    } else if (is_float(self->type)) {
        store_float(self->type, float_answer(self, ranks, index), to);
    } else {
        int128 value = integer_answer(self, ranks, index);
        memcpy(to, &value, self->size);
    }
}

bool model_builtin(covey_type type, covey_op op, model *made) {
    *made = (model){type, op, is_arg(op) ? sizeof(covey_indexed) : covey_type_size(type), 0};
    return !is_float(type) || op < COVEY_LAND || is_arg(op);
}

covey_status model_custom(size_t size, model *made) {
    *made = (model){.type = COVEY_CUSTOM, .size = size};
    covey_op_spec spec = {"compose", size, compose, (void *)(uintptr_t)size, false};
    return covey_op_create(&spec, &made->op);
}

void model_input(const model *self, int rank, void *to, size_t count) {
    unsigned char *bytes = to;
    size_t done = 0;
    for (; done < count && done < period_of(self); done++)
        one_input(self, rank, done, bytes + done * self->size);
    for (; done < count; done *= 2)
        memcpy(bytes + done * self->size, bytes,
               (done < count - done ? done : count - done) * self->size);
}

bool model_agrees(const model *self, int ranks, const void *found, size_t first, size_t count) {
    const unsigned char *bytes = found;
    size_t period = period_of(self);
    unsigned char *answer = malloc(2 * self->size);
    bool agrees = answer;
    for (size_t i = 0; agrees && i < count && i < period; i++) {
        one_answer(self, ranks, (first + i) % period, answer);
        agrees = memcmp(answer, bytes + i * self->size, self->size) == 0;
    }
    free(answer);
    return agrees && (count <= period || memcmp(bytes, bytes + period * self->size,
                                                (count - period) * self->size) == 0);
}
