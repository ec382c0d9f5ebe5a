#include "os/cores.h"

#include "os/cgroup.h"
#include "os/openmp.h"

#include <covey/system.h>
#include <sched.h>

core_set cores_allowed(void) {
    core_set cores = {{0}};
    if (sched_getaffinity(0, sizeof cores, (cpu_set_t *)&cores) != 0) cores.words[0] = 1;
    return cores;
}

int cores_count(const core_set *cores) {
    return CPU_COUNT_S(sizeof *cores, (const cpu_set_t *)cores);
}

int cores_after(const core_set *cores, int from, int steps) {
    int core = from;
    while (steps > 0) {
        core = (core + 1) % (CORE_WORDS * 64);
        steps -= (int)(cores->words[core / 64] >> (core % 64) & 1);
    }
    return core;
}

void cores_confine(const core_set *cores) {
    sched_setaffinity(0, sizeof *cores, (const cpu_set_t *)cores);
}

core_set cores_only(int core) {
    core_set one = {{0}};
    one.words[core / 64] = UINT64_C(1) << (core % 64);
    return one;
}

int covey_usable_cores(void) {
    core_set allowed = cores_allowed();
    openmp_find_cores(&allowed);
    long long count = cores_count(&allowed), quota = cgroup_limit(CGROUP_CPU);
    return (int)(quota < count ? quota : count);
}
