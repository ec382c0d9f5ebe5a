#include "data/usage.h"

#include "data/memory.h"

#include <fcntl.h>
#include <stdint.h>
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

static size_t left_under(int resource, const char *used_field) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
    read_text("/proc/self/status");
    const size_t used = field(used_field) << 10;
    return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

size_t usage_address_space_left(void) {
    return smaller(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
}

/* The peak is the whole process's, also when only a thread is asked about. */
process_usage usage_at_most(void) {
    struct rusage used = {0};
    getrusage(RUSAGE_THREAD, &used);
    return (process_usage){.own = (size_t)used.ru_maxrss << 10};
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
                          .threads = field("Threads:")};
    if (divides) used.shared = part_of_shared(used.shared);
    return used;
}

int usage_open_pages(void) { return open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC); }

/* mincore would not do: a page that was only read is there, but is the shared page of zeros. */
size_t usage_unwritten(int pages, const char *start, size_t bytes, size_t *leading) {
    enum { EXCLUSIVE_BIT = 56, CHUNK = 4096 };
    static uint64_t entries[CHUNK];
    const size_t page = (size_t)getpagesize();
    size_t unwritten = 0;
    *leading = 0;
    for (size_t at = 0, count; at < bytes; at += count * page) {
        count = smaller(divide_up(bytes - at, page), CHUNK);
        const off_t place = (off_t)((uintptr_t)(start + at) / page * sizeof *entries);
        if (pread(pages, entries, count * sizeof *entries, place) !=
            (ssize_t)(count * sizeof *entries))
            break;
        for (size_t i = 0; i < count; i++) unwritten += !(entries[i] >> EXCLUSIVE_BIT & 1);
        if (!unwritten) *leading = smaller(at + count * page, bytes);
    }
    return unwritten * page;
}
