/* vw's hashing: MurmurHash3_x86_32, except that a name of digits stands for its value. */
#ifndef COVEY_LEARN_LINEAR_HASH_H
#define COVEY_LEARN_LINEAR_HASH_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { CONSTANT_HASH = 11650396, INTERACTION_PRIME = 16777619, NGRAM_PRIME = 27942141 };

/* Macros, so that they serve a word and a vector of words alike. */
#define ROTATE(x, by) ((x) << (by) | (x) >> (32 - (by)))
#define MURMUR_SCRAMBLE(word) (ROTATE((word)*0xcc9e2d51U, 15) * 0x1b873593U)
#define MURMUR_STEP(hash) (ROTATE(hash, 13) * 5U + 0xe6546b64U)
#define MURMUR_FINISH(hash, length)                                                                \
    ((hash) ^= (length), (hash) = ((hash) ^ (hash) >> 16) * 0x85ebca6bU,                           \
     (hash) = ((hash) ^ (hash) >> 13) * 0xc2b2ae35U, (hash) ^= (hash) >> 16)

/* Reads up to 4 bytes past the end. */
static inline uint32_t murmur(const char *text, uint32_t length, uint32_t hash) {
    uint32_t word, left = length;
    for (;; text += 4, left -= 4) {
        memcpy(&word, text, 4);
        if (left < 4) break;
        hash ^= MURMUR_SCRAMBLE(word);
        hash = MURMUR_STEP(hash);
    }
    word &= (1U << 8 * left) - 1;
    hash ^= MURMUR_SCRAMBLE(word);
    MURMUR_FINISH(hash, length);
    return hash;
}

/* The number whose eight decimal digits are these bytes, the lowest byte first. */
static inline uint32_t eight_digits(uint64_t digits) {
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
    return (uint32_t)(digits * 10000 + (digits >> 32));
}

/* The value of a string of digits, modulo 2^32. Reads up to 8 bytes past the end. */
static inline uint32_t digits_value(const char *text, uint32_t length) {
    if (!length) return 0;
    uint32_t head = length < 8 ? length : 8;
    uint64_t word;
    memcpy(&word, text, 8);
    uint32_t value = eight_digits((word & 0x0f0f0f0f0f0f0f0fU) << (64 - 8 * head));
    for (uint32_t i = head; i < length; i++) value = value * 10 + (uint32_t)(text[i] - '0');
    return value;
}

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool all_digits(const char *text, size_t length) {
    while (length && is_digit(*text)) text++, length--;
    return !length;
}

static inline uint32_t hash_name(const char *text, uint32_t length, uint32_t seed, bool hash_all) {
    if (hash_all || !all_digits(text, length)) return murmur(text, length, seed);
    return digits_value(text, length) + seed;
}

#endif
