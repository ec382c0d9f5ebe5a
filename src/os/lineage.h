/* What /proc tells of this process's ancestors. Nothing here sets the thread's message. */
#ifndef COVEY_OS_LINEAGE_H
#define COVEY_OS_LINEAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* 0 if it has none in this PID namespace, or cannot be read. */
pid_t lineage_parent(pid_t process);

bool lineage_descends(pid_t process, pid_t ancestor);

/* Whether it has a terminal and ignores the terminal's stop signals, as POSIX asks of a shell with
 * job control. */
bool lineage_is_interactive_shell(pid_t process);

/* The variables that a process was started with; none if they cannot be read. Free `entries`. */
typedef struct first_environment {
    char *entries; /* NAME=VALUE, each with a zero after it */
    size_t bytes;
} first_environment;

first_environment lineage_environment(pid_t process);

/* Whether it holds any variable at all. */
bool lineage_is_legible(const first_environment *environment);

/* "" if it is not there. */
const char *lineage_variable(const first_environment *environment, const char *name);

#endif
