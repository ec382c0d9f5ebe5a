#include "core/family.h"

#include "core/group.h"
#include "core/tuning.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

family *family_create(epoch born, bool (*relieve)(covey_group *)) {
    family *self = malloc(sizeof *self);
    if (!self) {
        node_release(born.node);
        return NULL;
    }
    *self = (family){.epoch = born,
                     .node = born.node,
                     .references = 1,
                     .relieve = relieve,
                     .poll_seconds = INSPECTION_SECONDS,
                     .longest_sleep = INSPECTION_SECONDS};
    ledger_start(&self->ledger);
    return self;
}

void family_release(family *self) {
    if (--self->references > 0) return;
    node_release(self->node);
    free(self);
}

void family_add_part(family *self, family_part *part) {
    part->next = self->parts;
    self->parts = part;
}

void engine_wake(engine *self) {
    if (self->awake) return;
    family *owner = self->group->family;
    self->awake = true;
    /* The network stays first, so that what it brings is used in the same round. */
    engine **link = owner->other_hosts ? &owner->engines->next : &owner->engines;
    self->next = *link;
    *link = self;
}

void engine_rest(engine *self) {
    if (!self->awake) return;
    engine **link = &self->group->family->engines;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    self->awake = false;
}

void family_fail(family *self, covey_status status, const char *format, ...) {
    char message[ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    epoch_fail_with(self->epoch, status, message);
}

covey_status family_failure(family *self) {
    const failure *what = epoch_failure(self->epoch);
    if (self->other_hosts) self->other_hosts->give_up(self);
    for (engine *each = self->engines, *next; each; each = next) {
        next = each->next;
        each->class->abandon(each, what->status);
    }
    return covey_set_error(what->status, "%s", what->message);
}

void family_set_poll(family *self, double seconds) {
    self->poll_seconds = seconds;
    self->longest_sleep = self->idle && self->idle_seconds < seconds ? self->idle_seconds : seconds;
}

void family_set_idle(family *self, covey_idle_fn *idle, void *context, double seconds) {
    self->idle = idle;
    self->idle_context = context;
    self->idle_seconds = seconds;
    family_set_poll(self, self->poll_seconds);
}
