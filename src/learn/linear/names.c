#include "learn/linear/names.h"

#include "learn/agree.h"
#include "learn/linear/slot_set.h"

#include <covey/collectives.h>

covey_status names_note(buffer *names, uint64_t *named, const example *current) {
    const char *name = current->names.bytes;
    for (size_t i = 0; i < current->features.count; i++, name += strlen(name) + 1) {
        uint32_t index = current->features.slots[i];
        if (has_bit(named, index)) continue;
        COVEY_TRY(buffer_reserve(names, names->size + sizeof index + strlen(name) + 1));
        COVEY_TRY(buffer_append(names, &index, sizeof index));
        COVEY_TRY(buffer_append(names, name, strlen(name) + 1));
        set_bit(named, index);
    }
    return COVEY_OK;
}

static covey_status gather_names(covey_group *group, buffer *names, size_t *sizes) {
    bool root = !covey_rank(group);
    COVEY_TRY(covey_allgather(group, &names->size, sizes, sizeof *sizes, COVEY_U8));
    size_t total = 0;
    for (int rank = 0; rank < covey_size(group); rank++) total += sizes[rank];
    COVEY_TRY(agree(group, root ? buffer_reserve(names, total) : COVEY_OK));
    COVEY_TRY(covey_gatherv(group, names->bytes, names->size, root ? names->bytes : NULL, sizes,
                            NULL, COVEY_U8, 0));
    if (root) names->size = total;
    return COVEY_OK;
}

static size_t read_entry(const char *entry, uint32_t *index) {
    memcpy(index, entry, sizeof *index);
    return sizeof *index + strlen(entry + sizeof *index) + 1;
}

/* Drops the names that a lower rank has too, so that rank 0 gets no more as ranks are added. */
static covey_status drop_repeats(covey_group *group, covey_linear *model, uint64_t *named) {
    buffer *names = &model->names;
    uint32_t index;
    for (size_t at = 0; at < names->size;) {
        at += read_entry(names->bytes + at, &index);
        set_bit(named, index);
    }
    COVEY_TRY(
        covey_exscan(group, named, named, divide_up(model->slot_count, 64), COVEY_U64, COVEY_BOR));
    size_t kept = 0;
    for (size_t at = 0, bytes; at < names->size; at += bytes) {
        bytes = read_entry(names->bytes + at, &index);
        if (covey_rank(group) && has_bit(named, index)) continue;
        memmove(names->bytes + kept, names->bytes + at, bytes);
        kept += bytes;
    }
    names->size = kept;
    return COVEY_OK;
}

covey_status names_collect(covey_group *group, covey_linear *model) {
    size_t *sizes = NULL;
    uint64_t *named = NULL;
    covey_status status = array_alloc(&sizes, (size_t)covey_size(group), sizeof *sizes);
    status = agree(group, status == COVEY_OK ? alloc_bits(model, &named) : status);
    if (status == COVEY_OK) status = drop_repeats(group, model, named);
    if (status == COVEY_OK) status = gather_names(group, &model->names, sizes);
    array_free(named);
    array_free(sizes);
    return status;
}

static int by_slot(const void *a, const void *b) {
    const slot_name *left = a, *right = b;
    if (left->slot != right->slot) return left->slot < right->slot ? -1 : 1;
    return left->name < right->name ? -1 : 1;
}

covey_status names_sort(const buffer *names, buffer *index) {
    for (size_t at = 0; at < names->size;) {
        slot_name entry = {0, names->bytes + at + sizeof entry.slot};
        at += read_entry(names->bytes + at, &entry.slot);
        COVEY_TRY(buffer_append(index, &entry, sizeof entry));
    }
    if (index->size)
        qsort(index->bytes, index->size / sizeof(slot_name), sizeof(slot_name), by_slot);
    return COVEY_OK;
}
