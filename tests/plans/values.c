/* Follows the steps with symbols for data. It does so in two opposite orders, so that a step which
 * overwrites what another has yet to read, or reads too soon, spoils the result in one of them. */
#include "plans/values.h"

#include <stdlib.h>

uint64_t expression_folded(uint64_t *values, int count) {
    for (int gap = 1; gap < count; gap *= 2)
        for (int i = 0; i + gap < count; i += 2 * gap)
            values[i] = expression_combined(values[i], values[i + gap]);
    return values[0];
}

static size_t element_size(const job *owner, maturity stage) {
    return stage != PARTIAL && owner->problem->widens ? 2 : 4;
}

static void append(const job *owner, memory *self, stretch added) {
    stretch *last = self->count ? &self->all[self->count - 1] : NULL;
    if (last && last->address + last->bytes == added.address && last->maturity == added.maturity &&
        last->expression == added.expression &&
        last->origin + last->bytes / element_size(owner, last->maturity) == added.origin) {
        last->bytes += added.bytes;
    } else if (added.bytes) {
        self->all = grown(self->all, self->count, sizeof added);
        self->all[self->count++] = added;
    }
}

/* The part of a stretch within [from, to). */
static stretch clip(const job *owner, stretch whole, size_t from, size_t to) {
    size_t end = whole.address + whole.bytes < to ? whole.address + whole.bytes : to;
    size_t start = whole.address > from ? whole.address : from;
    whole.origin += (start - whole.address) / element_size(owner, whole.maturity);
    whole.address = start;
    whole.bytes = end > start ? end - start : 0;
    return whole;
}

static size_t first_ending_after(const memory *self, size_t address) {
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->all[middle].address + self->all[middle].bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

memory memory_read(const job *owner, const memory *self, size_t address, size_t bytes) {
    memory found = {0};
    size_t done = 0;
    for (size_t i = first_ending_after(self, address);
         i < self->count && self->all[i].address < address + bytes; i++) {
        stretch part = clip(owner, self->all[i], address, address + bytes);
        part.address -= address;
        append(owner, &found, (stretch){done, .bytes = part.address - done});
        append(owner, &found, part);
        done = part.address + part.bytes;
    }
    append(owner, &found, (stretch){done, .bytes = bytes - done});
    return found;
}

static void memory_write(const job *owner, memory *self, size_t address, const memory *value) {
    if (!value->count) return;
    size_t end =
        address + value->all[value->count - 1].address + value->all[value->count - 1].bytes;
    size_t kept = first_ending_after(self, address);
    memory rest = {0};
    for (size_t i = kept; i < self->count; i++)
        append(owner, &rest, clip(owner, self->all[i], end, SIZE_MAX));
    stretch before = kept < self->count ? clip(owner, self->all[kept], 0, address) : (stretch){0};
    self->count = kept;
    append(owner, self, before);
    for (size_t i = 0; i < value->count; i++) {
        stretch placed = value->all[i];
        placed.address += address;
        append(owner, self, placed);
    }
    for (size_t i = 0; i < rest.count; i++) append(owner, self, rest.all[i]);
    free(rest.all);
}

typedef struct trial {
    const job *job;
    memory *memories; /* by rank */
    memory *sent;     /* by step */
} trial;

static memory read_port(const trial *self, const job_step *reader, const port *from, size_t at,
                        size_t bytes) {
    const job *whole = self->job;
    if (!from->area)
        return memory_read(whole, &self->sent[whole->senders[from - whole->ports]], at, bytes);
    return memory_read(whole, &self->memories[reader->rank],
                       whole->areas[reader->rank][from->area] + from->offset + at, bytes);
}

/* Folds as many elements from `done` on as are one stretch in every source. */
static covey_status fold_stretch(const trial *self, const job_step *folding, size_t done,
                                 stretch *result) {
    const step *each = &folding->step;
    uint64_t *values = zeroed((size_t)each->sources, sizeof *values);
    size_t count = each->count - done, origin = 0;
    bool sound = true;
    for (int i = 0; i < each->sources; i++) {
        memory input = read_port(self, folding, &self->job->ports[each->first_port + i],
                                 done * each->in_size, count * each->in_size);
        stretch first = input.count ? input.all[0] : (stretch){0};
        free(input.all);
        bool is_partial =
            first.maturity == PARTIAL || (first.maturity == INPUT && !self->job->problem->widens);
        sound &= (each->partial_in ? is_partial : first.maturity == INPUT) &&
                 (i == 0 || first.origin == origin) && first.bytes >= each->in_size;
        if (!sound) break;
        origin = first.origin;
        values[i] = first.expression;
        count = first.bytes / each->in_size;
    }
    uint64_t value = expression_folded(values, each->sources);
    free(values);
    *result = (stretch){done * each->out_size, count * each->out_size,
                        each->partial_out ? value : expression_finished(value, each->divisor),
                        origin, each->partial_out ? PARTIAL : RESULT};
    return sound ? COVEY_OK
                 : FAULT("rank %d folds elements that do not belong together", folding->rank);
}

static void follow_runs(trial *self, const job_step *at) {
    const step *each = &at->step;
    size_t out = self->job->areas[at->rank][each->out.area] + each->out.offset;
    for (size_t i = 0; i < each->count / each->runs.bytes; i++) {
        memory run = read_port(self, at, &self->job->ports[each->first_port],
                               i * (size_t)each->runs.in_gap, each->runs.bytes);
        memory_write(self->job, &self->memories[at->rank], out + i * (size_t)each->runs.out_gap,
                     &run);
        free(run.all);
    }
}

static covey_status follow_step(trial *self, int index) {
    const job_step *at = &self->job->steps[index];
    const step *each = &at->step;
    size_t bytes = each->count * each->out_size;
    memory *value = &self->sent[index];
    if (each->runs.bytes) {
        follow_runs(self, at);
        return COVEY_OK;
    }
    if (each->work == FLOW_FOLD) {
        for (size_t done = 0; done < each->count;) {
            stretch result;
            COVEY_TRY(fold_stretch(self, at, done, &result));
            append(self->job, value, result);
            done += result.bytes / each->out_size;
        }
    } else if (each->sources) {
        *value = read_port(self, at, &self->job->ports[each->first_port], 0, bytes);
    }
    memory kept = each->kept.area ? read_port(self, at, &each->kept, 0, bytes) : (memory){0};
    if (each->out.area)
        memory_write(self->job, &self->memories[at->rank],
                     self->job->areas[at->rank][each->out.area] + each->out.offset,
                     each->kept.area ? &kept : value);
    if (each->work == FLOW_PACK)
        *value = kept;
    else
        free(kept.all);
    return COVEY_OK;
}

/* The steps that are ready, with the first to take on top: the earliest or the latest of its plan.
 */
typedef struct ready_steps {
    const job *job;
    int *heap, count, sign;
} ready_steps;

static bool goes_first(const ready_steps *self, int a, int b) {
    const job_step *steps = self->job->steps;
    return self->sign * ((a - steps[a].window_start) - (b - steps[b].window_start)) < 0;
}

static void make_ready(ready_steps *self, int added) {
    int at = self->count++;
    for (; at > 0 && goes_first(self, added, self->heap[(at - 1) / 2]); at = (at - 1) / 2)
        self->heap[at] = self->heap[(at - 1) / 2];
    self->heap[at] = added;
}

static int take_ready(ready_steps *self) {
    int taken = self->heap[0], last = self->heap[--self->count], at = 0;
    for (int child = 1; child < self->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < self->count && goes_first(self, self->heap[child + 1], self->heap[child]);
        if (!goes_first(self, self->heap[child], last)) break;
        self->heap[at] = self->heap[child];
    }
    self->heap[at] = last;
    return taken;
}

static covey_status follow_all(trial *self, int sign, job_counts *counts) {
    const job *whole = self->job;
    size_t steps = (size_t)whole->step_count;
    int *ints = zeroed(3 * steps, sizeof *ints), *missing = ints + steps, *rounds = missing + steps;
    ready_steps ready = {whole, ints, 0, sign};
    for (size_t i = 0; i < whole->dependency_count; i++) missing[whole->dependencies[i].after]++;
    for (int i = 0; i < whole->step_count; i++)
        if (!missing[i]) make_ready(&ready, i);
    covey_status status = COVEY_OK;
    for (; status == COVEY_OK && ready.count; steps--) {
        int taken = take_ready(&ready);
        status = follow_step(self, taken);
        if (rounds[taken] > counts->rounds) counts->rounds = rounds[taken];
        for (size_t i = whole->first_dependency[taken]; i < whole->first_dependency[taken + 1];
             i++) {
            dependency next = whole->dependencies[i];
            int depth = rounds[taken] + (next.order == AFTER_MESSAGE);
            if (depth > rounds[next.after]) rounds[next.after] = depth;
            if (--missing[next.after] == 0) make_ready(&ready, next.after);
        }
    }
    free(ints);
    return status == COVEY_OK && steps ? FAULT("deadlock: %zu steps wait for each other", steps)
                                       : status;
}

static void fill_inputs(const job *self, memory *memories) {
    for (int rank = 0; rank < self->problem->topology->size; rank++) {
        rank_task own = problem_task(self->problem, rank);
        bool is_source = own.task.kind == OPERATION_BROADCAST && rank == own.task.root;
        append(self, &memories[rank],
               (stretch){own.areas[is_source ? AREA_OUT : AREA_IN],
                         is_source ? own.task.out.bytes : own.task.in.bytes, expression_input(rank),
                         0, INPUT});
        rank_task_destroy(&own);
    }
}

covey_status job_check_values(const job *self, job_counts *counts) {
    size_t ranks = (size_t)self->problem->topology->size, all = ranks + (size_t)self->step_count;
    covey_status status = COVEY_OK;
    for (int sign = -1; status == COVEY_OK && sign <= 1; sign += 2) {
        memory *memories = zeroed(all, sizeof *memories);
        fill_inputs(self, memories);
        status = follow_all(&(trial){self, memories, memories + ranks}, sign, counts);
        if (status == COVEY_OK) status = promise_check(self, memories);
        for (size_t i = 0; i < all; i++) free(memories[i].all);
        free(memories);
    }
    return status;
}
