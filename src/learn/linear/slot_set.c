#include "learn/linear/slot_set.h"

#include "learn/agree.h"

#include <covey/collectives.h>

covey_status unite_slots(covey_group *group, const covey_linear *model, uint64_t *bits,
                         slot_list *list) {
    size_t words = divide_up(model->slot_count, 64), count = 0;
    COVEY_TRY(covey_allreduce(group, bits, bits, words, COVEY_U64, COVEY_BOR));
    for (size_t i = 0; i < words; i++) count += (size_t)__builtin_popcountll(bits[i]);
    COVEY_TRY(agree(group, array_alloc(&list->slots, count * model->outputs, sizeof(uint32_t))));
    list->count = 0;
    for (size_t i = 0; i < words; i++)
        for (uint64_t word = bits[i]; word; word &= word - 1)
            for (size_t output = 0; output < model->outputs; output++)
                list->slots[list->count++] =
                    (uint32_t)(i * 64 + (size_t)__builtin_ctzll(word) + output);
    return COVEY_OK;
}
