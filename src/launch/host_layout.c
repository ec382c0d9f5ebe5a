#include "launch/host_layout.h"

#include "node/call_log.h"
#include "os/hash.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads a number up to INT_MAX and moves past it; -1 if there is none. */
static int64_t next_number(const char **text) {
    char *end;
    long long number = strtoll(*text, &end, 10);
    bool valid = end != *text && number >= 0 && number <= INT_MAX;
    *text = end;
    return valid ? number : -1;
}

/* These two return the rank's host, or -1 unless the layout holds exactly `size` ranks. */
static int64_t host_in_list(const char *layout, int rank, int size) {
    int64_t own = -1;
    for (int at = 0;; at++, layout++) {
        int64_t host = next_number(&layout);
        if (at == rank) own = host;
        if (host < 0 || *layout != ',') return host >= 0 && !*layout && at + 1 == size ? own : -1;
    }
}

static int64_t host_in_sizes(const char *layout, int rank, int size) {
    int64_t own = -1, ranks = 0, hosts = 0;
    for (;; layout++) {
        int64_t repeats = 1, width = next_number(&layout);
        if (*layout == 'x') {
            layout++;
            repeats = width;
            width = next_number(&layout);
        }
        if (repeats < 1 || width < 1 || repeats * width > size - ranks) return -1;
        if (rank >= ranks) own = hosts + (rank - ranks) / width;
        ranks += repeats * width;
        hosts += repeats;
        if (*layout != '+') return !*layout && ranks == size ? own : -1;
    }
}

int host_layout_host(const char *layout, int rank, int size) {
    return (int)(strchr(layout, ',') ? host_in_list : host_in_sizes)(layout, rank, size);
}

static uint64_t machine_identity(void) {
    char boot[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && !fgets(boot, sizeof boot, file)) *boot = '\0';
    if (file) fclose(file);
    return hash_text(HASH_START, boot);
}

/* Joining takes one kernel, one network namespace and one user. The name tells apart machines that
 * were cloned while running. */
static uint64_t host_identity(uint64_t machine) {
    char name[HOST_NAME_MAX + 1] = "", network[64] = "";
    if (gethostname(name, sizeof name - 1) != 0) *name = '\0';
    if (readlink("/proc/self/ns/net", network, sizeof network - 1) < 0) *network = '\0';
    return call_mix(hash_text(hash_text(machine, name), network), geteuid());
}

covey_status host_layout_locate(int rank, int size, whereabouts *found) {
    found->machine = machine_identity();
    found->host = host_identity(found->machine);
    const char *layout = getenv("COVEY_HOSTS");
    if (!layout || !*layout) return COVEY_OK;
    int host = host_layout_host(layout, rank, size);
    if (host < 0)
        return covey_set_error(COVEY_ERR_ARGUMENT, "COVEY_HOSTS=%s is no layout of %d ranks",
                               layout, size);
    found->host = call_mix(found->host, (uint64_t)host);
    return COVEY_OK;
}
