#include "timing/phases.h"

#include "core/group.h"
#include <covey/timing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PHASES = 4096, MAX_PATH_BYTES = 1024 };

void phases_clear(phases *self) {
    for (int i = 0; i < self->count; i++) free(self->all[i].path);
    free(self->all);
}

static void end_phases(family_part *part, family *owner) {
    phases_clear((phases *)part);
    free(part);
    owner->ledger.phases = NULL;
}

phases *phases_of(family *owner) {
    if (owner->ledger.phases) return owner->ledger.phases;
    phases *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (phases){.part.end = end_phases, .open = -1};
    family_add_part(owner, &made->part);
    return owner->ledger.phases = made;
}

tally phases_settle(phases *self, const ledger *account) {
    tally sum = ledger_total(account);
    uint64_t now = clock_ticks();
    if (self->open >= 0) {
        self->all[self->open].ticks += now - self->mark_ticks;
        tally_add(&self->all[self->open].inside, &sum, &self->mark);
    }
    self->mark_ticks = now;
    self->mark = sum;
    return sum;
}

void covey_timing_reset(covey_group *group) {
    if (!group) return;
    ledger *account = &group->family->ledger;
    ledger_start(account);
    phases *self = account->phases;
    if (!self) return;
    self->mark_ticks = account->start_ticks;
    self->mark = (tally){0};
    for (phase *each = self->all; each != self->all + self->count; each++)
        *each = (phase){
            .path = each->path, .name = each->name, .parent = each->parent, .event = each->event};
}

void covey_timing_set_clock(covey_group *group, bool on) {
    if (group) group->family->ledger.clock_off = !on && !group->family->ledger.observe;
}

covey_usage covey_timing_usage(covey_group *group) {
    if (!group) return (covey_usage){0};
    const ledger *account = &group->family->ledger;
    tally sum = ledger_total(account);
    double share =
        sum.waiting ? (double)sum.waiting / (double)(clock_ticks() - account->start_ticks) : 0;
    return (covey_usage){sum.bytes, share * (covey_seconds() - account->start_seconds)};
}

static covey_status add_phase(phases *self, const char *name) {
    if (self->count == MAX_PHASES)
        return covey_set_error(COVEY_ERR_ARGUMENT, "a rank has at most %d phases", MAX_PHASES);
    if (self->count == self->capacity) {
        int capacity = self->capacity ? 2 * self->capacity : 16;
        phase *all = realloc(self->all, (size_t)capacity * sizeof *all);
        if (!all) return error_no_memory();
        self->all = all;
        self->capacity = capacity;
    }
    char text[MAX_PATH_BYTES];
    bool nested = self->open >= 0;
    int length = snprintf(text, sizeof text, "%s%s%s", nested ? self->all[self->open].path : "",
                          nested ? "/" : "", name);
    if (length >= MAX_PATH_BYTES)
        return covey_set_error(COVEY_ERR_ARGUMENT, "the path of phase '%.64s' is over %d bytes",
                               name, MAX_PATH_BYTES - 1);
    char *path = strdup(text);
    if (!path) return error_no_memory();
    self->all[self->count++] =
        (phase){.path = path, .name = path + length - strlen(name), .parent = self->open};
    return COVEY_OK;
}

covey_status covey_phase_begin(covey_group *group, const char *name) {
    if (!group) return group_missing();
    if (!name || !*name || strchr(name, '/'))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a phase needs a name, without '/'");
    phases *self = phases_of(group->family);
    if (!self) return error_no_memory();
    int index = self->open + 1; /* children come after their parent */
    while (index < self->count &&
           (self->all[index].parent != self->open || strcmp(self->all[index].name, name) != 0))
        index++;
    if (index == self->count) COVEY_TRY(add_phase(self, name));
    phases_settle(self, &group->family->ledger);
    self->open = index;
    phase *begun = &self->all[index];
    begun->entries++;
    if (self->timeline)
        begun->event =
            timeline_add(self->timeline, EVENT_PHASE,
                         (timeline_event){.name = begun->name, .begin = self->mark_ticks});
    return COVEY_OK;
}

covey_status covey_phase_end(covey_group *group) {
    if (!group) return group_missing();
    phases *self = group->family->ledger.phases;
    if (!self || self->open < 0) return covey_set_error(COVEY_ERR_ARGUMENT, "no phase is open");
    phases_settle(self, &group->family->ledger);
    phase *ended = &self->all[self->open];
    if (ended->event) ended->event->end = self->mark_ticks;
    self->open = ended->parent;
    return COVEY_OK;
}
