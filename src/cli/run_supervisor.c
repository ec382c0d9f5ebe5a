/* The ranks' parent: starts them, passes on signals and output, and judges how they end. */
#include "cli/cli.h"
#include "cli/run.h"
#include "os/rendezvous.h"

#include <covey/system.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 }; /* as shells have it */
#define KILL_DELAY_SECONDS 2

/* A rank that is killed makes the others fail, and one of those may be reaped first. */
typedef enum blame { BLAME_NONE, BLAME_FINISHED, BLAME_EXITED, BLAME_KILLED } blame;

typedef struct supervisor {
    const run_plan *plan;
    pid_t *pids; /* by rank; 0 once reaped */
    int running;
    tagged_stream *streams;
    int stream_count;
    struct pollfd *watched; /* signals, obituary, streams */
    int signals, obituary_socket;
    blame worst;
    int exit_status;
    obituary news;
    int last_warning; /* 0, or the signal that the supervisor has itself sent to all */
    double next_warning_at;
} supervisor;

static void set_number(const char *variable, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(variable, text, 1);
}

/* In the child. Returns only if the program cannot be run. */
static void become_rank(const run_plan *plan, int rank, pid_t parent, const int outputs[2]) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return;
    if (rank > 0) {
        int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0) return;
    }
    if (plan->tag && (dup2(outputs[0], STDOUT_FILENO) < 0 || dup2(outputs[1], STDERR_FILENO) < 0))
        return;
    setenv("COVEY_JOB", plan->job, 1);
    set_number("COVEY_SUPERVISOR", parent);
    set_number("COVEY_RANK", rank);
    set_number("COVEY_SIZE", plan->ranks);
    setrlimit(RLIMIT_NOFILE, &plan->files);
    sigprocmask(SIG_SETMASK, &plan->first_mask, NULL);
    execvp(plan->command[0], (char *const *)plan->command);
}

static bool open_stream(supervisor *self, int rank, int to, int *write_end) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    tagged_stream *stream = &self->streams[self->stream_count++];
    stream->from = ends[0];
    stream->to = to;
    stream->rank = rank;
    *write_end = ends[1];
    return true;
}

/* A child that cannot run the program writes errno to `complaints`. */
static bool start_rank(supervisor *self, int rank, const core_order *cores, int complaints) {
    const run_plan *plan = self->plan;
    int outputs[2] = {-1, -1};
    if (plan->tag && !(open_stream(self, rank, STDOUT_FILENO, &outputs[0]) &&
                       open_stream(self, rank, STDERR_FILENO, &outputs[1])))
        return false;
    pid_t parent = getpid(), child = fork();
    if (child < 0) return false;
    if (child == 0) {
        if (cores) run_bind(cores, rank, plan->ranks);
        become_rank(plan, rank, parent, outputs);
        int code = errno;
        _exit(write(complaints, &code, sizeof code) < 0 ? CLI_FAILED : CANNOT_EXECUTE);
    }
    for (int i = 0; i < 2 && plan->tag; i++) close(outputs[i]);
    self->pids[rank] = child;
    self->running++;
    return true;
}

static int start_ranks(supervisor *self) {
    const run_plan *plan = self->plan;
    static core_order cores;
    bool binds = !plan->unbound && plan->ranks <= covey_usable_cores();
    if (binds) run_order_cores(&cores);
    int complaints[2], code = 0;
    bool started = pipe2(complaints, O_CLOEXEC) == 0;
    for (int rank = 0; started && rank < plan->ranks; rank++)
        started = start_rank(self, rank, binds ? &cores : NULL, complaints[1]);
    if (!started) {
        perror("covey run: cannot start the ranks");
        return CLI_FAILED;
    }
    close(complaints[1]);
    bool complained = read(complaints[0], &code, sizeof code) > 0;
    close(complaints[0]);
    if (!complained) return CLI_OK;
    fprintf(stderr, "covey run: cannot run '%s': %s\n", plan->command[0], strerror(code));
    return code == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

static void signal_ranks(const supervisor *self, int number) {
    for (int rank = 0; rank < self->plan->ranks; rank++)
        if (self->pids[rank]) kill(self->pids[rank], number);
}

static void judge(supervisor *self, int rank, int status) {
    blame earned = WIFSIGNALED(status)   ? BLAME_KILLED
                   : WEXITSTATUS(status) ? BLAME_EXITED
                                         : BLAME_FINISHED;
    if (earned <= self->worst || self->last_warning) return;
    if (self->worst == BLAME_NONE)
        self->obituary_socket = rendezvous_listen(self->plan->job, RENDEZVOUS_OBITUARY);
    if (self->worst < BLAME_EXITED && earned >= BLAME_EXITED)
        self->next_warning_at = covey_seconds() + self->plan->grace;
    self->worst = earned;
    self->exit_status = earned == BLAME_KILLED ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (earned == BLAME_KILLED)
        snprintf(self->news.text, sizeof self->news.text, "rank %d was killed by signal %d (%s)",
                 rank, WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        snprintf(self->news.text, sizeof self->news.text, "rank %d exited with status %d", rank,
                 WEXITSTATUS(status));
}

static void reap(supervisor *self) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (int rank = 0; rank < self->plan->ranks; rank++) {
            if (self->pids[rank] != pid) continue;
            self->pids[rank] = 0;
            self->running--;
            judge(self, rank, status);
        }
    }
}

/* A signal to the whole process group has reached the ranks already, so only the front's count. */
static void forward_signals(const supervisor *self) {
    struct signalfd_siginfo info;
    while (read(self->signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD && (pid_t)info.ssi_pid == self->plan->front)
            signal_ranks(self, (int)info.ssi_signo);
}

static void tell_joining_ranks(const supervisor *self) {
    if (self->obituary_socket < 0) return;
    for (int asker; (asker = rendezvous_accept(self->obituary_socket)) >= 0; close(asker))
        rendezvous_send(asker, &self->news, sizeof self->news, -1);
}

static void warn_stragglers(supervisor *self) {
    if (covey_seconds() < self->next_warning_at) return;
    self->last_warning = self->last_warning ? SIGKILL : SIGTERM;
    self->next_warning_at = covey_seconds() + KILL_DELAY_SECONDS;
    signal_ranks(self, self->last_warning);
}

static void await_events(supervisor *self) {
    self->watched[0] = (struct pollfd){self->signals, POLLIN, 0};
    self->watched[1] = (struct pollfd){self->obituary_socket, POLLIN, 0};
    struct pollfd *streams = self->watched + 2;
    for (int i = 0; i < self->stream_count; i++)
        streams[i] = (struct pollfd){self->streams[i].from, POLLIN, 0};
    double seconds = fmax(0, fmin(self->next_warning_at - covey_seconds(), 3600));
    poll(self->watched, 2 + (nfds_t)self->stream_count, (int)ceil(seconds * 1e3));
    for (int i = 0; i < self->stream_count; i++)
        if (streams[i].revents) run_relay(&self->streams[i]);
}

static int watch(supervisor *self) {
    while (self->running > 0 && getppid() == self->plan->front) {
        await_events(self);
        forward_signals(self);
        reap(self);
        tell_joining_ranks(self);
        warn_stragglers(self);
    }
    return self->exit_status;
}

/* When covey's own commands fail, they say why. */
static bool needs_report(const supervisor *self) {
    bool is_covey = !strcmp(basename(self->plan->command[0]), "covey");
    return self->worst == BLAME_KILLED || (self->worst == BLAME_EXITED && !is_covey);
}

int run_supervise(const run_plan *plan) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD); /* any signal that ends the poll */
    size_t ranks = (size_t)plan->ranks;
    supervisor self = {.plan = plan,
                       .pids = calloc(ranks, sizeof(pid_t)),
                       .streams = calloc(2 * ranks, sizeof(tagged_stream)),
                       .watched = calloc(2 + 2 * ranks, sizeof(struct pollfd)),
                       .signals = signalfd(-1, &plan->handled, SFD_CLOEXEC | SFD_NONBLOCK),
                       .obituary_socket = -1,
                       .next_warning_at = INFINITY};
    int status = CLI_FAILED;
    if (self.pids && self.streams && self.watched && self.signals >= 0)
        status = start_ranks(&self);
    else
        perror("covey run: cannot set up");
    if (status == CLI_OK) status = watch(&self);
    run_end_descendants();
    for (int i = 0; i < self.stream_count; i++)
        while (run_relay(&self.streams[i])) continue;
    if (needs_report(&self)) fprintf(stderr, "covey run: %s\n", self.news.text);
    free(self.pids);
    free(self.streams);
    free(self.watched);
    return status;
}
