#include "pmpi/datatype.h"

#include "pmpi/host.h"
#include "pmpi/operator.h"
#include <pthread.h>
#include <stdlib.h>

datatype datatype_table[1 << DATATYPE_TABLE_BITS];

static int attribute_key;

/* Fills in all but the operators, as if the bytes were known to be in order. */
static bool measure(MPI_Datatype handle, datatype *type) {
    const mpi_library *mpi = beneath();
    MPI_Count size, lb, extent, true_lb, true_extent;
    if (mpi->Type_size_x(handle, &size) != MPI_SUCCESS || size < 0 ||
        mpi->Type_get_extent_x(handle, &lb, &extent) != MPI_SUCCESS ||
        mpi->Type_get_true_extent_x(handle, &true_lb, &true_extent) != MPI_SUCCESS)
        return false;
    *type = (datatype){handle,           (size_t)size,      (size_t)true_extent,
                       (MPI_Aint)extent, (MPI_Aint)true_lb, .dense = size == true_extent};
    type->tight = type->dense && extent == size;
    return true;
}

/* The groups of types in the MPI standard's "Predefined Reduction Operations". */
typedef enum family {
    TEXT,
    C_SIGNED,
    C_UNSIGNED,
    FORTRAN_INTEGER,
    FLOATING,
    EXTENDED,
    COMPLEX,
    C_LOGICAL,
    FORTRAN_LOGICAL,
    BYTE,
    PAIR
} family;

static void set_operators(datatype *type, family kin) {
    enum { REAL = ARITHMETIC_OPERATORS | ORDER_OPERATORS, INTEGER = REAL | BITWISE_OPERATORS };
    static const struct {
        uint32_t defined, native;
    } sets[] = {[C_SIGNED] = {INTEGER | LOGICAL_OPERATORS, INTEGER | LOGICAL_OPERATORS},
                [C_UNSIGNED] = {INTEGER | LOGICAL_OPERATORS, INTEGER | LOGICAL_OPERATORS},
                [FORTRAN_INTEGER] = {INTEGER, INTEGER},
                [FLOATING] = {REAL, REAL},
                [EXTENDED] = {REAL, 0},
                [COMPLEX] = {ARITHMETIC_OPERATORS, OPERATOR_BIT(COVEY_SUM)},
                [C_LOGICAL] = {LOGICAL_OPERATORS, LOGICAL_OPERATORS},
                [FORTRAN_LOGICAL] = {LOGICAL_OPERATORS, 0}, /* .TRUE. need not be 1 */
                [BYTE] = {BITWISE_OPERATORS, BITWISE_OPERATORS},
                [PAIR] = {LOCATION_OPERATORS, 0}};
    static const covey_type signed_types[] = {COVEY_I8, COVEY_I16, COVEY_I32, COVEY_I64},
                            unsigned_types[] = {COVEY_U8, COVEY_U16, COVEY_U32, COVEY_U64},
                            real_types[] = {COVEY_F32, COVEY_F64, COVEY_CUSTOM, COVEY_CUSTOM};
    const covey_type *candidates = kin == FLOATING || kin == COMPLEX           ? real_types
                                   : kin == C_SIGNED || kin == FORTRAN_INTEGER ? signed_types
                                                                               : unsigned_types;
    type->operators = sets[kin].defined;
    type->parts = kin == COMPLEX ? 2 : 1;
    for (int i = 0; i < 4; i++) {
        if (covey_type_size(candidates[i]) * type->parts != type->size) continue;
        type->native = candidates[i];
        type->native_operators = sets[kin].native;
    }
}

static void add_family(family kin, const MPI_Datatype *handles, size_t count) {
    for (size_t i = 0; i < count; i++) {
        datatype type;
        if (!handles[i] || handles[i] == beneath()->null_type || datatype_predefined(handles[i]) ||
            !measure(handles[i], &type) || type.size == 0)
            continue;
        set_operators(&type, kin);
        unsigned slot = handle_slot(HANDLE_BITS(type.handle), DATATYPE_TABLE_BITS);
        while (datatype_table[slot].handle) slot = (slot + 1) % (1 << DATATYPE_TABLE_BITS);
        datatype_table[slot] = type;
    }
}

#define ADD(kin, ...)                                                                              \
    do {                                                                                           \
        const MPI_Datatype handles[] = {__VA_ARGS__};                                              \
        add_family(kin, handles, sizeof handles / sizeof(MPI_Datatype));                           \
    } while (0)

/* The commonest come first, so that they get the slots that are found at once. */
static void add_predefined(void) {
    ADD(FLOATING, MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL);
    ADD(BYTE, MPI_BYTE);
    ADD(C_SIGNED, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T,
        MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
    ADD(TEXT, MPI_CHAR, MPI_WCHAR, MPI_CHARACTER, MPI_PACKED);
    ADD(C_UNSIGNED, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
        MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T);
    ADD(FORTRAN_INTEGER, MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT);
    ADD(EXTENDED, MPI_LONG_DOUBLE);
    ADD(COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
        MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_COMPLEX,
        MPI_DOUBLE_COMPLEX);
    ADD(C_LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL);
    ADD(FORTRAN_LOGICAL, MPI_LOGICAL);
    ADD(PAIR, MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT,
        MPI_LONG_DOUBLE_INT, MPI_2REAL, MPI_2DOUBLE_PRECISION, MPI_2INTEGER);
#ifdef MPI_INTEGER8 /* an MPI that was built without Fortran lacks these */
    ADD(FORTRAN_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8);
    ADD(FLOATING, MPI_REAL4, MPI_REAL8);
    ADD(COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16);
#endif
}

static int copy_nothing(MPI_Datatype handle, int key, void *extra, void *value, void *copy,
                        int *copied) {
    (void)handle, (void)key, (void)extra, (void)value, (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

static int forget(MPI_Datatype handle, int key, void *value, void *extra) {
    (void)handle, (void)key, (void)extra;
    free(value);
    return MPI_SUCCESS;
}

void datatypes_open(void) {
    const mpi_library *mpi = beneath();
    /* This MPI may lack a type that the header has. It reports that on one of these two. */
    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Errhandler handlers[2];
    for (int i = 0; i < 2; i++) {
        mpi->Comm_get_errhandler(comms[i], &handlers[i]);
        mpi->Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    }
    add_predefined();
    for (int i = 0; i < 2; i++) {
        mpi->Comm_set_errhandler(comms[i], handlers[i]);
        mpi->Errhandler_free(&handlers[i]);
    }
    mpi->Type_create_keyval(copy_nothing, forget, &attribute_key, NULL);
}

/* How a derived type was made. */
typedef struct recipe {
    int combiner;
    MPI_Count integer_count, address_count, large_count, part_count;
    int *integers;
    MPI_Aint *addresses;
    MPI_Count *larges;
    MPI_Datatype *parts;
} recipe;

static recipe envelope_of(MPI_Datatype handle) {
    recipe made = {.combiner = MPI_COMBINER_NAMED};
#if MPI_VERSION >= 4
    if (beneath()->Type_get_envelope_c) {
        beneath()->Type_get_envelope_c(handle, &made.integer_count, &made.address_count,
                                       &made.large_count, &made.part_count, &made.combiner);
        return made;
    }
#endif
    int integers = 0, addresses = 0, parts = 0;
    beneath()->Type_get_envelope(handle, &integers, &addresses, &parts, &made.combiner);
    return (recipe){made.combiner, integers, addresses, .part_count = parts};
}

static bool read_contents(MPI_Datatype handle, recipe *made) {
    made->integers = calloc((size_t)made->integer_count + 1, sizeof(int));
    made->addresses = calloc((size_t)made->address_count + 1, sizeof(MPI_Aint));
    made->larges = calloc((size_t)made->large_count + 1, sizeof(MPI_Count));
    made->parts = calloc((size_t)made->part_count, sizeof(MPI_Datatype));
    if (!made->integers || !made->addresses || !made->larges || !made->parts) return false;
#if MPI_VERSION >= 4
    if (made->large_count)
        return beneath()->Type_get_contents_c(handle, made->integer_count, made->address_count,
                                              made->large_count, made->part_count, made->integers,
                                              made->addresses, made->larges,
                                              made->parts) == MPI_SUCCESS;
#endif
    return beneath()->Type_get_contents(handle, (int)made->integer_count, (int)made->address_count,
                                        (int)made->part_count, made->integers, made->addresses,
                                        made->parts) == MPI_SUCCESS;
}

static bool describe(MPI_Datatype handle, datatype *type);

static bool struct_is_in_order(const recipe *made) {
    MPI_Aint end = 0;
    bool first = true;
    for (int i = 0; i < made->part_count; i++) {
        size_t count = (size_t)made->integers[1 + i];
        datatype part;
        if (!describe(made->parts[i], &part)) return false;
        if (count == 0 || part.size == 0) continue;
        MPI_Aint start = made->addresses[i] + part.true_lb;
        if (!datatype_is_run(&part, count) || (!first && start != end)) return false;
        end = start + (MPI_Aint)(count * part.size);
        first = false;
    }
    return true;
}

/* For a type as wide as its data. That alone leaves room for blocks that go backwards or overlap.
 * "No" is always safe, and is the answer for the indexed constructors. */
static bool is_in_order(const datatype *type, const recipe *made) {
    if (made->combiner == MPI_COMBINER_STRUCT)
        return !made->large_count && struct_is_in_order(made);
    datatype part;
    if (!describe(made->parts[0], &part) || !(part.size == type->size ? part.dense : part.tight))
        return false;
    switch (made->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
    case MPI_COMBINER_CONTIGUOUS:
    case MPI_COMBINER_SUBARRAY: return true;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: return type->true_lb == part.true_lb; /* the stride is forward */
    default: return false;
    }
}

static bool describe(MPI_Datatype handle, datatype *type) {
    if (!measure(handle, type)) return false;
    recipe made = envelope_of(handle);
    if (!type->dense || made.part_count == 0) return true;
    bool known = read_contents(handle, &made);
    type->dense = known && is_in_order(type, &made);
    type->tight &= type->dense;
    /* The parts are the caller's to free, unless they are predefined and so have none themselves.
     */
    for (int i = 0; known && i < made.part_count; i++)
        if (envelope_of(made.parts[i]).part_count > 0) beneath()->Type_free(&made.parts[i]);
    free(made.integers);
    free(made.addresses);
    free(made.larges);
    free((void *)made.parts);
    return true;
}

static const datatype *recall(MPI_Datatype handle) {
    datatype *type;
    int found = 0;
    beneath()->Type_get_attr(handle, attribute_key, &type, &found);
    return found ? type : NULL;
}

/* MPI has no query for this, but will not pack with a type that is not committed. */
static bool is_committed(MPI_Datatype handle) {
    char from = 0, to;
    int position = 0;
    return beneath()->Pack(&from, 0, handle, &to, 1, &position, host.self) == MPI_SUCCESS;
}

static const datatype *learn(MPI_Datatype handle) {
    datatype *type = is_committed(handle) ? malloc(sizeof *type) : NULL;
    if (type && describe(handle, type) &&
        beneath()->Type_set_attr(handle, attribute_key, type) == MPI_SUCCESS)
        return type;
    free(type);
    return NULL;
}

const datatype *datatype_derived(MPI_Datatype handle) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!handle || handle == beneath()->null_type) return NULL;
    const datatype *type = recall(handle);
    if (type) return type;
    pthread_mutex_lock(&lock); /* setting the attribute twice would free one that is in use */
    type = recall(handle);
    if (!type) type = learn(handle);
    pthread_mutex_unlock(&lock);
    return type;
}
