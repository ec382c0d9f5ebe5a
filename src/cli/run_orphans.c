/* A subreaper inherits the children of each descendant that dies, so killing its own children until
 * none is left ends the whole tree, whatever sessions or process groups it has made. */
#include "cli/run.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_child(pid_t pid) {
    siginfo_t info;
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static int kill_children(void) {
    DIR *processes = opendir("/proc");
    if (!processes) return 0;
    int killed = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        killed += pid > 0 && is_child(pid) && kill(pid, SIGKILL) == 0;
    }
    closedir(processes);
    return killed;
}

void run_end_descendants(void) {
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        int killed = kill_children();
        if (killed == 0) return;
        while (killed-- > 0) wait(NULL);
    }
}
