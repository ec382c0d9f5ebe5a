#include "cli/learner.h"

#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NOT_GIVEN = -1 };

void learner_init(learner *self, const char *command) {
    *self = (learner){
        .command = command,
        .label_columns = NOT_GIVEN,
        .common_options = {{"ranks", 'n', POPT_ARG_INT, &self->ranks, 0,
                            "threads (default: one per core)", "RANKS"},
                           {"summary", 0, POPT_ARG_STRING, &self->summary_path, 0,
                            "write the results and timings as JSON", "FILE"},
                           {"trace", 0, POPT_ARG_STRING, &self->trace_path, 0,
                            "write a timeline that Perfetto opens", "FILE.json"},
                           {"report", 0, POPT_ARG_STRING, &self->report_path, 0,
                            "write a page of charts: time, convergence and result", "FILE.html"},
                           {"quiet", 0, POPT_ARG_NONE, &self->quiet, 0,
                            "print nothing but warnings and errors", NULL}},
        .table_options = {
            {"separator", 0, POPT_ARG_STRING, &self->separator, 0, "one character, or tab", "CHAR"},
            {"decimal", 0, POPT_ARG_STRING, &self->decimal_mark, 0, "the decimal mark", ".|,"},
            {"header", 0, POPT_ARG_STRING, &self->header, 0,
             "whether the first row names the columns", "yes|no"},
            {"label-columns", 0, POPT_ARG_INT, &self->label_columns, 0,
             "how many leading columns name the rows", "N"}}};
}

void learner_free(learner *self) {
    free(self->summary_path);
    free(self->trace_path);
    free(self->report_path);
    free(self->separator);
    free(self->decimal_mark);
    free(self->header);
}

int learner_choose(const learner *self, const char *option, const char *value,
                   const char *(*name)(int index), int otherwise) {
    if (!value) return otherwise;
    char names[256] = "";
    for (int i = 0; name(i); i++) {
        if (!strcmp(value, name(i))) return i;
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, "%s%s",
                 !i            ? ""
                 : name(i + 1) ? ", "
                               : " or ",
                 name(i));
    }
    cli_usage_error(self->command, "%s is %s, not '%s'", option, names, value);
    return -1;
}

bool learner_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool would_replace(const char *output, const char *path) {
    return output && path && strncmp(path, "/dev/", 5) != 0 &&
           (!strcmp(output, path) || learner_same_file(output, path));
}

int learner_protect(const learner *self, const char *const *paths, size_t count) {
    static const char *const options[] = {"--summary", "--report", "--trace"};
    const char *own[] = {self->summary_path, self->report_path, self->trace_path};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        for (size_t j = 0; j < i + count; j++) {
            const char *other = j < i ? own[j] : paths[j - i];
            if (would_replace(own[i], other))
                return cli_usage_error(self->command, "%s would replace %s", options[i], other);
        }
    return CLI_OK;
}

/* Opening a pipe would be seen at its other end. */
covey_status learner_try_output(const char *path) {
    struct stat file;
    if (!path || (!stat(path, &file) && S_ISFIFO(file.st_mode))) return COVEY_OK;
    covey_outputs trial = {0};
    FILE *out;
    covey_status status = covey_outputs_open(&trial, path, &out);
    covey_outputs_commit(&trial, COVEY_ERR_ABORTED);
    return status;
}

static const char *choice_name(int choice) {
    return choice == COVEY_DETECT ? "auto"
           : choice == COVEY_YES  ? "yes"
           : choice == COVEY_NO   ? "no"
                                  : NULL;
}

int learner_check(const learner *self, covey_table_options *table) {
    if (self->ranks < 0 || self->ranks > COVEY_MAX_HOST_RANKS)
        return cli_usage_error(self->command, "-n is 1 to %d", COVEY_MAX_HOST_RANKS);
    if (self->trace_path && !*self->trace_path)
        return cli_usage_error(self->command, "--trace needs the name of a file");
    if (self->report_path && !*self->report_path)
        return cli_usage_error(self->command, "--report needs the name of a file");
    const char *separator = self->separator ? self->separator : "";
    const char *mark = self->decimal_mark ? self->decimal_mark : "";
    if (!strcmp(separator, "tab") || !strcmp(separator, "\\t")) separator = "\t";
    if (strlen(separator) > 1 || strpbrk(separator, "\"\n"))
        return cli_usage_error(self->command, "--separator is one character, or tab");
    if (*mark && strcmp(mark, ".") != 0 && strcmp(mark, ",") != 0)
        return cli_usage_error(self->command, "--decimal is . or ,");
    if (self->label_columns < NOT_GIVEN)
        return cli_usage_error(self->command, "--label-columns cannot be negative");
    int header = learner_choose(self, "--header", self->header, choice_name, COVEY_DETECT);
    if (header < 0) return CLI_BAD_USAGE;
    *table = (covey_table_options){.separator = *separator,
                                   .decimal_mark = *mark,
                                   .header = (covey_choice)header,
                                   .label_columns = self->label_columns};
    if (self->label_columns != NOT_GIVEN)
        table->labels = self->label_columns ? COVEY_YES : COVEY_NO;
    return CLI_OK;
}

typedef struct job {
    learner *common;
    covey_rank_fn *fn;
    void *arg;
    atomic_bool has_other_rank, has_rank_zero;
} job;

static covey_status begin_report(learner *self) {
    COVEY_TRY(learner_try_output(self->report_path));
    self->page = page_create();
    return self->page ? COVEY_OK : covey_set_error(COVEY_ERR_MEMORY, "out of memory");
}

static covey_status run_rank(covey_group *group, void *arg) {
    job *work = arg;
    *(covey_rank(group) ? &work->has_other_rank : &work->has_rank_zero) = true;
    if (work->common->report_path)
        COVEY_TRY(covey_agree(group, covey_rank(group) ? COVEY_OK : begin_report(work->common)));
    return work->fn(group, work->arg);
}

/* A reader of standard output that leaves early, as `head` does, must not cost the job its files.
 */
static covey_status run_despite_closed_output(int ranks, job *work) {
    signal(SIGPIPE, SIG_IGN);
    covey_status status = covey_run(ranks, run_rank, work);
    fflush(stdout);
    struct pollfd out = {.fd = STDOUT_FILENO};
    if (poll(&out, 1, 0) == 1 && out.revents & POLLERR) clearerr(stdout);
    return status;
}

int learner_run(learner *self, covey_rank_fn *fn, void *arg) {
    job work = {.common = self, .fn = fn, .arg = arg};
    covey_status status = self->trace_path && setenv("COVEY_TRACE", self->trace_path, 1)
                              ? covey_set_error(COVEY_ERR_MEMORY, "out of memory")
                              : run_despite_closed_output(self->ranks, &work);
    page_free(self->page);
    self->page = NULL;
    if (status == COVEY_OK) return CLI_OK;
    if (work.has_rank_zero || !work.has_other_rank) {
        learner_clear_progress(self);
        fprintf(stderr, "%s: ", self->command);
        learner_print_text(stderr, covey_error());
        fputc('\n', stderr);
    } else {
        sleep(1); /* a launcher ends every rank when one fails, so let rank 0 speak first */
    }
    return status == COVEY_ERR_ARGUMENT ? CLI_BAD_USAGE : CLI_FAILED;
}

static volatile sig_atomic_t interrupted;

/* A launcher forwards the terminal's signal, so one key press may arrive twice. */
static void note_interrupt(int number) {
    static atomic_llong first;
    long long now = time(NULL), unset = 0; /* NOLINT(bugprone-signal-handler): safe in POSIX */
    interrupted = 1;
    if (atomic_compare_exchange_strong(&first, &unset, now) || now - first < 2) return;
    signal(number, SIG_DFL);
    raise(number);
}

const volatile sig_atomic_t *learner_catch_interrupt(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    return &interrupted;
}

void learner_progress(learner *self, const char *format, ...) {
    double now = covey_seconds();
    if (self->quiet || now - self->progress_shown_at < 0.1 || !isatty(STDERR_FILENO)) return;
    self->progress_shown_at = now;
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 loses va_start */
    vsnprintf(line, sizeof line, format, arguments);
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
    covey_status status = self->report_path ? page_gather_ranks(self->page, group) : COVEY_OK;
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
                     ? covey_set_error(COVEY_ERR_MEMORY, "out of memory")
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
