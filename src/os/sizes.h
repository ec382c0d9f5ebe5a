/* Arithmetic on sizes that several layers need. */
#ifndef COVEY_OS_SIZES_H
#define COVEY_OS_SIZES_H

#include <stddef.h>

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

#endif
