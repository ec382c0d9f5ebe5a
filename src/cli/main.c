/* The covey command: picks the subcommand. */
#include "cli/cli.h"

#include <covey/system.h>
#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, const char **argv);
} commands[] = {
#ifdef COVEY_LEARNERS
    {"nmf", "factor a nonnegative matrix", cli_nmf},
    {"rate", "rate players through time from their results", cli_rate},
    {"linear", "learn a linear model, as Vowpal Wabbit does", cli_linear},
    {"density", "estimate densities and classify on sparse grids", cli_density},
#endif
    {"run", "start a program on several processes", cli_run},
    {"info", "show what covey finds on this machine", cli_info},
    {"bench", "time the collectives on this machine", cli_bench},
};
static const size_t command_count = sizeof commands / sizeof *commands;

static void print_help(FILE *out) {
    fputs("Usage: covey COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < command_count; i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExample: covey bench --op allreduce\n"
          "'covey COMMAND --help' lists a command's options.\n",
          out);
}

static int dispatch(int argc, const char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return CLI_BAD_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return CLI_OK;
    }
    if (strcmp(name, "--version") == 0) {
        printf("covey %s\n", covey_version());
        return CLI_OK;
    }
    for (size_t i = 0; i < command_count; i++) {
        if (strcmp(name, commands[i].name) != 0) continue;
        static char full_name[32];
        snprintf(full_name, sizeof full_name, "covey %s", name);
        argv[1] = full_name;
        return commands[i].run(argc - 1, argv + 1);
    }
    cli_guess guess = {.typed = name};
    for (size_t i = 0; i < command_count; i++) cli_consider(&guess, commands[i].name);
    cli_consider(&guess, "--help");
    cli_consider(&guess, "--version");
    return cli_usage_error("covey", "there is no command '%s'%s", name, guess.hint);
}

int main(int argc, const char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    perror("covey: cannot write to standard output");
    return status == CLI_OK ? CLI_FAILED : status;
}
