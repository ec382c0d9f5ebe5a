/* What the subcommands share. Results go to standard output, messages to standard error. */
#ifndef COVEY_CLI_CLI_H
#define COVEY_CLI_CLI_H

#include <popt.h>

enum { CLI_OK, CLI_FAILED, CLI_BAD_USAGE }; /* exit statuses */

/* Each takes its own arguments, with argv[0] such as "covey bench", and returns the exit status. */
int cli_bench(int argc, const char **argv);
int cli_info(int argc, const char **argv);
int cli_run(int argc, const char **argv);
int cli_nmf(int argc, const char **argv);
int cli_rate(int argc, const char **argv);
int cli_linear(int argc, const char **argv);
int cli_density(int argc, const char **argv);

/* Prints "COMMAND: message" and where to find help. Returns CLI_BAD_USAGE. */
int cli_usage_error(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Reads every option of `context`. Returns CLI_OK, or CLI_BAD_USAGE after a message. */
int cli_read_options(poptContext context, const char *command);

#endif
