/* FNV-1a, for names that must fit a fixed space. */
#ifndef COVEY_OS_HASH_H
#define COVEY_OS_HASH_H

#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* The terminator counts, so that a list of texts hashes as a list. */
static inline uint64_t hash_text(uint64_t hash, const char *text) {
    do hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}

#endif
