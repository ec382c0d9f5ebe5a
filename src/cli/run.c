/* covey run: starts a program's ranks as processes.
 *
 * The launcher is two processes, so that either can clean up when the other is killed: the front
 * passes signals on and waits, and its child, the supervisor, is the ranks' parent. */
#include "cli/run.h"

#include "cli/cli.h"
#include "os/openmp.h"
#include <covey/group.h>
#include <covey/system.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static const int handled_signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};

static int wait_in_front(const run_plan *plan, pid_t supervisor) {
    int status;
    while (waitpid(supervisor, &status, WNOHANG) != supervisor) {
        siginfo_t info;
        int number = sigwaitinfo(&plan->handled, &info);
        /* The terminal's keys reach the ranks by themselves. */
        bool from_keys = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_keys) kill(supervisor, number);
    }
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    run_end_descendants();
    return 128 + WTERMSIG(status);
}

static int launch(run_plan *plan) {
    uint64_t nonce;
    if (getrandom(&nonce, sizeof nonce, 0) != sizeof nonce) {
        perror("covey run: cannot name the job");
        return CLI_FAILED;
    }
    snprintf(plan->job, sizeof plan->job, "run-%016" PRIx64, nonce);
    plan->front = getpid();
    openmp_unbind();          /* the BLAS may have brought a runtime */
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, exit statuses would be lost */
    sigemptyset(&plan->handled);
    for (size_t i = 0; i < sizeof handled_signals / sizeof *handled_signals; i++)
        sigaddset(&plan->handled, handled_signals[i]);
    sigprocmask(SIG_BLOCK, &plan->handled, &plan->first_mask);
    getrlimit(RLIMIT_NOFILE, &plan->files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){plan->files.rlim_max, plan->files.rlim_max});

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = fork();
    if (supervisor == 0) _exit(run_supervise(plan));
    if (supervisor > 0) return wait_in_front(plan, supervisor);
    perror("covey run: cannot start a process");
    return CLI_FAILED;
}

static int check_and_launch(run_plan *plan, const char *command) {
    if (!plan->command) return cli_usage_error(command, "name the program to run");
    if (plan->ranks < 0 || plan->ranks > COVEY_MAX_HOST_RANKS)
        return cli_usage_error(command, "-n takes 1 to %d ranks", COVEY_MAX_HOST_RANKS);
    if (!(plan->grace >= 0)) return cli_usage_error(command, "--grace cannot be negative");
    if (plan->ranks == 0) plan->ranks = covey_usable_cores();
    if (plan->ranks > COVEY_MAX_HOST_RANKS) plan->ranks = COVEY_MAX_HOST_RANKS;
    return launch(plan);
}

int cli_run(int argc, const char **argv) {
    run_plan plan = {.grace = 3};
    const struct poptOption options[] = {
        {"ranks", 'n', POPT_ARG_INT, &plan.ranks, 0,
         "processes to start (default: one per usable core)", "N"},
        {"tag", 't', POPT_ARG_NONE, &plan.tag, 0, "begin each line of output with its rank", NULL},
        {"no-bind", 0, POPT_ARG_NONE, &plan.unbound, 0, "let every rank use every core", NULL},
        {"grace", 0, POPT_ARG_DOUBLE | POPT_ARGFLAG_SHOW_DEFAULT, &plan.grace, 0,
         "how long the others may run on after a rank fails", "SECONDS"},
        POPT_AUTOHELP POPT_TABLEEND};
    poptContext context = poptGetContext(NULL, argc, argv, options, POPT_CONTEXT_POSIXMEHARDER);
    poptSetOtherOptionHelp(context,
                           "[OPTION...] PROGRAM [ARGUMENT...]\nExample: covey run -n 4 ./train\n");
    int status = cli_read_options(context, argv[0]);
    plan.command = poptGetArgs(context);
    if (status == CLI_OK) status = check_and_launch(&plan, argv[0]);
    poptFreeContext(context);
    return status;
}
