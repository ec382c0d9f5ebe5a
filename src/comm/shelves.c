#include "comm/shelves.h"

#include <string.h>

typedef struct shelf {
    struct shelf *next;
    int command;
    covey_lane lane;
    parcel_queue parcels; /* each one's `done` is its place in the order of arrival */
} shelf;

bool shelves_put(shelves *self, parcel_pool *pool, const covey_mail *mail) {
    shelf **place = &self->first;
    while (*place && ((*place)->command != mail->command || (*place)->lane != mail->lane))
        place = &(*place)->next;
    if (!*place && (*place = malloc(sizeof **place)))
        **place = (shelf){.command = mail->command, .lane = mail->lane};
    parcel *copy = *place ? parcel_create(pool, mail->bytes) : NULL;
    if (!copy) return false;
    memcpy(copy->data, mail->data, mail->bytes);
    copy->label = (uint64_t)mail->command;
    copy->source = mail->source;
    copy->done = self->ever_shelved++;
    parcel_enqueue(&(*place)->parcels, copy);
    self->messages++;
    return true;
}

bool shelves_take(shelves *self, covey_lane which,
                  bool (*may_run)(const void *context, int command), const void *context,
                  letter *taken) {
    shelf *earliest = NULL;
    for (shelf *each = self->first; each; each = each->next)
        if (each->lane == which && each->parcels.first && may_run(context, each->command) &&
            (!earliest || each->parcels.first->done < earliest->parcels.first->done))
            earliest = each;
    if (!earliest) return false;
    *taken = courier_open(parcel_dequeue(&earliest->parcels), which);
    self->messages--;
    return true;
}

void shelves_destroy(shelves *self) {
    for (shelf *next; self->first; self->first = next) {
        next = self->first->next;
        while (self->first->parcels.first) free(parcel_dequeue(&self->first->parcels));
        free(self->first);
    }
}
