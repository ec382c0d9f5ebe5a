#include "data/usage.h"

#include "data/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char text[1 << 16]; /* the status lists the user's groups first, who may have thousands */

static void read_text(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[length > 0 ? length : 0] = 0;
    if (fd >= 0) close(fd);
}

static size_t field(const char *name) {
    const char *line = strstr(text, name);
    return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

static size_t left_under(int resource, size_t used) {
    struct rlimit limit;
    if (getrlimit(resource, &limit)) return SIZE_MAX;
    return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

/* The kernel walks all page tables for this, so it is asked only after a change. */
static size_t part_of_shared(size_t mapped) {
    static size_t mapped_then, part;
    if (mapped == mapped_then) return part;
    read_text("/proc/self/smaps_rollup");
    mapped_then = mapped;
    return part = strstr(text, "Pss_Shmem:") ? field("Pss_Shmem:") << 10 : mapped;
}

process_usage usage_read(bool divides) {
    read_text("/proc/self/status");
    process_usage used = {.own = field("RssAnon:") << 10,
                          .shared = field("RssShmem:") << 10,
                          .files = field("RssFile:") << 10,
                          .threads = field("Threads:"),
                          .address_space_left =
                              smaller(left_under(RLIMIT_AS, field("VmSize:") << 10),
                                      left_under(RLIMIT_DATA, field("VmData:") << 10))};
    if (divides) used.shared = part_of_shared(used.shared);
    return used;
}
