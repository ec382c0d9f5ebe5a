/* Counts what the table's choices cost on 1,024 hosts of 64 ranks, and holds them to their limits.
 * It keeps no plan, so it can count calls that are too large to check. */
#include "plans/layout.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_MESSAGES = 40, MOST_WORK_BYTES = 16 << 20, LARGE = 16 << 20 };
#define MOST_VECTORS_ON_A_LINK 2.1

typedef struct cost {
    const char *algorithm;
    uint64_t messages, link_bytes, work_bytes; /* the most of any rank or link */
} cost;

static void raise_to(uint64_t *most, uint64_t value) { *most = value > *most ? value : *most; }

static covey_status count_rank(task own, call_plan *made, uint64_t link[2], cost *most) {
    const algorithm *chosen = algorithm_choose(&own, 0);
    const int *host_of = task_hosts(&own)->domain_of;
    uint64_t messages = 0;
    for (made->more = true; made->more; own.window++) {
        COVEY_TRY(algorithm_plan(chosen, &own, made));
        raise_to(&most->work_bytes, made->work_bytes);
        for (const step *each = made->steps; each != made->steps + made->step_count; each++)
            for (int i = 0; i < each->sources + each->sinks; i++) {
                port end = made->ports[each->first_port + i];
                bool sends = i >= each->sources;
                messages += !end.area;
                if (!end.area && host_of[end.peer] != host_of[own.rank])
                    link[sends] += each->count * (sends ? each->out_size : each->in_size);
            }
    }
    raise_to(&most->messages, messages);
    most->algorithm = chosen->name;
    return COVEY_OK;
}

static covey_status count(const topology *layout, operation kind, size_t bytes, cost *most) {
    const level *hosts = topology_hosts(layout);
    problem given = {kind, layout, .count = bytes / sizeof(float), .commutes = true};
    /* A list of all blocks for each rank takes too long, so those calls look at 12 hosts. */
    int gap = kind == OPERATION_REDUCE_SCATTER ? 93 : 1;
    call_plan made = {0};
    covey_status status = COVEY_OK;
    for (int host = 0; host < hosts->domains; host += gap) {
        uint64_t link[2] = {0};
        for (int i = 0; status == COVEY_OK && i < level_size(hosts, host); i++) {
            rank_task own = problem_task(&given, level_ranks(hosts, host)[i]);
            status = count_rank(own.task, &made, link, most);
            rank_task_destroy(&own);
        }
        raise_to(&most->link_bytes, link[0]);
        raise_to(&most->link_bytes, link[1]);
    }
    plan_destroy(&made);
    return status;
}

int main(void) {
    static const struct {
        operation kind;
        size_t bytes;
    } calls[] = {
        {OPERATION_BARRIER, 0},      {OPERATION_ALLREDUCE, 8},     {OPERATION_REDUCE, 8},
        {OPERATION_BROADCAST, 8},    {OPERATION_SCAN, 8},          {OPERATION_GATHER, 8},
        {OPERATION_SCATTER, 8},      {OPERATION_ALLGATHER, 8},     {OPERATION_REDUCE_SCATTER, 8},
        {OPERATION_ALLTOALL, 8},     {OPERATION_ALLREDUCE, LARGE}, {OPERATION_REDUCE, LARGE},
        {OPERATION_BROADCAST, LARGE}};
    topology layout = {0};
    bool ready = layout_topology("1024x64", &layout) == COVEY_OK, passed = ready;
    for (size_t i = 0; ready && i < sizeof calls / sizeof *calls; i++) {
        cost most = {.algorithm = "?"};
        bool within = count(&layout, calls[i].kind, calls[i].bytes, &most) == COVEY_OK;
        /* A split is such an allgather, and one message more. */
        int limit = MOST_MESSAGES - (calls[i].kind == OPERATION_ALLGATHER);
        within &=
            most.work_bytes <= MOST_WORK_BYTES &&
            (calls[i].bytes == LARGE ? (double)most.link_bytes <= MOST_VECTORS_ON_A_LINK * LARGE
                                     : most.messages <= (uint64_t)limit);
        printf("%-14s %8zu B by %-9s %4" PRIu64 " messages, %9" PRIu64 " B on a link, %7" PRIu64
               " B of work%s\n",
               operation_name(calls[i].kind), calls[i].bytes, most.algorithm, most.messages,
               most.link_bytes, most.work_bytes, within ? "" : ": TOO MUCH");
        passed &= within;
    }
    topology_destroy(&layout);
    return !passed;
}
