/* Inputs for reductions and their plain sequential answers. Shares no code with the library. */
#ifndef COVEY_TESTS_MODEL_H
#define COVEY_TESTS_MODEL_H

#include <covey/types.h>

typedef struct model {
    covey_type type;
    covey_op op;
    size_t size; /* of an element */
    uint64_t seed;
} model;

/* False if the operator does not apply to the type. */
bool model_builtin(covey_type type, covey_op op, model *made);

/* A user's operator that composes maps x -> a x + b on pairs of bytes, which does not commute. An
 * odd last byte is summed. Free `op` afterwards. */
covey_status model_custom(size_t size, model *made);

/* Inputs are chosen so that every order of combining is exact. */
void model_input(const model *self, int rank, void *to, size_t count);

/* Whether `found` holds elements [first, first + count) of the reduction of ranks [0, ranks). */
bool model_agrees(const model *self, int ranks, const void *found, size_t first, size_t count);

double half_value(covey_type type, uint16_t bits);
uint16_t half_nearest(covey_type type, double value);

#endif
