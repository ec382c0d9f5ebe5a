/* Numbers whose length the parser knows. All of these read up to 32 bytes past the end. */
#ifndef COVEY_LEARN_LINEAR_TOKEN_H
#define COVEY_LEARN_LINEAR_TOKEN_H

#include "learn/linear/hash.h"

typedef enum token_kind { NUMBER, BAD_NUMBER, TEXT } token_kind;

#define EACH_BYTE 0x0101010101010101U

/* Eight bytes, with each digit replaced by its value. */
static inline uint64_t load_digits(const char *text) {
    uint64_t word;
    memcpy(&word, text, 8);
    return word ^ '0' * EACH_BYTE;
}

/* The lowest bit of each byte that is no digit, and perhaps of some after it. */
static inline uint64_t not_digits(uint64_t word) {
    return ((word + 0x76 * EACH_BYTE) | word) >> 7 & EACH_BYTE;
}

/* A LIBSVM index. Past 2^63 only its last 32 bits, which are its hash, are kept. */
static inline bool read_index(const char *text, uint32_t length, uint64_t *index) {
    if (length - 1 >= 8) {
        *index = 0;
        if (!length || !all_digits(text, length)) return false;
        for (uint32_t i = 0; i < length; i++) {
            uint64_t longer = *index * 10 + (uint64_t)(text[i] - '0');
            *index = *index > INT64_MAX / 10 ? 1ULL << 63 | (uint32_t)longer : longer;
        }
        return true;
    }
    uint64_t word = load_digits(text) << (64 - 8 * length);
    *index = eight_digits(word);
    return !not_digits(word);
}

/* Up to 8 characters of digits and at most one point, as most values are, without a branch. */
static inline bool read_short_decimal(const char *text, uint32_t length, float *value) {
    static const double tenths[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    if (length - 1 >= 8) return false;
    uint64_t word = load_digits(text) << (64 - 8 * length), others = not_digits(word);
    if ((word & others * 0xff) != others * ('.' ^ '0') || others & (others - 1) ||
        (others && length == 1))
        return false;
    uint64_t before = others - (others != 0);
    word = (word & before) << 8 | (word & ~(before | others * 0xff));
    *value = (float)(eight_digits(word) / tenths[__builtin_clzll(others | 1) / 8 * (others != 0)]);
    return true;
}

/* Any spelling of a value; `length` is not 0. */
token_kind read_any_number(const char *text, uint32_t length, float *value);

#endif
