/* Shares the cores out among ranks. A rank gets a whole share, so threads of its own have room. */
#include "cli/run.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct core_place {
    long package, first_sibling;
} core_place;

static long topology_number(int core, const char *name) {
    char path[96], text[32] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/%s", core, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    long number = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
    fclose(file);
    return number;
}

static int by_place(const void *a, const void *b, void *context) {
    const core_place *places = context;
    int x = *(const int *)a, y = *(const int *)b;
    if (places[x].package != places[y].package) return (int)(places[x].package - places[y].package);
    if (places[x].first_sibling != places[y].first_sibling)
        return (int)(places[x].first_sibling - places[y].first_sibling);
    return x - y;
}

void run_order_cores(core_order *order) {
    static core_place places[CPU_SETSIZE];
    cpu_set_t allowed;
    order->count = 0;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &allowed)) continue;
        order->cores[order->count++] = core;
        places[core] = (core_place){topology_number(core, "physical_package_id"),
                                    topology_number(core, "thread_siblings_list")};
    }
    qsort_r(order->cores, (size_t)order->count, sizeof(int), by_place, places);
}

/* Placement is advice, so a refusal is ignored. */
void run_bind(const core_order *order, int share, int shares) {
    cpu_set_t own;
    CPU_ZERO(&own);
    for (int i = share * order->count / shares; i < (share + 1) * order->count / shares; i++)
        CPU_SET(order->cores[i], &own);
    sched_setaffinity(0, sizeof own, &own);
}
