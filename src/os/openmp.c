#include "os/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_RUNTIMES = 8 };

bool openmp_may_bind(void) {
    const char *bind = getenv("OMP_PROC_BIND");
    if (bind) return strcasecmp(bind, "false") != 0;
    return getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY");
}

typedef struct runtimes {
    char *paths[MOST_RUNTIMES];
    int count;
} runtimes;

/* A wheel carries its own, under a name such as libgomp-a34b3233.so.1, and loads it locally. */
static int note_runtime(struct dl_phdr_info *library, size_t bytes, void *context) {
    (void)bytes;
    runtimes *found = context;
    const char *path = library->dlpi_name;
    if (strstr(path, "/libgomp") || strstr(path, "/libomp") || strstr(path, "/libiomp"))
        found->paths[found->count++] = strdup(path);
    return found->count == MOST_RUNTIMES;
}

static bool get_mask(pid_t process, core_set *cores) {
    *cores = (core_set){{0}};
    return sched_getaffinity(process, sizeof *cores, (cpu_set_t *)cores) == 0;
}

static void set_mask(const core_set *cores) {
    sched_setaffinity(0, sizeof *cores, (const cpu_set_t *)cores);
}

/* Returns whether one of them is `mask`. */
static bool add_places(void *runtime, const core_set *mask, core_set *all) {
    int (*count_places)(void), (*count_cores)(int);
    void (*list_cores)(int, int *);
    *(void **)&count_places = dlsym(runtime, "omp_get_num_places");
    *(void **)&count_cores = dlsym(runtime, "omp_get_place_num_procs");
    *(void **)&list_cores = dlsym(runtime, "omp_get_place_proc_ids");
    bool holds_mask = false;
    for (int place = count_places && count_cores && list_cores ? count_places() : 0; place--;) {
        int count = count_cores(place), *cores = calloc((size_t)count + 1, sizeof *cores);
        if (!cores) break;
        list_cores(place, cores);
        core_set own = {{0}};
        for (int i = 0; i < count; i++) {
            unsigned core = (unsigned)cores[i];
            if (core < 64 * CORE_WORDS) own.words[core / 64] |= UINT64_C(1) << core % 64;
        }
        for (int i = 0; i < CORE_WORDS; i++) all->words[i] |= own.words[i];
        holds_mask |= memcmp(&own, mask, sizeof own) == 0;
        free(cores);
    }
    return holds_mask;
}

bool openmp_find_cores(core_set *cores) {
    core_set mask;
    if (!openmp_may_bind() || !get_mask(0, &mask)) return false;
    runtimes found = {.count = 0};
    dl_iterate_phdr(note_runtime, &found);
    core_set all = mask;
    bool bound = false;
    for (int i = 0; i < found.count; i++) {
        void *runtime = found.paths[i] ? dlopen(found.paths[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        free(found.paths[i]);
        if (!runtime) continue;
        bound |= add_places(runtime, &mask, &all);
        dlclose(runtime);
    }
    if (found.count > 0) set_mask(&mask); /* LLVM's and Intel's bind when they are first asked */
    if (bound) *cores = all;
    return bound;
}

void openmp_unbind(void) {
    core_set cores;
    if (openmp_find_cores(&cores)) set_mask(&cores);
}

void openmp_unbind_rank(void) {
    core_set cores, launchers;
    if (!openmp_find_cores(&cores)) return;
    if (get_mask(getppid(), &launchers))
        for (int i = 0; i < CORE_WORDS; i++)
            if (launchers.words[i] & ~cores.words[i]) return;
    set_mask(&cores);
}
