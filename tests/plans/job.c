/* Gathers every rank's plans, and pairs each send with its receives. */
#include "plans/job.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_PORTS = 40000000 }; /* some gigabytes */

static void *need(void *memory) {
    if (memory) return memory;
    fputs("out of memory\n", stderr);
    exit(1);
}

void *zeroed(size_t count, size_t size) { return need(calloc(count + 1, size)); }

void *grown(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : need(realloc(array, (count ? 2 * count : 1) * size));
}

static void add_step(job *self, job_step added) {
    self->steps = grown(self->steps, (size_t)self->step_count, sizeof added);
    self->steps[self->step_count++] = added;
}

static void add_window(job *self, int rank, const call_plan *made) {
    int start = self->step_count;
    for (int i = 0; i < made->step_count; i++) {
        add_step(self, (job_step){made->steps[i], rank, start, false});
        self->steps[start + i].step.first_port += self->port_count;
    }
    for (int i = 0; i < made->port_count; i++) {
        self->ports = grown(self->ports, (size_t)self->port_count, sizeof(port));
        self->ports[self->port_count++] = made->ports[i];
    }
    if (made->more) add_step(self, (job_step){.rank = rank, .window_start = start, true});
}

static covey_status plan_rank(job *self, task own, call_plan *made) {
    const algorithm *chosen = algorithm_choose(&own, self->problem->forced);
    if (!self->algorithm) self->algorithm = chosen;
    if (chosen != self->algorithm)
        return FAULT("rank %d chooses '%s', but rank 0 '%s'", own.rank, chosen->name,
                     self->algorithm->name);
    for (made->more = true; made->more; own.window++) {
        if (algorithm_plan(chosen, &own, made) != COVEY_OK)
            return FAULT("rank %d: %s", own.rank, covey_error());
        if (made->port_count > MOST_PORTS - self->port_count)
            return FAULT("the plans have over %d ports, too many to check", MOST_PORTS);
        /* A merge's receiver learns its size as it runs, and then allocates its output. */
        for (step *each = made->steps; each != made->steps + made->step_count; each++) {
            if (each->work != FLOW_UNSIZED) continue;
            each->count = own.out.bytes;
            each->out = port_at(AREA_OUT, 0);
        }
        add_window(self, own.rank, made);
    }
    return COVEY_OK;
}

covey_status job_plan(job *self, const problem *given) {
    int size = given->topology->size;
    *self = (job){given, .areas = zeroed((size_t)size, sizeof *self->areas)};
    call_plan made = {0};
    covey_status status = COVEY_OK;
    for (int rank = 0; status == COVEY_OK && rank < size; rank++) {
        rank_task own = problem_task(given, rank);
        memcpy(self->areas[rank], own.areas, sizeof own.areas);
        status = plan_rank(self, own.task, &made);
        rank_task_destroy(&own);
    }
    plan_destroy(&made);
    return status;
}

void job_destroy(job *self) {
    free(self->steps);
    free(self->ports);
    free(self->senders);
    free(self->areas);
    free(self->dependencies);
    free(self->first_dependency);
}

/* One use of one end of a pipe. A pipe to a whole host is here once for each reader. */
typedef struct pipe_use {
    int from, to, lane;
    int step, port;
} pipe_use;

typedef struct pipe_uses {
    pipe_use *all;
    size_t count;
} pipe_uses;

static void add_use(pipe_uses *uses, pipe_use added) {
    uses->all = grown(uses->all, uses->count, sizeof added);
    uses->all[uses->count++] = added;
}

static int compare_pipes(const pipe_use *a, const pipe_use *b) {
    return a->from != b->from ? a->from - b->from
           : a->to != b->to   ? a->to - b->to
                              : a->lane - b->lane;
}

static int compare_uses(const void *a, const void *b) {
    int sign = compare_pipes(a, b);
    return sign ? sign : ((const pipe_use *)a)->port - ((const pipe_use *)b)->port;
}

static covey_status add_send(const level *hosts, pipe_uses *sends, pipe_use send) {
    int host = hosts->domain_of[send.from];
    if (send.lane != LANE_SPREAD || hosts->domain_of[send.to] != host) {
        add_use(sends, send);
        return COVEY_OK;
    }
    if (send.to != send.from)
        return FAULT("rank %d spreads to rank %d alone, on its own host", send.from, send.to);
    for (int i = 0; i < level_size(hosts, host); i++)
        if ((send.to = level_ranks(hosts, host)[i]) != send.from) add_use(sends, send);
    return COVEY_OK;
}

static void add_load(load *total, uint64_t bytes, load *most) {
    total->messages++;
    total->bytes += bytes;
    if (total->messages > most->messages) most->messages = total->messages;
    if (total->bytes > most->bytes) most->bytes = total->bytes;
}

static covey_status list_uses(const job *self, pipe_uses *sends, pipe_uses *receives,
                              job_counts *counts) {
    const level *hosts = topology_hosts(self->problem->topology);
    load(*links)[2] = zeroed((size_t)hosts->domains, sizeof *links), own[2];
    covey_status status = COVEY_OK;
    for (int i = 0; status == COVEY_OK && i < self->step_count; i++) {
        const step *each = &self->steps[i].step;
        int rank = self->steps[i].rank;
        if (i == 0 || rank != self->steps[i - 1].rank) own[0] = own[1] = (load){0};
        for (int p = 0; status == COVEY_OK && p < each->sources + each->sinks; p++) {
            port end = self->ports[each->first_port + p];
            if (end.area) continue;
            bool sends_it = p >= each->sources;
            uint64_t bytes = each->count * (sends_it ? each->out_size : each->in_size);
            add_load(&own[sends_it], bytes, sends_it ? &counts->rank_sent : &counts->rank_received);
            if (hosts->domain_of[end.peer] != hosts->domain_of[rank]) {
                add_load(&links[hosts->domain_of[rank]][sends_it], bytes, &counts->link);
            }
            pipe_use use = {sends_it ? rank : end.peer, sends_it ? end.peer : rank, end.lane, i,
                            each->first_port + p};
            if (sends_it)
                status = add_send(hosts, sends, use);
            else
                add_use(receives, use);
        }
    }
    free(links);
    return status;
}

static void depend(job *self, int before, int after, order how) {
    self->dependencies = grown(self->dependencies, self->dependency_count, sizeof(dependency));
    self->dependencies[self->dependency_count++] = (dependency){before, after, how};
}

static covey_status pair_up(job *self, const pipe_uses *sends, const pipe_uses *receives) {
    for (size_t i = 0; i < sends->count || i < receives->count; i++) {
        int sign = i == sends->count      ? 1
                   : i == receives->count ? -1
                                          : compare_pipes(&sends->all[i], &receives->all[i]);
        const pipe_use *lone = sign < 0 ? &sends->all[i] : &receives->all[i];
        if (sign)
            return FAULT("a message from rank %d to rank %d is never %s", lone->from, lone->to,
                         sign < 0 ? "received" : "sent");
        const pipe_use *send = &sends->all[i], *receive = &receives->all[i];
        const step *out = &self->steps[send->step].step, *in = &self->steps[receive->step].step;
        /* A fragment holds whole elements of the sender's, and the receiver takes whole ones. */
        if (out->count * out->out_size != in->count * in->in_size || out->out_size % in->in_size)
            return FAULT("rank %d sends %zu x %zu bytes, but rank %d expects %zu x %zu", send->from,
                         out->count, out->out_size, send->to, in->count, in->in_size);
        self->senders[receive->port] = send->step;
        depend(self, send->step, receive->step, AFTER_MESSAGE);
        if (i == 0 || compare_pipes(send - 1, send) != 0) continue;
        depend(self, send[-1].step, send->step, AFTER_END);
        depend(self, receive[-1].step, receive->step, AFTER_END);
    }
    return COVEY_OK;
}

static void add_own_dependencies(job *self) {
    for (int i = 0; i < self->step_count; i++) {
        const job_step *each = &self->steps[i];
        int start = each->window_start;
        if (each->step.trails) depend(self, start + each->step.trails - 1, i, AFTER_ELEMENT);
        int end = each->ends_window ? i - start : each->step.needs_end;
        for (int needed = each->step.needs; needed < end; needed++)
            depend(self, start + needed, i, AFTER_END);
        if (start > 0 && self->steps[start - 1].ends_window &&
            self->steps[start - 1].rank == each->rank)
            depend(self, start - 1, i, AFTER_END);
    }
}

static int by_earlier_step(const void *a, const void *b) {
    const dependency *x = a, *y = b;
    return x->before != y->before ? x->before - y->before : x->after - y->after;
}

static void sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *)) {
    if (count) qsort(items, count, size, compare);
}

covey_status job_match(job *self, job_counts *counts) {
    pipe_uses sends = {0}, receives = {0};
    self->senders = zeroed((size_t)self->port_count, sizeof *self->senders);
    covey_status status = list_uses(self, &sends, &receives, counts);
    sort(sends.all, sends.count, sizeof(pipe_use), compare_uses);
    sort(receives.all, receives.count, sizeof(pipe_use), compare_uses);
    if (status == COVEY_OK) status = pair_up(self, &sends, &receives);
    free(sends.all);
    free(receives.all);
    add_own_dependencies(self);
    sort(self->dependencies, self->dependency_count, sizeof(dependency), by_earlier_step);
    self->first_dependency = zeroed((size_t)self->step_count + 1, sizeof(size_t));
    for (size_t i = 0; i < self->dependency_count; i++)
        self->first_dependency[self->dependencies[i].before + 1]++;
    for (int i = 0; i < self->step_count; i++)
        self->first_dependency[i + 1] += self->first_dependency[i];
    return status;
}

static bool overwrites_source(const job *self, const job_step *writer, const step *reader) {
    const size_t *areas = self->areas[writer->rank];
    port source = self->ports[reader->first_port], out = writer->step.out;
    size_t from = areas[source.area] + source.offset, to = areas[out.area] + out.offset;
    return source.area && out.area && from < to + writer->step.count * writer->step.out_size &&
           to < from + reader->count * reader->in_size;
}

/* A step that lends its source counts as done at once, while its readers have yet to read. */
static covey_status check_loans(const job *self) {
    const int *host_of = topology_hosts(self->problem->topology)->domain_of;
    for (size_t i = 0; i < self->dependency_count; i++) {
        dependency each = self->dependencies[i];
        const job_step *lender = &self->steps[each.before], *after = &self->steps[each.after];
        if (lender->step.lending == LEND_NEVER) continue;
        if (each.order == AFTER_ELEMENT && overwrites_source(self, after, &lender->step))
            return FAULT("rank %d overwrites what it has lent", lender->rank);
        if (each.order == AFTER_MESSAGE && lender->step.lending == LEND_ANY &&
            host_of[lender->rank] == host_of[after->rank] &&
            (after->step.sinks || after->step.work == FLOW_FOLD))
            return FAULT("rank %d needs the address of what rank %d lends", after->rank,
                         lender->rank);
    }
    return COVEY_OK;
}

covey_status job_check(job *self, job_counts *counts) {
    *counts = (job_counts){0};
    COVEY_TRY(job_match(self, counts));
    COVEY_TRY(check_loans(self));
    COVEY_TRY(job_check_progress(self));
    return job_check_values(self, counts);
}
