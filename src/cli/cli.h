/* What the subcommands share. Results go to standard output, messages to standard error. */
#ifndef COVEY_CLI_CLI_H
#define COVEY_CLI_CLI_H

#include <popt.h>
#include <stdbool.h>
#include <stddef.h>

enum { CLI_OK, CLI_FAILED, CLI_BAD_USAGE }; /* exit statuses */

/* Each takes its own arguments, with argv[0] such as "covey bench", and returns the exit status. */
int cli_bench(int argc, const char **argv);
int cli_info(int argc, const char **argv);
int cli_run(int argc, const char **argv);
int cli_nmf(int argc, const char **argv);
int cli_rate(int argc, const char **argv);
int cli_linear(int argc, const char **argv);
int cli_density(int argc, const char **argv);

/* The command line from this very word on, such as a subcommand's argv[0]. NULL ends it. */
const char *const *cli_words_from(const char *first);

/* Under a launcher all ranks meet the same errors, and only rank 0 reports them. */
bool cli_speaks(void);

/* Prints "COMMAND: message" and where to find help. Returns CLI_BAD_USAGE. */
int cli_usage_error(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Reads every option of `context`. Returns CLI_OK, or CLI_BAD_USAGE after a message. */
int cli_read_options(poptContext context, const char *command);

/* Explains the error that poptGetNextOpt gave, and returns CLI_BAD_USAGE. `explain`, if not NULL,
 * gives the words that follow an unknown option in the message. */
int cli_refuse_option(poptContext context, const char *command, int result,
                      const char *(*explain)(const char *option));

enum { CLI_LONGEST_NAME = 32 };

/* The name nearest to a mistyped one. Set `typed` alone, and consider each name in turn. */
typedef struct cli_guess {
    const char *typed;
    size_t slips;
    char hint[2 * CLI_LONGEST_NAME]; /* to end a message with; "" while no name is near */
} cli_guess;

void cli_consider(cli_guess *guess, const char *name);

#endif
