#include "learn/linear/anchors.h"

#include <float.h>

static uint32_t *index_entry(const anchors *self, uint32_t slot_number) {
    uint32_t at = slot_number >> self->map.shift;
    for (uint32_t step = at >> 8 | 1;; at += step) {
        uint32_t *entry = &self->index[at & self->index_mask];
        if (!*entry || self->members[*entry - 1].slot == slot_number) return entry;
    }
}

member *anchors_member(const anchors *self, uint32_t slot_number) {
    uint32_t number = self->index ? *index_entry(self, slot_number) : 0;
    return number ? &self->members[number - 1] : NULL;
}

void anchors_truncate(anchors *self, size_t count, size_t step_count) {
    self->count = count;
    self->step_count = step_count;
    if (self->index) memset(self->index, 0, ((size_t)self->index_mask + 1) * sizeof *self->index);
    for (uint32_t i = 0; i < count; i++) *index_entry(self, self->members[i].slot) = i + 1;
}

static covey_status enrol(anchors *self, uint32_t slot_number, uint32_t *number) {
    if (4 * self->count >= self->index_mask) {
        uint32_t mask = self->index_mask * 2 | 255, *larger;
        COVEY_TRY(array_alloc(&larger, (size_t)mask + 1, sizeof *larger));
        array_free(self->index);
        self->index = larger;
        self->index_mask = mask;
        anchors_truncate(self, self->count, self->step_count);
    }
    uint32_t *entry = index_entry(self, slot_number);
    if (!*entry) {
        COVEY_TRY(grow_array(&self->members, &self->member_room, self->count + 1, sizeof(member)));
        self->members[self->count++] = (member){.slot = slot_number};
        *entry = (uint32_t)self->count;
    }
    *number = *entry - 1;
    return COVEY_OK;
}

covey_status anchors_subtract(anchors *self, const slot_map *map, uint32_t target, uint32_t anchor,
                              double ratio) {
    subtraction step = {.ratio = ratio};
    self->map = *map;
    COVEY_TRY(enrol(self, anchor, &step.anchor));
    COVEY_TRY(enrol(self, target, &step.target));
    COVEY_TRY(grow_array(&self->steps, &self->step_room, self->step_count + 1, sizeof step));
    self->members[step.anchor].anchors_others = true;
    self->steps[self->step_count++] = step;
    return COVEY_OK;
}

/* Moves the members' values out of the list. A whole number is taken to be exact, as is a value
 * with its remainder. */
static void take_members(anchors *self, const record *r, const feature_list *list) {
    for (member *each = self->members; each < self->members + self->count; each++)
        *each = (member){.slot = each->slot, .anchors_others = each->anchors_others};
    for (uint32_t i = 0; i < list->count; i++) {
        member *own = anchors_member(self, list->slots[i]);
        if (!own) continue;
        const float value = list->values[i];
        own->value = own->given += value;
        own->position = i + 1;
        if (fabsf(value) < 0x1p23F && value != (float)(int32_t)value)
            own->error += FLT_EPSILON * fabsf(value);
        list->values[i] = 0;
    }
    const value_remainder *remainders = record_remainders(r);
    for (size_t i = 0; i < r->remainder_count; i++) {
        member *own = anchors_member(self, first_slot(&self->map, remainders[i].hash));
        if (!own || !own->position) continue;
        own->value = own->given += remainders[i].rest;
        own->error = 0;
    }
}

covey_status anchors_apply(anchors *self, const example *current, feature_list *changed) {
    const feature_list from = current->features;
    size_t room = from.count + self->count + MAX_LANES;
    COVEY_TRY(buffer_reserve(&self->slots, room * sizeof(uint32_t)));
    COVEY_TRY(buffer_reserve(&self->values, room * sizeof(float)));
    feature_list list = {from.count, (uint32_t *)self->slots.bytes, (float *)self->values.bytes,
                         from.dense};
    memcpy(list.slots, from.slots, from.count * sizeof *from.slots);
    memcpy(list.values, from.values, from.count * sizeof *from.values);
    take_members(self, current->record, &list);
    for (const subtraction *step = self->steps; step < self->steps + self->step_count; step++) {
        member *target = &self->members[step->target], *anchor = &self->members[step->anchor];
        target->value -= step->ratio * anchor->value;
        target->error += fabs(step->ratio) * anchor->error;
    }
    for (const member *own = self->members; own < self->members + self->count; own++) {
        /* An exact multiple of its anchor must not leave the rounding to be learned from. */
        if (fabs(own->value) <= 4 * DBL_EPSILON * fabs(own->given)) continue;
        size_t at = own->position ? own->position - 1 : list.count++;
        list.slots[at] = own->slot;
        list.values[at] = (float)own->value;
    }
    pad_features(&list, &self->map);
    *changed = list;
    return COVEY_OK;
}

void anchors_change_values(const anchors *self, double *values) {
    for (const subtraction *step = self->steps; step < self->steps + self->step_count; step++)
        values[step->target] -= step->ratio * values[step->anchor];
}

void anchors_change_weights(const anchors *self, double *weights) {
    for (const subtraction *step = self->steps; step < self->steps + self->step_count; step++)
        weights[step->anchor] += step->ratio * weights[step->target];
}

void anchors_restore_weights(const anchors *self, double *weights) {
    for (size_t i = self->step_count; i--;)
        weights[self->steps[i].anchor] -= self->steps[i].ratio * weights[self->steps[i].target];
}

void anchors_free(anchors *self) {
    free(self->members);
    free(self->steps);
    array_free(self->index);
    buffer_free(&self->slots);
    buffer_free(&self->values);
    *self = (anchors){0};
}
