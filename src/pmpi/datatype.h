/* What the drop-in knows of a datatype, and the packing of its elements into plain bytes. */
#ifndef COVEY_PMPI_DATATYPE_H
#define COVEY_PMPI_DATATYPE_H

#include "os/hot.h"
#include "pmpi/call.h"
#include <covey/types.h>

typedef struct datatype {
    MPI_Datatype handle; /* 0 in an empty slot of the table */
    size_t size, true_extent;
    MPI_Aint extent, true_lb;
    bool dense; /* an element's bytes lie together, in the order in which they are sent */
    bool tight; /* dense, and so are several elements */

    /* Sets of OPERATOR_BIT: the predefined operators that MPI defines on it, and those for which an
     * element is `parts` values of the type `native`. */
    uint32_t operators, native_operators;
    covey_type native;
    uint8_t parts;
} datatype;

enum { DATATYPE_TABLE_BITS = 8 };

extern datatype datatype_table[1 << DATATYPE_TABLE_BITS];

void datatypes_open(void);

/* One of the usual predefined types, whose true_lb is 0; otherwise NULL. */
HOT_INLINE const datatype *datatype_predefined(MPI_Datatype handle) {
    for (unsigned slot = handle_slot(HANDLE_BITS(handle), DATATYPE_TABLE_BITS);;
         slot = (slot + 1) % (1 << DATATYPE_TABLE_BITS)) {
        if (!datatype_table[slot].handle) return NULL;
        if (datatype_table[slot].handle == handle) return &datatype_table[slot];
    }
}

const datatype *datatype_derived(MPI_Datatype handle);

/* Any type; NULL if it is null or not committed. */
static inline const datatype *datatype_find(MPI_Datatype handle) {
    const datatype *type = datatype_predefined(handle);
    return type ? type : datatype_derived(handle);
}

/* Whether `count` elements are the very bytes that packing them would give. */
static inline bool datatype_is_run(const datatype *type, size_t count) {
    return count == 1 ? type->dense : type->tight;
}

/* The lowest byte of the element at `buffer`, which may be MPI_BOTTOM. */
static inline char *datatype_start(const datatype *type, const void *buffer) {
    return (char *)((uintptr_t)buffer + (uintptr_t)type->true_lb);
}

bool datatype_pack(const datatype *type, const void *buffer, size_t count, char *packed);
bool datatype_unpack(const datatype *type, const char *packed, size_t count, void *buffer);

#endif
