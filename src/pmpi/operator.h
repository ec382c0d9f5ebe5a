/* MPI's operators, as covey's. */
#ifndef COVEY_PMPI_OPERATOR_H
#define COVEY_PMPI_OPERATOR_H

#include "pmpi/datatype.h"

/* Predefined operators are numbered as covey's, with COVEY_ARGMIN for MPI_MINLOC. */
enum { OPERATOR_INVALID = 30, OPERATOR_USER = 31, OPERATOR_TABLE_BITS = 6 };

#define OPERATOR_BIT(number) (1u << (number))
enum {
    ARITHMETIC_OPERATORS = OPERATOR_BIT(COVEY_SUM) | OPERATOR_BIT(COVEY_PROD),
    ORDER_OPERATORS = OPERATOR_BIT(COVEY_MIN) | OPERATOR_BIT(COVEY_MAX),
    LOGICAL_OPERATORS =
        OPERATOR_BIT(COVEY_LAND) | OPERATOR_BIT(COVEY_LOR) | OPERATOR_BIT(COVEY_LXOR),
    BITWISE_OPERATORS =
        OPERATOR_BIT(COVEY_BAND) | OPERATOR_BIT(COVEY_BOR) | OPERATOR_BIT(COVEY_BXOR),
    LOCATION_OPERATORS = OPERATOR_BIT(COVEY_ARGMIN) | OPERATOR_BIT(COVEY_ARGMAX)
};

typedef struct operator_entry {
    MPI_Op handle; /* 0 in an empty slot */
    int number;
} operator_entry;

extern operator_entry operator_table[1 << OPERATOR_TABLE_BITS];

void operators_open(void);

HOT_INLINE int operator_number(MPI_Op handle) {
    for (unsigned slot = handle_slot(HANDLE_BITS(handle), OPERATOR_TABLE_BITS);;
         slot = (slot + 1) % (1 << OPERATOR_TABLE_BITS)) {
        if (!operator_table[slot].handle) return handle ? OPERATOR_USER : OPERATOR_INVALID;
        if (operator_table[slot].handle == handle) return operator_table[slot].number;
    }
}

/* A covey operator on packed elements that combines them with MPI_Reduce_local. It serves all that
 * covey has no kernel for, with MPI's own arithmetic and the user's functions in any language. */
typedef struct local_reducer local_reducer;

local_reducer *local_reducer_create(void);
void local_reducer_free(local_reducer *self);

/* The operator is for COVEY_CUSTOM, and good until the next use. False if memory is short. */
bool local_reducer_use(local_reducer *self, const datatype *type, MPI_Op handle, size_t count,
                       covey_op *op);

/* Whether MPI refused to combine since the last use began. */
bool local_reducer_failed(const local_reducer *self);

#endif
