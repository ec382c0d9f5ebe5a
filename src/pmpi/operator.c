#include "pmpi/operator.h"

#include <stdlib.h>

enum {
    STEP_BYTES = 4096,
    ALIGNMENT = 64 /* a user's function may expect its C type's, which packed data need not have */
};

operator_entry operator_table[1 << OPERATOR_TABLE_BITS];

void operators_open(void) {
    const operator_entry predefined[] = {{MPI_SUM, COVEY_SUM},
                                         {MPI_MAX, COVEY_MAX},
                                         {MPI_MIN, COVEY_MIN},
                                         {MPI_PROD, COVEY_PROD},
                                         {MPI_LAND, COVEY_LAND},
                                         {MPI_LOR, COVEY_LOR},
                                         {MPI_LXOR, COVEY_LXOR},
                                         {MPI_BAND, COVEY_BAND},
                                         {MPI_BOR, COVEY_BOR},
                                         {MPI_BXOR, COVEY_BXOR},
                                         {MPI_MINLOC, COVEY_ARGMIN},
                                         {MPI_MAXLOC, COVEY_ARGMAX},
                                         {MPI_OP_NULL, OPERATOR_INVALID},
                                         {MPI_REPLACE, OPERATOR_INVALID},
                                         {MPI_NO_OP, OPERATOR_INVALID}};
    for (size_t i = 0; i < sizeof predefined / sizeof *predefined; i++) {
        unsigned slot = handle_slot(HANDLE_BITS(predefined[i].handle), OPERATOR_TABLE_BITS);
        while (operator_table[slot].handle) slot = (slot + 1) % (1 << OPERATOR_TABLE_BITS);
        operator_table[slot] = predefined[i];
    }
}

struct local_reducer {
    covey_op op;
    size_t element_size; /* of `op`; 0 if there is none */
    const datatype *type;
    MPI_Op handle;
    size_t step;       /* elements per call to MPI */
    void *operands[2]; /* `step` elements each, in the datatype's layout, within `memory` */
    char *memory;
    size_t capacity;
    bool failed;
};

local_reducer *local_reducer_create(void) { return calloc(1, sizeof(local_reducer)); }

void local_reducer_free(local_reducer *self) {
    if (!self) return;
    if (self->element_size) covey_op_free(self->op);
    free(self->memory);
    free(self);
}

/* MPI_Reduce_local leaves its result in the right operand, and covey wants it in the left. */
static void combine(void *left, const void *right, size_t count, void *context) {
    local_reducer *self = context;
    const datatype *type = self->type;
    for (size_t done = 0; done < count && !self->failed; done += self->step) {
        size_t step = count - done < self->step ? count - done : self->step;
        size_t offset = done * type->size;
        self->failed =
            !datatype_unpack(type, (char *)left + offset, step, self->operands[0]) ||
            !datatype_unpack(type, (const char *)right + offset, step, self->operands[1]) ||
            beneath()->Reduce_local(self->operands[0], self->operands[1], (int)step, type->handle,
                                    self->handle) != MPI_SUCCESS ||
            !datatype_pack(type, self->operands[1], step, (char *)left + offset);
    }
}

static bool make_operands(local_reducer *self, size_t count) {
    const datatype *type = self->type;
    size_t stride = (size_t)labs(type->extent), fitting = stride ? STEP_BYTES / stride : 1;
    self->step = fitting == 0 ? 1 : fitting < count ? fitting : count;
    /* A function that assigns whole structs touches their padding too, so leave room for that. */
    size_t reach = self->step * stride, margin = stride + ALIGNMENT;
    size_t each = reach + type->true_extent + 2 * margin;
    if (2 * each > self->capacity) {
        free(self->memory);
        self->memory = calloc(2, each);
        self->capacity = self->memory ? 2 * each : 0;
        if (!self->memory) return false;
    }
    for (size_t i = 0; i < 2; i++) {
        uintptr_t first =
            (uintptr_t)self->memory + i * each + margin + (type->extent < 0 ? reach : 0);
        self->operands[i] = (void *)((first - (uintptr_t)type->true_lb) / ALIGNMENT * ALIGNMENT);
    }
    return true;
}

bool local_reducer_use(local_reducer *self, const datatype *type, MPI_Op handle, size_t count,
                       covey_op *op) {
    if (self->element_size != type->size) {
        if (self->element_size) covey_op_free(self->op);
        self->element_size = 0;
        covey_op_spec spec = {"MPI operator", type->size, combine, self, .commutative = false};
        if (covey_op_create(&spec, &self->op) != COVEY_OK) return false;
        self->element_size = type->size;
    }
    self->type = type;
    self->handle = handle;
    self->failed = false;
    *op = self->op;
    return make_operands(self, count);
}

bool local_reducer_failed(const local_reducer *self) { return self->failed; }
