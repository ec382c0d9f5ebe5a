/* Sets of slots, so that only those in use travel between ranks. */
#ifndef COVEY_LEARN_LINEAR_SLOT_SET_H
#define COVEY_LEARN_LINEAR_SLOT_SET_H

#include "learn/linear/model.h"

static inline void set_bit(uint64_t *bits, size_t index) { bits[index / 64] |= 1ULL << index % 64; }
static inline bool has_bit(const uint64_t *bits, size_t index) {
    return bits[index / 64] >> index % 64 & 1;
}

static inline covey_status alloc_bits(const covey_linear *model, uint64_t **bits) {
    return array_alloc(bits, divide_up(model->slot_count, 64), sizeof **bits);
}

typedef struct slot_list {
    size_t count;
    uint32_t *slots; /* rising; for array_free */
} slot_list;

/* Collective. Lists the slots whose bit some rank has set, each with the other outputs' after it.
 */
covey_status unite_slots(covey_group *group, const covey_linear *model, uint64_t *bits,
                         slot_list *list);

#endif
