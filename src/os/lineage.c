#include "os/lineage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_ROOM = 16 << 10 };
enum { STAT_PARENT = 4, STAT_TERMINAL = 7, STAT_IGNORED_SIGNALS = 33 }; /* as proc(5) counts */

/* With a zero after it. NULL if it cannot be read. */
static char *read_whole(pid_t process, const char *name, size_t *bytes) {
    char path[48], *text = NULL;
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    *bytes = 0;
    if (file < 0) return NULL;
    for (size_t room = FIRST_ROOM;; room *= 2) {
        char *larger = realloc(text, room + 1);
        if (!larger) break;
        text = larger;
        ssize_t got = read(file, text + *bytes, room - *bytes);
        if (got > 0) *bytes += (size_t)got;
        text[*bytes] = '\0';
        if (*bytes < room) break;
    }
    close(file);
    return text;
}

static long long stat_field(pid_t process, int field) {
    size_t bytes;
    char *text = read_whole(process, "stat", &bytes);
    const char *at = text ? strrchr(text, ')') : NULL; /* ends field 2, which may hold anything */
    for (int passed = 2; at && passed < field; passed++) at = strchr(at + 1, ' ');
    long long value = at ? strtoll(at, NULL, 10) : 0;
    free(text);
    return value;
}

pid_t lineage_parent(pid_t process) { return (pid_t)stat_field(process, STAT_PARENT); }

bool lineage_descends(pid_t process, pid_t ancestor) {
    while (process > 0)
        if ((process = lineage_parent(process)) == ancestor) return true;
    return false;
}

bool lineage_is_interactive_shell(pid_t process) {
    long long stops = 1LL << (SIGTSTP - 1) | 1LL << (SIGTTOU - 1);
    return stat_field(process, STAT_TERMINAL) != 0 &&
           (stat_field(process, STAT_IGNORED_SIGNALS) & stops) == stops;
}

first_environment lineage_environment(pid_t process) {
    first_environment found;
    found.entries = read_whole(process, "environ", &found.bytes);
    return found;
}

const char *lineage_variable(const first_environment *environment, const char *name) {
    size_t length = strlen(name);
    for (size_t at = 0; at < environment->bytes; at += strlen(environment->entries + at) + 1) {
        const char *entry = environment->entries + at;
        if (strncmp(entry, name, length) == 0 && entry[length] == '=') return entry + length + 1;
    }
    return "";
}

bool lineage_is_legible(const first_environment *environment) {
    return environment->bytes && memchr(environment->entries, '=', environment->bytes);
}
