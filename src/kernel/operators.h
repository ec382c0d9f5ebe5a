/* Finds the reducer for a type and an operator, built in or the user's. */
#ifndef COVEY_KERNEL_OPERATORS_H
#define COVEY_KERNEL_OPERATORS_H

#include "kernel/kernels.h"
#include "os/hot.h"

enum { MAX_ELEMENT_BYTES = 1 << 30 };

SLOW_PATH const reducer *operator_find_user(covey_type type, covey_op op);

/* NULL, with the thread's message set, if the two do not go together. */
static inline const reducer *operator_find(covey_type type, covey_op op) {
    if ((unsigned)type < BUILTIN_TYPES && (unsigned)op < BUILTIN_OPS &&
        (*builtin_reducers)[type][op].size)
        return &(*builtin_reducers)[type][op];
    return operator_find_user(type, op);
}

/* What ranks compare: handles differ between processes, but this does not. `op` must be valid. */
uint32_t operator_user_identity(covey_op op);
static inline uint32_t operator_identity(covey_op op) {
    return op < BUILTIN_OPS ? (uint32_t)op : operator_user_identity(op);
}

/* For messages. */
void operator_describe(uint32_t identity, char *text, size_t capacity);
const char *type_name(covey_type type);

/* 0 for what is not a built-in type. */
static inline size_t type_size(covey_type type) {
    return (unsigned)type < BUILTIN_TYPES ? (*builtin_reducers)[type][COVEY_SUM].size : 0;
}

#endif
