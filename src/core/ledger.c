#include "core/ledger.h"

#include "core/group.h"
#include <covey/timing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PHASES = 4096, MAX_PATH_BYTES = 1024 };

static void restart(ledger *self) {
    memset(self->operations, 0, sizeof self->operations);
    self->start_seconds = covey_seconds();
    self->start_ticks = self->mark_ticks = clock_ticks();
    self->mark = (tally){0};
}

void ledger_init(ledger *self) {
    *self = (ledger){.open = -1};
    restart(self);
}

void ledger_destroy(ledger *self) {
    for (int i = 0; i < self->phase_count; i++) free(self->phases[i].path);
    free(self->phases);
}

void covey_timing_reset(covey_group *group) {
    if (!group) return;
    ledger *self = &group->family->ledger;
    restart(self);
    for (phase *each = self->phases; each != self->phases + self->phase_count; each++)
        *each = (phase){
            .path = each->path, .name = each->name, .parent = each->parent, .event = each->event};
}

void covey_timing_set_clock(covey_group *group, bool on) {
    if (group) group->family->ledger.clock_off = !on && !group->family->ledger.timeline;
}

timeline *ledger_take_timeline(ledger *self) {
    timeline *taken = self->timeline;
    self->timeline = NULL;
    return taken;
}

void ledger_trace_call(ledger *self, operation kind, uint64_t start, uint64_t bytes) {
    timeline_add(self->timeline, EVENT_CALL,
                 (timeline_event){.name = operation_name(self->outer ? self->outer : kind),
                                  .begin = start,
                                  .end = clock_ticks(),
                                  .bytes = bytes,
                                  .waiting = self->waiting});
}

operation ledger_enter_outer(ledger *self, operation kind) {
    operation before = self->outer;
    if (before == OPERATION_NONE) {
        self->outer = kind;
        self->operations[kind].calls++;
    }
    return before;
}

void ledger_leave_outer(ledger *self, operation before) { self->outer = before; }

static void add_difference(tally *to, const tally *now, const tally *then) {
    to->calls += now->calls - then->calls;
    to->bytes += now->bytes - then->bytes;
    to->ticks += now->ticks - then->ticks;
    to->waiting += now->waiting - then->waiting;
}

tally ledger_settle(ledger *self) {
    const tally none = {0};
    tally sum = none;
    for (int kind = 0; kind < OPERATIONS; kind++)
        if (kind != OPERATION_TIMING) add_difference(&sum, &self->operations[kind], &none);
    uint64_t now = clock_ticks();
    if (self->open >= 0) {
        self->phases[self->open].ticks += now - self->mark_ticks;
        add_difference(&self->phases[self->open].inside, &sum, &self->mark);
    }
    self->mark_ticks = now;
    self->mark = sum;
    return sum;
}

covey_usage covey_timing_usage(covey_group *group) {
    if (!group) return (covey_usage){0};
    ledger *self = &group->family->ledger;
    tally sum = ledger_settle(self);
    double share =
        sum.waiting ? (double)sum.waiting / (double)(self->mark_ticks - self->start_ticks) : 0;
    return (covey_usage){sum.bytes, share * (covey_seconds() - self->start_seconds)};
}

static covey_status add_phase(ledger *self, const char *name) {
    if (self->phase_count == MAX_PHASES)
        return covey_set_error(COVEY_ERR_ARGUMENT, "a rank has at most %d phases", MAX_PHASES);
    if (self->phase_count == self->phase_capacity) {
        int capacity = self->phase_capacity ? 2 * self->phase_capacity : 16;
        phase *phases = realloc(self->phases, (size_t)capacity * sizeof *phases);
        if (!phases) return error_no_memory();
        self->phases = phases;
        self->phase_capacity = capacity;
    }
    char text[MAX_PATH_BYTES];
    bool nested = self->open >= 0;
    int length = snprintf(text, sizeof text, "%s%s%s", nested ? self->phases[self->open].path : "",
                          nested ? "/" : "", name);
    if (length >= MAX_PATH_BYTES)
        return covey_set_error(COVEY_ERR_ARGUMENT, "the path of phase '%.64s' is over %d bytes",
                               name, MAX_PATH_BYTES - 1);
    char *path = strdup(text);
    if (!path) return error_no_memory();
    self->phases[self->phase_count++] =
        (phase){.path = path, .name = path + length - strlen(name), .parent = self->open};
    return COVEY_OK;
}

covey_status covey_phase_begin(covey_group *group, const char *name) {
    if (!group) return group_missing();
    if (!name || !*name || strchr(name, '/'))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a phase needs a name, without '/'");
    ledger *self = &group->family->ledger;
    int index = self->open + 1; /* children come after their parent */
    while (index < self->phase_count && (self->phases[index].parent != self->open ||
                                         strcmp(self->phases[index].name, name) != 0))
        index++;
    if (index == self->phase_count) COVEY_TRY(add_phase(self, name));
    ledger_settle(self);
    self->open = index;
    phase *begun = &self->phases[index];
    begun->entries++;
    if (self->timeline)
        begun->event =
            timeline_add(self->timeline, EVENT_PHASE,
                         (timeline_event){.name = begun->name, .begin = self->mark_ticks});
    return COVEY_OK;
}

covey_status covey_phase_end(covey_group *group) {
    if (!group) return group_missing();
    ledger *self = &group->family->ledger;
    if (self->open < 0) return covey_set_error(COVEY_ERR_ARGUMENT, "no phase is open");
    ledger_settle(self);
    phase *ended = &self->phases[self->open];
    if (ended->event) ended->event->end = self->mark_ticks;
    self->open = ended->parent;
    return COVEY_OK;
}
