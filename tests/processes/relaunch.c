#include "processes/relaunch.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WORDS = 64 };

static const struct back_end {
    const char *name, *fabric, *command[6];
} back_ends[] = {
    {"processes", NULL, {COVEY_COMMAND, "run"}},
#ifdef OPENMPI_EXEC
    {"openmpi",
     OPENMPI_FABRIC,
     {OPENMPI_EXEC, "--oversubscribe", "--allow-run-as-root", "--bind-to", "none"}},
#endif
#ifdef MPICH_EXEC
    {"mpich", MPICH_FABRIC, {MPICH_EXEC}},
#endif
};

int layout_ranks(const char *layout) {
    long ranks = 0;
    for (const char *comma = layout; (comma = strchr(comma, ',')); comma++) ranks++;
    if (ranks > 0) return (int)ranks + 1;
    for (char *end;; layout = end + 1) {
        long term = strtol(layout, &end, 10);
        if (*end == 'x') term *= strtol(end + 1, &end, 10);
        ranks += term;
        if (term < 1 || *end != '+') return term < 1 || *end ? 0 : (int)ranks;
    }
}

static int execute(const struct back_end *chosen, const char *layout, char **argv) {
    char program[PATH_MAX] = "", ranks[16];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return 1;
    snprintf(ranks, sizeof ranks, "%d", layout_ranks(layout));
    if (chosen->fabric) setenv("COVEY_FABRIC", chosen->fabric, 1);
    if (strpbrk(layout, "+x,")) setenv("COVEY_HOSTS", layout, 1);

    const char *words[MOST_WORDS] = {NULL};
    int count = 0;
    for (; chosen->command[count]; count++) words[count] = chosen->command[count];
    words[count++] = "-n";
    words[count++] = ranks;
    words[count++] = program;
    while (*++argv && count < MOST_WORDS - 1) words[count++] = *argv;
    execv(words[0], (char *const *)words);
    perror(words[0]);
    return 1;
}

int relaunch(const char *back_end, const char *layout, char **argv) {
    for (size_t i = 0; i < sizeof back_ends / sizeof *back_ends; i++)
        if (strcmp(back_ends[i].name, back_end) == 0) return execute(&back_ends[i], layout, argv);
    fprintf(stderr, "skipped: this build has no back end '%s'\n", back_end);
    return TEST_SKIPPED;
}
