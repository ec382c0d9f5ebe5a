/* The cells of a table as categories, however they are spelled. */
#ifndef COVEY_LEARN_LINEAR_CATEGORY_H
#define COVEY_LEARN_LINEAR_CATEGORY_H

#include "learn/linear/class_names.h"
#include "learn/linear/token.h"

#include <covey/status.h>

/* A category or a class, spelled one way: see plain_spelling and bare_name. Up to two letters keep
 * their case, since codes such as p and P differ in no more. The caller frees it; NULL when out of
 * memory. */
char *plain_category(const char *cell);

/* Respelling is slow, and few categories fill a column. Start from {0}; array_free the entries. */
typedef struct category_memo {
    struct memo_entry *entries;
} category_memo;

/* The hash of a cell's plain_category. Up to 8 bytes are loaded from its NUL on, unless it is "".
 */
covey_status hash_category(category_memo *memo, const char *cell, uint32_t seed, uint32_t *hash);

/* The highest bit of each byte that is 0. */
static inline uint64_t zero_bytes(uint64_t word) {
    return ~(((word & 0x7f * EACH_BYTE) + 0x7f * EACH_BYTE) | word) & 0x80 * EACH_BYTE;
}

/* The bytes of a cell before its NUL, up to eight, and zeros for the rest. */
static inline uint64_t load_text(const char *cell, uint32_t *length) {
    uint64_t word;
    memcpy(&word, cell, sizeof word);
    const uint64_t ends = zero_bytes(word);
    *length = ends ? (uint32_t)__builtin_ctzll(ends) / 8 : 8;
    return word & (((ends & -ends) >> 7) - 1);
}

/* A label that is a number, with either decimal mark, or a flag such as yes. */
bool label_value(const char *cell, double *value);

/* The class whose name has the value of this label, as 1 has that of +1.0 and True; or NULL. */
const class_name *class_of_value(const class_names *names, const char *cell);

#endif
