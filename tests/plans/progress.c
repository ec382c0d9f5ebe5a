/* Shows that steps cannot deadlock, however little a pipe holds.
 *
 * A sender waits for its receiver as well as the reverse, so the steps that wait for each other
 * form components. Within one, the step that has moved least, and is first in the order of the
 * data, can always move, provided that none there needs another's end and all that trail do so
 * element for element. values.c finds that order, or a cycle in it. */
#include "plans/job.h"

#include <stdlib.h>

/* Tarjan's algorithm, without recursion. A step's edges lead to those that wait for it. */
typedef struct search {
    const job *job;
    int *number, *lowest, *component;
    size_t *next_edge;
    int *path, *open;
    int numbered, path_length, open_count;
} search;

/* Its dependents, and then the senders of its sources; -1 for memory, -2 past the last. */
static int follow_edge(const job *self, int from, size_t edge) {
    size_t dependents = self->first_dependency[from + 1] - self->first_dependency[from];
    if (edge < dependents) return self->dependencies[self->first_dependency[from] + edge].after;
    const step *each = &self->steps[from].step;
    if (edge - dependents >= (size_t)each->sources) return -2;
    size_t at = (size_t)each->first_port + edge - dependents;
    return self->ports[at].area ? -1 : self->senders[at];
}

static void enter(search *self, int step_index) {
    self->number[step_index] = self->lowest[step_index] = ++self->numbered;
    self->path[self->path_length++] = self->open[self->open_count++] = step_index;
}

static void explore(search *self, int start) {
    for (enter(self, start); self->path_length;) {
        int at = self->path[self->path_length - 1];
        int to = follow_edge(self->job, at, self->next_edge[at]);
        if (to >= 0 && !self->number[to]) {
            enter(self, to);
        } else if (to != -2) {
            if (to >= 0 && !self->component[to] && self->lowest[to] < self->lowest[at])
                self->lowest[at] = self->lowest[to];
            self->next_edge[at]++;
        } else {
            self->path_length--;
            while (self->lowest[at] == self->number[at] && !self->component[at])
                self->component[self->open[--self->open_count]] = at + 1;
        }
    }
}

static covey_status check_within_components(const job *self, const int *component) {
    for (size_t i = 0; i < self->dependency_count; i++) {
        dependency each = self->dependencies[i];
        const job_step *before = &self->steps[each.before], *after = &self->steps[each.after];
        if (component[each.before] != component[each.after] || each.order == AFTER_MESSAGE ||
            (each.order == AFTER_ELEMENT && before->step.count == after->step.count))
            continue;
        return FAULT("deadlock: rank %d's step %d waits for its step %d, which may wait for it",
                     after->rank, each.after - after->window_start + 1,
                     each.before - before->window_start + 1);
    }
    return COVEY_OK;
}

covey_status job_check_progress(const job *self) {
    size_t count = (size_t)self->step_count;
    int *ints = zeroed(5 * count, sizeof *ints);
    search state = {self,
                    ints,
                    ints + count,
                    ints + 2 * count,
                    zeroed(count, sizeof(size_t)),
                    ints + 3 * count,
                    .open = ints + 4 * count};
    for (int i = 0; i < self->step_count; i++)
        if (!state.number[i]) explore(&state, i);
    covey_status status = check_within_components(self, state.component);
    free(state.next_edge);
    free(ints);
    return status;
}
