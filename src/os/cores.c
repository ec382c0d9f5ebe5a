#include "os/cores.h"

#include <covey/system.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* The field'th number on the first line of FOLDER/NAME; 0 for "max" or a missing file. */
static long long read_number(const char *folder, const char *name, int field) {
    char path[PATH_MAX + 32], line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    long long number = 0;
    for (int i = 0; next && i <= field; i++) number = strtoll(next, &next, 10);
    return number;
}

static int folder_quota(const char *folder, bool unified) {
    long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0) return INT_MAX;
    long long period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    if (period <= 0 || quota / period >= INT_MAX) return INT_MAX;
    return (int)((quota + period - 1) / period);
}

/* A container may see only the top of its path, so folders that do not exist are passed over. */
static int hierarchy_quota(const char *root, bool unified, const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", root, unified ? "" : "/cpu", path);
    int tightest = INT_MAX;
    for (;;) {
        int quota = folder_quota(folder, unified);
        if (quota < tightest) tightest = quota;
        char *slash = strrchr(folder + strlen(root), '/');
        if (!slash) return tightest;
        *slash = '\0';
    }
}

static bool lists_cpu(char *controllers) {
    for (char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0) return true;
    return false;
}

int cores_quota_in(const char *membership_file, const char *cgroup_root) {
    FILE *file = fopen(membership_file, "re");
    if (!file) return INT_MAX;
    int tightest = INT_MAX;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* ID:CONTROLLERS:PATH */
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path) continue;
        bool unified = *controllers == '\0';
        if (!unified && !lists_cpu(controllers)) continue;
        int quota = hierarchy_quota(cgroup_root, unified, path);
        if (quota < tightest) tightest = quota;
    }
    fclose(file);
    return tightest;
}

int cores_quota(void) { return cores_quota_in("/proc/self/cgroup", "/sys/fs/cgroup"); }

int covey_usable_cores(void) {
    core_set allowed = cores_allowed();
    int count = cores_count(&allowed), quota = cores_quota();
    return quota < count ? quota : count;
}
