/* scenario NAME [ARGUMENT...]: the programs that the tests of processes and hosts launch.
 *
 * On failure each process prints "error RANK TIME MESSAGE" and exits with 1. DENY_COPIES names a
 * rank, or "all", that seccomp forbids to call process_vm_readv. */
#include <covey/covey.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(CONDITION)                                                                         \
    do {                                                                                           \
        if (!(CONDITION)) return covey_set_error(COVEY_ERR_DATA, "not so: %s", #CONDITION);        \
    } while (0)

static char **arguments; /* the program, the scenario's name, and its own */
static volatile sig_atomic_t told_to_stop;

static int number_at(int index) { return (int)strtol(arguments[2 + index], NULL, 10); }
static bool is_last(const covey_group *group) { return covey_rank(group) == covey_size(group) - 1; }

static covey_status sum(covey_group *group, void *unused) {
    (void)unused;
    int64_t value = covey_rank(group) + 1;
    COVEY_TRY(covey_allreduce(group, &value, &value, 1, COVEY_I64, COVEY_SUM));
    printf("%d of %d %s on %d: %" PRId64 "\n", covey_rank(group), covey_size(group),
           covey_is_threads(group) ? "threads" : "processes", covey_host_count(group), value);
    return COVEY_OK;
}

/* Prints a hash of float sums whose bits depend on the order of addition. */
static covey_status bits(covey_group *group, void *unused) {
    (void)unused;
    enum { MOST = 5 << 20 };
    float *values;
    COVEY_TRY(covey_alloc(group, MOST * sizeof *values, (void **)&values));
    uint64_t hash = 0, state = (uint64_t)covey_rank(group);
    for (size_t count = MOST; count > 0; count /= 7) {
        for (size_t i = 0; i < count; i++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            values[i] = (float)(int32_t)(state >> 32) / (float)(1 + (state >> 20 & 1023));
        }
        COVEY_TRY(covey_allreduce(group, values, values, count, COVEY_F32, COVEY_SUM));
        const unsigned char *bytes = (const unsigned char *)values;
        for (size_t i = 0; i < count * sizeof *values; i += 4) hash = hash * 31 + bytes[i];
    }
    if (is_last(group)) printf("%016" PRIx64 "\n", hash);
    return covey_free(group, values);
}

/* Byte i is (i + shift) % 251 times `factor`, so a misplaced stretch shows. */
enum { PERIOD = 251 };
static void fill(unsigned char *data, size_t bytes, int shift, int factor) {
    for (size_t i = 0; i < PERIOD; i++) data[i] = (unsigned char)((i + shift) % PERIOD * factor);
    for (size_t done = PERIOD; done < bytes; done *= 2)
        memcpy(data + done, data, done < bytes - done ? done : bytes - done);
}

static bool is_filled(const unsigned char *data, size_t bytes, int shift, int factor) {
    unsigned char expected[PERIOD];
    fill(expected, PERIOD, shift, factor);
    return !memcmp(data, expected, PERIOD) && !memcmp(data, data + PERIOD, bytes - PERIOD);
}

static covey_status reduce_and_gather(covey_group *group, unsigned char *all, size_t bytes) {
    int rank = covey_rank(group), ranks = covey_size(group);
    fill(all, bytes, 0, rank + 1);
    COVEY_TRY(covey_allreduce(group, all, all, bytes, COVEY_U8, COVEY_SUM));
    REQUIRE(is_filled(all, bytes, 0, ranks * (ranks + 1) / 2));
    unsigned char *own = all + bytes * (size_t)rank;
    fill(own, bytes, rank + 1, 1);
    covey_request *request; /* only a nonblocking call has the kernel copy */
    COVEY_TRY(covey_iallgather(group, own, all, bytes, COVEY_U8, &request));
    COVEY_TRY(covey_wait(&request));
    for (int i = 0; i < ranks; i++) REQUIRE(is_filled(all + bytes * (size_t)i, bytes, i + 1, 1));
    return COVEY_OK;
}

/* Large enough to be lent, in ordinary and in shared memory. */
static covey_status large(covey_group *group, void *unused) {
    size_t bytes = (17 << 20) + 3, whole = bytes * (size_t)covey_size(group);
    void *memory = malloc(whole);
    REQUIRE(memory);
    covey_status status = reduce_and_gather(group, memory, bytes);
    free(memory);
    COVEY_TRY(status);
    COVEY_TRY(covey_alloc(group, whole, &memory));
    COVEY_TRY(reduce_and_gather(group, memory, bytes));
    return sum(group, unused);
}

static long peak_kilobytes(void) {
    char line[128];
    long found = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) found = strtol(line + 6, NULL, 10);
    if (status) fclose(status);
    return found;
}

static covey_status nothing(covey_group *group, void *unused) {
    (void)group, (void)unused;
    return COVEY_OK;
}

#define HUGE_BYTES (((size_t)1 << 31) + 17)
static covey_status huge_rank(covey_group *group, void *memory) {
    return reduce_and_gather(group, memory, HUGE_BYTES);
}

/* Prints the KiB by which the peak grew, beyond the buffer and MPI's start. */
static covey_status huge(void) {
    COVEY_TRY(covey_run(0, nothing, NULL));
    size_t whole = HUGE_BYTES * (size_t)covey_launch_info().size;
    long before = peak_kilobytes();
    void *memory = malloc(whole);
    REQUIRE(memory);
    covey_status status = covey_run(0, huge_rank, memory);
    printf("%ld\n", peak_kilobytes() - before - (long)(whole >> 10));
    free(memory);
    return status;
}

static covey_status allreduce_mebibytes(covey_group *group, void *unused) {
    (void)unused;
    size_t count = (size_t)number_at(0) << 18;
    float *values;
    COVEY_TRY(covey_alloc(group, count * sizeof *values, (void **)&values));
    for (size_t i = 0; i < count; i++) values[i] = (float)(i % 1000);
    COVEY_TRY(covey_allreduce(group, values, values, count, COVEY_F32, COVEY_SUM));
    for (size_t i = 0; i < count; i++) REQUIRE(values[i] == (float)(i % 1000 * covey_size(group)));
    printf("%" PRIu64 "\n", covey_traffic_sent(group).bytes);
    return COVEY_OK;
}

static covey_status mixed_calls(covey_group *group, void *stop) {
    static char data[1 << 20];
    covey_group *part;
    COVEY_TRY(covey_group_split(group, covey_rank(group) % 2, 0, &part));
    for (int i = 0; i < 110; i++) {
        size_t bytes = (size_t)1 << 2 * (i % 11);
        COVEY_TRY(covey_allreduce(group, data, data, bytes, COVEY_U8, COVEY_MAX));
        COVEY_TRY(covey_broadcast(part, data, bytes, COVEY_U8, 0));
    }
    *(int *)stop = told_to_stop;
    return covey_allreduce(group, stop, stop, 1, COVEY_I32, COVEY_MAX);
}

/* Forms groups and uses them until SIGUSR1. */
static covey_status churn(void) {
    for (int stop = 0; !stop;) COVEY_TRY(covey_run(0, mixed_calls, &stop));
    return COVEY_OK;
}

/* Prints "pid RANK PID", then stays in one group until SIGUSR1. */
static covey_status steady(covey_group *group, void *unused) {
    printf("pid %d %d\n", covey_rank(group), getpid());
    for (int stop = 0; !stop;) {
        stop = told_to_stop;
        COVEY_TRY(covey_allreduce(group, &stop, &stop, 1, COVEY_I32, COVEY_MAX));
    }
    return sum(group, unused);
}

/* The child frees what it inherited, as a language's runtime does at exit. */
static covey_status child_exits(covey_group *group, void *unused) {
    int *shared, status;
    COVEY_TRY(covey_alloc(group, sizeof *shared, (void **)&shared));
    *shared = 7;
    pid_t child = fork();
    if (child == 0) exit(covey_free(group, shared) || covey_group_free(group));
    REQUIRE(waitpid(child, &status, 0) == child && status == 0 && *shared == 7);
    if (is_last(group)) usleep(150000); /* so that the others look whether it lives */
    return sum(group, unused);
}

static covey_status child_outlives(covey_group *group, void *unused) {
    if (!is_last(group)) return sum(group, unused);
    pid_t child = fork();
    if (child == 0) {
        setsid();
        sleep(60);
        _exit(0);
    }
    printf("child %d %.6f\n", child, covey_seconds());
    return raise(SIGKILL);
}

static covey_status run_alone(covey_group *group, void *unused) {
    (void)group;
    return covey_run(2, sum, unused);
}

static covey_status threads_on_one_rank(void) {
    return covey_launch_info().rank ? COVEY_OK : covey_run_threads(1, run_alone, NULL);
}

static covey_status nested(covey_group *group, void *unused) {
    REQUIRE(!covey_launch_info().launcher);
    if (is_last(group)) {
        COVEY_TRY(covey_run(2, sum, NULL));
        int status;
        pid_t child = fork();
        if (child == 0) _exit(execl(arguments[0], arguments[0], "sum", "1", NULL));
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    return sum(group, unused);
}

static char **first_environment; /* as it was before covey looked for a launcher */

/* The last rank runs a shell command with that environment. */
static covey_status runs_command(covey_group *group, void *unused) {
    if (is_last(group)) {
        int status;
        pid_t child = fork();
        if (child == 0) _exit(execle("/bin/sh", "sh", "-c", arguments[3], NULL, first_environment));
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    return sum(group, unused);
}

static covey_status writes_to_closed_streams(covey_group *group, void *unused) {
    (void)unused;
    for (int stream = 0; stream < 3; stream++)
        REQUIRE(write(stream, "text", 4) < 0 && errno == EBADF);
    return covey_barrier(group);
}

/* Rank 0 prints how many cores the ranks may run on between them. */
static covey_status cores(covey_group *group, void *unused) {
    (void)unused;
    cpu_set_t set;
    REQUIRE(sched_getaffinity(0, sizeof set, &set) == 0);
    COVEY_TRY(covey_allreduce(group, &set, &set, sizeof set, COVEY_U8, COVEY_BOR));
    if (covey_rank(group) == 0) printf("%d ranks, %d cores\n", covey_size(group), CPU_COUNT(&set));
    return COVEY_OK;
}

/* Rank 0 needs nobody, but must learn of the failure all the same. */
static covey_status fails_late(covey_group *group, void *unused) {
    (void)unused;
    if (!is_last(group)) return COVEY_OK;
    usleep(50000);
    return covey_set_error(COVEY_ERR_DATA, "line 7 is empty");
}

/* Each rank only sends, so no call can see the difference. */
static covey_status all_are_root(covey_group *group, void *unused) {
    (void)unused;
    char value = 0;
    return covey_broadcast(group, &value, 1, COVEY_U8, covey_rank(group));
}

/* The last rank is outside covey, so it answers no question. */
static covey_status misses_deadline(covey_group *group, void *unused) {
    (void)unused;
    COVEY_TRY(covey_barrier(group));
    COVEY_TRY(covey_set_deadline(group, 0.2));
    if (is_last(group)) usleep(1200000);
    return covey_barrier(group);
}

static covey_status root_differs_and_goes(covey_group *group, void *unused) {
    (void)unused;
    char values[2] = {0};
    COVEY_TRY(covey_broadcast(group, values, 1 + is_last(group), COVEY_U8, covey_size(group) - 1));
    if (is_last(group)) usleep(1200000);
    return COVEY_OK;
}

static covey_status exits_inside(covey_group *group, void *unused) {
    if (is_last(group)) exit(number_at(0));
    static char data[100000]; /* too much for MPI to send unless the receiver takes it */
    COVEY_TRY(covey_broadcast(group, data, sizeof data, COVEY_U8, 0));
    return sum(group, unused);
}

/* The others never take what the last rank has lent MPI. */
static covey_status exits_in_a_large_call(covey_group *group, void *unused) {
    (void)unused;
    static char data[8 << 20];
    covey_request *request;
    COVEY_TRY(covey_barrier(group));
    if (!is_last(group)) pause();
    usleep(20000);
    COVEY_TRY(covey_ibroadcast(group, data, sizeof data, COVEY_U8, covey_rank(group), &request));
    exit(3);
}

static covey_status exits_between(void) {
    COVEY_TRY(covey_run(0, nothing, NULL));
    covey_launch launch = covey_launch_info();
    return launch.rank == launch.size - 1 ? COVEY_OK : covey_run(0, sum, NULL);
}

static covey_status never_frees(void) {
    covey_group *group, *second;
    COVEY_TRY(covey_group_open(&group));
    REQUIRE(covey_size(group) == 1 || covey_group_open(&second) == COVEY_ERR_ARGUMENT);
    return sum(group, NULL);
}

/* JOB RANK SIZE MILLISECONDS TIMES [USER] */
static covey_status join(void) {
    if (arguments[7]) REQUIRE(setuid((uid_t)number_at(5)) == 0);
    for (int i = 0; i < number_at(4); i++) {
        covey_group *group;
        COVEY_TRY(covey_group_join(arguments[2], number_at(1), number_at(2), number_at(3) * 1e-3,
                                   &group));
        COVEY_TRY(sum(group, NULL));
        COVEY_TRY(covey_group_free(group));
    }
    return COVEY_OK;
}

static void *join_as(void *rank) {
    covey_group *group;
    covey_group_join(arguments[2], *(int *)rank, 2, 0.3, &group);
    puts(covey_error());
    return NULL;
}

static covey_status join_twice(void) {
    pthread_t other;
    int ranks[] = {0, 1};
    REQUIRE(pthread_create(&other, NULL, join_as, &ranks[1]) == 0);
    join_as(&ranks[0]);
    pthread_join(other, NULL);
    return COVEY_OK;
}

static covey_status execute(void) {
    execv(arguments[2], arguments + 2);
    return covey_set_error(COVEY_ERR_SYSTEM, "%s", strerror(errno));
}

static const struct {
    const char *name;
    covey_rank_fn *rank;
    covey_status (*process)(void);
} scenarios[] = {
#define RANK(NAME)                                                                                 \
    { #NAME, NAME, NULL }
#define PROCESS(NAME)                                                                              \
    { #NAME, NULL, NAME }
    RANK(sum),
    RANK(bits),
    RANK(large),
    RANK(allreduce_mebibytes),
    RANK(steady),
    RANK(child_exits),
    RANK(child_outlives),
    RANK(nested),
    RANK(runs_command),
    RANK(writes_to_closed_streams),
    RANK(cores),
    RANK(fails_late),
    RANK(all_are_root),
    RANK(misses_deadline),
    RANK(root_differs_and_goes),
    RANK(exits_inside),
    RANK(exits_in_a_large_call),
    PROCESS(huge),
    PROCESS(churn),
    PROCESS(exits_between),
    PROCESS(never_frees),
    PROCESS(join),
    PROCESS(join_twice),
    PROCESS(execute),
    PROCESS(threads_on_one_rank),
};

static covey_status deny_copies(int rank) {
    const char *denied = getenv("DENY_COPIES");
    if (!denied || (strcmp(denied, "all") != 0 && strtol(denied, NULL, 10) != rank))
        return COVEY_OK;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(process_vm_readv), 0) == 0);
    REQUIRE(seccomp_load(filter) == 0);
    seccomp_release(filter);
    return COVEY_OK;
}

static covey_status play(int rank) {
    COVEY_TRY(deny_copies(rank));
    for (size_t i = 0; arguments[1] && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(arguments[1], scenarios[i].name) == 0)
            return scenarios[i].process
                       ? scenarios[i].process()
                       : covey_run(arguments[2] ? number_at(0) : 0, scenarios[i].rank, NULL);
    return covey_set_error(COVEY_ERR_ARGUMENT, "there is no such scenario");
}

static void note_stop(int number) { told_to_stop = number; }

int main(int argc, char **argv) {
    (void)argc;
    arguments = argv;
    size_t variables = 0;
    while (environ[variables]) variables++;
    first_environment = calloc(variables + 1, sizeof *environ);
    if (!first_environment) return 1;
    memcpy(first_environment, environ, variables * sizeof *environ);
    static char line[BUFSIZ];
    setvbuf(stdout, line, _IOLBF, sizeof line);
    signal(SIGUSR1, note_stop);
    int rank = covey_launch_info().rank;
    if (play(rank) == COVEY_OK) return 0;
    printf("error %d %.6f %s\n", rank, covey_seconds(), covey_error());
    return 1;
}
