#include "mailbox/deferred.h"

#include <string.h>

typedef struct deferred_command {
    struct deferred_command *next;
    int command;
    covey_lane lane;
    buffer_queue buffers; /* each one's `done` is its place in the order of arrival */
} deferred_command;

bool deferred_put(deferred_mail *self, pool *spares, const covey_mail *mail) {
    deferred_command **place = &self->first;
    while (*place && ((*place)->command != mail->command || (*place)->lane != mail->lane))
        place = &(*place)->next;
    if (!*place && (*place = malloc(sizeof **place)))
        **place = (deferred_command){.command = mail->command, .lane = mail->lane};
    mail_buffer *copy = *place ? buffer_create(spares, mail->bytes) : NULL;
    if (!copy) return false;
    memcpy(copy->data, mail->data, mail->bytes);
    copy->stamp = (uint64_t)mail->command;
    copy->source = mail->source;
    copy->done = self->ever_deferred++;
    buffer_enqueue(&(*place)->buffers, copy);
    self->messages++;
    return true;
}

bool deferred_take(deferred_mail *self, covey_lane which,
                   bool (*may_run)(const void *context, int command), const void *context,
                   taken_mail *taken) {
    deferred_command *earliest = NULL;
    for (deferred_command *each = self->first; each; each = each->next)
        if (each->lane == which && each->buffers.first && may_run(context, each->command) &&
            (!earliest || each->buffers.first->done < earliest->buffers.first->done))
            earliest = each;
    if (!earliest) return false;
    *taken = queues_open(buffer_dequeue(&earliest->buffers), which);
    self->messages--;
    return true;
}

void deferred_destroy(deferred_mail *self) {
    for (deferred_command *next; self->first; self->first = next) {
        next = self->first->next;
        while (self->first->buffers.first) free(buffer_dequeue(&self->first->buffers));
        free(self->first);
    }
}
