/* Splitting and hashing text without a branch on any name's length. */
#include "learn/linear/hash.h"
#include "learn/linear/kernels/vector.h"

static size_t find_stops(const char *text, size_t bytes, uint32_t *stops) {
    uint32_t *next = stops;
    for (size_t at = 0; at < bytes; at += 64) {
        uint64_t found = 0;
        for (int part = 0; part < 64; part += VECTOR_BYTES) {
            octets v = AT(const octets, text + at + part);
            found |= byte_bits((octets)((v <= ' ') | (v == ':') | (v == '|'))) << part;
        }
        if (bytes - at < 64) found &= (1ULL << (bytes - at)) - 1;
        /* Writing more than was found keeps the number of rounds predictable. */
        uint32_t *end = next + __builtin_popcountll(found);
        do {
#pragma GCC unroll 16
            for (int i = 0; i < MAX_LANES; i++, found &= found - 1)
                *next++ = (uint32_t)at + (uint32_t)__builtin_ctzll(found | 1ULL << 63);
        } while (found);
        next = end;
    }
    return (size_t)(next - stops);
}

/* Takes in one word of each name, of which `left` bytes remain. */
INLINE void absorb(words word, ints left, words *hash, words *not_digits) {
    ints whole = left >= 4;
    word ^= 0x30303030U;
    words kept =
        (words)(whole | ((left >= 1) & 0xff) | ((left >= 2) & 0xff00) | ((left >= 3) & 0xff0000));
    *not_digits |= ((word + 0x76767676U) | word) & kept & 0x80808080U;
    word = (word ^ 0x30303030U) & kept;
    *hash ^= MURMUR_SCRAMBLE(word);
    *hash = (words)choose(whole, (ints)MURMUR_STEP(*hash), (ints)*hash);
}

static void hash_names(const char *text, uint32_t *starts, uint32_t *lengths, size_t count,
                       bool hash_all, uint32_t *hashes) {
    AT(words, starts + count) = AT(words, lengths + count) = (words){0};
    for (size_t i = 0; i < count; i += LANES) {
        words length = AT(words, lengths + i), seed = AT(words, hashes + i);
        words hash = seed, not_digits = {0};
        ints left = (ints)length;
        uint32_t later[LANES];
        for (const uint32_t *from = starts + i;; from = later) {
            floats fields[4];
            load_records(text, 1, from, fields);
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++, left -= 4)
                absorb((words)fields[k], left, &hash, &not_digits);
            if (!lane_bits(left > 0)) break;
            AT(words, later) = AT(const words, from) + ((words)(left > 0) & 16);
        }
        MURMUR_FINISH(hash, length);
        ints unhashed = hash_all ? length == 0 : not_digits == 0;
        AT(ints, hashes + i) = choose(unhashed, (ints)seed, (ints)hash);
        for (uint32_t numbers = lane_bits(unhashed & (length != 0)); numbers;
             numbers &= numbers - 1) {
            size_t j = i + (size_t)__builtin_ctz(numbers);
            hashes[j] += digits_value(text + starts[j], lengths[j]);
        }
    }
}
