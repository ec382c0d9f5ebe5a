/* What the learners' commands share: options, running on ranks, progress, summary and report. */
#ifndef COVEY_CLI_LEARNER_H
#define COVEY_CLI_LEARNER_H

#include "cli/cli.h"
#include "cli/page.h"
#include "data/options.h"

#include <covey/covey.h>
#include <covey/data.h>
#include <jansson.h>
#include <signal.h>

enum { LEARNER_INPUTS = 3, LEARNER_OUTPUTS = 8 };

/* A job's files, apart from the summary, report and trace. Any path may be NULL. */
typedef struct learner_files {
    const char *inputs[LEARNER_INPUTS];
    const char *const *shards; /* further inputs */
    size_t shard_count;
    const char *starts[LEARNER_INPUTS]; /* inputs that outputs[i], or the folder, may update */
    const char *outputs[LEARNER_OUTPUTS];
    const char *folder; /* holds the outputs; the job makes it, and calls learner_try_outputs */
} learner_files;

typedef struct learner_flags learner_flags;

typedef struct learner {
    const char *command;
    int ranks, quiet;
    learner_flags *flags;
    const char **arguments; /* the words that are no options; NULL ends them */
    const char *(*explain_unknown)(const char *flag); /* as in cli_refuse_option */
    learner_files files;                              /* to be set before learner_run */
    bool has_tried_outputs, prints_results_on_stderr;
    const char *summary_path, *report_path, *trace_path;
    report_page *page;        /* for rank 0, while a job with a report runs; otherwise NULL */
    int progress_columns;     /* 0 if no progress is to be shown */
    double progress_shown_at; /* 0 while no progress line is up */
} learner;

void learner_init(learner *self, const char *command);
void learner_free(learner *self);

/* The options of running: -n, --summary and so on. */
extern const option_row learner_table[];

/* Reads the command line into `request`, which `table` describes and which holds the defaults. Of
 * two rows with one flag, the first counts. Texts last until learner_free. Returns CLI_OK, or the
 * exit status after a message. */
int learner_read_flags(learner *self, const option_row *table, void *request, const char *usage,
                       int argc, const char **argv);

/* Whether the flag for this member of the request was typed. */
bool learner_given(const learner *self, const void *member);

/* For each process. From now on no output replaces a file that was named or is read as an input. */
covey_status learner_protect_inputs(const learner *self);

/* For rank 0. Refuses an output that has no name, or would replace an input. */
covey_status learner_check_paths(const learner *self);

/* For rank 0. Checks that all outputs differ and can be written, so that a long job fails early. */
covey_status learner_try_outputs(learner *self);

/* Opens PATH.RANK, for an output of which each rank has its own. `path` is among the job's files.
 */
covey_status learner_open_own_output(const learner *self, int rank, const char *path,
                                     covey_outputs *outputs, FILE **out);

/* Whether an output goes to standard output. */
bool learner_writes_to_stdout(const learner *self);

/* Checks the files, runs `fn` on every rank, prints a failure once, and returns the exit status.
 * COVEY_ERR_ARGUMENT counts as bad usage. */
int learner_run(learner *self, covey_rank_fn *fn, void *arg);

/* From now on Ctrl-C, SIGTERM and SIGHUP end the process with a message and no temporary file. */
void learner_handle_signals(const learner *self);

/* From now on they let it finish, unless they are repeated. */
void learner_defer_signals(void);

/* From now on they add no message. mpiexec sends one to the last ranks of a job that failed. */
void learner_silence_signals(void);

/* Ends quietly, by SIGPIPE, if all that went wrong is that standard output's reader has left. */
void learner_end_if_unread(covey_status status);

/* From now on Ctrl-C sets the flag that this returns. A second one, over a second later, kills. */
const volatile sig_atomic_t *learner_catch_interrupt(void);

/* For rank 0. A line on standard error that rewrites itself, shown only on a terminal. */
void learner_progress(learner *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
void learner_clear_progress(learner *self);

/* A user's text, with the control characters that would command a terminal replaced. */
void learner_print_text(FILE *out, const char *text);

/* A number, or null for one that JSON cannot hold. */
json_t *learner_json_number(double value);
json_t *learner_json_spread(covey_spread spread);

/* Collective. covey_timing_gather, and what a report needs besides. */
covey_status learner_gather_timing(const learner *self, covey_group *group, covey_timing **timing);

/* For rank 0. Adds the summary and the report to `outputs`, if they were asked for: the members of
 * `results`, and the ranks, seconds and phases from `timing`. Releases `results`. */
covey_status learner_write_summary(const learner *self, const covey_timing *timing,
                                   double read_seconds, double fit_seconds, json_t *results,
                                   covey_outputs *outputs);

#endif
