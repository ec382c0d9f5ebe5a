#include "cli/learner.h"

#include <malloc.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PROGRESS_COLUMNS = 80 };

typedef struct job {
    learner *common;
    covey_rank_fn *fn;
    void *arg;
    atomic_bool has_begun;  /* if not, rank 0 may know nothing of this rank's failure */
    covey_status readiness; /* of this process */
    char why_not[1024];
} job;

static covey_status out_of_memory(void) {
    return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
}

static covey_status prepare_rank_zero(learner *self) {
    COVEY_TRY(learner_check_paths(self));
    if (!self->files.folder || !access(self->files.folder, F_OK))
        COVEY_TRY(learner_try_outputs(self));
    if (self->report_path && !(self->page = page_create())) return out_of_memory();
    const char *trace = self->trace_path;
    if (trace && setenv("COVEY_TRACE", strcmp(trace, "-") ? trace : "/dev/stdout", 1))
        return out_of_memory();
    /* What is printed for people must not end up inside a table. glibc allows the assignment. */
    if (learner_writes_to_stdout(self) && !self->prints_results_on_stderr) stdout = stderr;
    return COVEY_OK;
}

static covey_status run_rank(covey_group *group, void *arg) {
    job *work = arg;
    bool root = covey_rank(group) == 0;
    work->has_begun = true;
    COVEY_TRY(covey_agree(group, work->readiness != COVEY_OK
                                     ? covey_set_error(work->readiness, "%s", work->why_not)
                                     : COVEY_OK));
    COVEY_TRY(covey_pool_memory(group));
    COVEY_TRY(work->fn(group, work->arg));
    if (root && work->common->trace_path) learner_defer_signals(); /* the trace is written next */
    return COVEY_OK;
}

static int find_progress_columns(const learner *self) {
    const char *terminal = getenv("TERM");
    struct winsize window;
    if (self->quiet || (terminal && !strcmp(terminal, "dumb")) ||
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
        return 0;
    return window.ws_col && window.ws_col < PROGRESS_COLUMNS ? window.ws_col : PROGRESS_COLUMNS;
}

/* glibc reserves 64 MiB of address space for each thread that allocates. */
static void keep_within_address_limit(void) {
    struct rlimit space;
    if (!getrlimit(RLIMIT_AS, &space) && space.rlim_cur >> 30 < COVEY_MAX_HOST_RANKS)
        mallopt(M_ARENA_MAX, 1 + (int)(space.rlim_cur >> 30));
}

int learner_run(learner *self, covey_rank_fn *fn, void *arg) {
    job work = {.common = self, .fn = fn, .arg = arg};
    self->progress_columns = find_progress_columns(self);
    learner_handle_signals(self);
    keep_within_address_limit();
    work.readiness = learner_protect_inputs(self);
    if (cli_speaks() && work.readiness == COVEY_OK) work.readiness = prepare_rank_zero(self);
    if (work.readiness != COVEY_OK)
        snprintf(work.why_not, sizeof work.why_not, "%s", covey_error());
    covey_status status = covey_run(self->ranks, run_rank, &work);
    page_free(self->page);
    self->page = NULL;
    learner_clear_progress(self);
    fflush(stdout);
    learner_end_if_unread(status);
    if (status == COVEY_OK) return CLI_OK;
    if (cli_speaks() || !work.has_begun) {
        fprintf(stderr, "%s: ", self->command);
        learner_print_text(stderr, covey_error());
        fputc('\n', stderr);
    }
    learner_silence_signals();
    return status == COVEY_ERR_ARGUMENT ? CLI_BAD_USAGE : CLI_FAILED;
}

void learner_progress(learner *self, const char *format, ...) {
    if (!self->progress_columns) return;
    double now = covey_seconds();
    if (now - self->progress_shown_at < 0.1) return;
    self->progress_shown_at = now;
    char line[PROGRESS_COLUMNS];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 loses va_start */
    vsnprintf(line, (size_t)self->progress_columns, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%s\x1b[K", line);
}

void learner_clear_progress(learner *self) {
    if (self->progress_shown_at) fputs("\r\x1b[K", stderr);
    self->progress_shown_at = 0;
}

void learner_print_text(FILE *out, const char *text) {
    for (; *text; text++) fputc((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text, out);
}

json_t *learner_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *learner_json_spread(covey_spread spread) {
    return json_pack("{sf sf sf}", "min", spread.min, "mean", spread.mean, "max", spread.max);
}

covey_status learner_gather_timing(const learner *self, covey_group *group, covey_timing **timing) {
    COVEY_TRY(covey_timing_gather(group, timing));
    covey_status status =
        self->report_path ? page_gather_ranks(self->page, group, *timing) : COVEY_OK;
    if (status == COVEY_OK) return status;
    covey_timing_free(*timing);
    *timing = NULL;
    return status;
}

static covey_status write_report(const learner *self, const covey_timing *timing, json_t *results,
                                 covey_outputs *outputs) {
    FILE *out;
    COVEY_TRY(covey_outputs_open(outputs, self->report_path, &out));
    return page_write(self->page, self->command, results, timing, out);
}

covey_status learner_write_summary(const learner *self, const covey_timing *timing,
                                   double read_seconds, double fit_seconds, json_t *results,
                                   covey_outputs *outputs) {
    covey_status status = self->page ? write_report(self, timing, results, outputs) : COVEY_OK;
    char *text = self->summary_path ? covey_timing_json(timing) : NULL;
    json_t *times = text ? json_loads(text, 0, NULL) : NULL;
    json_t *shared = json_pack(
        "{ss si s{sf sf sf} sO sO}", "version", covey_version(), "ranks", timing->ranks, "seconds",
        "read", read_seconds, "fit", fit_seconds, "total", timing->total.seconds.max, "phases",
        json_object_get(times, "phases"), "operations", json_object_get(times, "operations"));
    FILE *out = NULL;
    if (status == COVEY_OK && self->summary_path)
        status = json_object_update(results, shared)
                     ? out_of_memory()
                     : covey_outputs_open(outputs, self->summary_path, &out);
    if (out) {
        json_dumpf(results, out, JSON_INDENT(2));
        fputc('\n', out);
    }
    free(text);
    json_decref(times);
    json_decref(shared);
    json_decref(results);
    return status;
}
