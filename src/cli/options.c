#include "cli/cli.h"

#include <covey/group.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool cli_speaks(void) { return covey_launch_info().rank <= 0; }

int cli_usage_error(const char *command, const char *format, ...) {
    if (!cli_speaks()) return CLI_BAD_USAGE;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", command);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 loses va_start */
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nTry '%s --help'.\n", command);
    va_end(arguments);
    return CLI_BAD_USAGE;
}

static bool alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b) ||
           (strchr("-_", a) && strchr("-_", b));
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t count_slips(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[CLI_LONGEST_NAME + 1][CLI_LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (!i || !j) continue;
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_length][b_length];
}

void cli_consider(cli_guess *guess, const char *name) {
    const char *typed = guess->typed + strspn(guess->typed, "-"), *bare = name + strspn(name, "-");
    size_t length = strlen(typed), name_length = strlen(bare);
    if (length > CLI_LONGEST_NAME || name_length > CLI_LONGEST_NAME) return;
    size_t slips = count_slips(typed, length, bare, name_length);
    bool abbreviated = length > 2 && !strncmp(typed, bare, length);
    if ((slips > (length + 1) / 4 && !abbreviated) || (*guess->hint && slips >= guess->slips))
        return;
    guess->slips = slips;
    snprintf(guess->hint, sizeof guess->hint, "; did you mean '%s'?", name);
}

/* popt does not give its tables back, but its usage text names every option. */
static void consider_options(cli_guess *guess, poptContext context) {
    char *usage = NULL;
    size_t size;
    FILE *out = open_memstream(&usage, &size);
    if (!out) return;
    poptPrintUsage(context, out, 0);
    fclose(out);
    for (char *rest = usage, *word; (word = strsep(&rest, " \n[]|="));)
        if (!strncmp(word, "--", 2)) cli_consider(guess, word);
    free(usage);
}

int cli_refuse_option(poptContext context, const char *command, int result,
                      const char *(*explain)(const char *option)) {
    const char *bad = poptBadOption(context, POPT_BADOPTION_NOALIAS);
    if (result == POPT_ERROR_BADNUMBER || result == POPT_ERROR_OVERFLOW) {
        const char *const *word = cli_words_from(bad); /* popt names the value alone */
        if (*word && !strchr(bad, '=') && (*bad != '-' || !isalpha((unsigned char)bad[1])))
            return cli_usage_error(command, "%s %s: %s", word[-1], bad, poptStrerror(result));
    }
    if (result != POPT_ERROR_BADOPT)
        return cli_usage_error(command, "%s: %s", bad, poptStrerror(result));
    if (!strcmp(bad, "-h")) { /* ends as popt's own --help does */
        poptPrintHelp(context, stdout, 0);
        exit(CLI_OK);
    }
    char option[2 * CLI_LONGEST_NAME];
    snprintf(option, sizeof option, "%.*s", (int)strcspn(bad, "="), bad);
    cli_guess guess = {.typed = option};
    consider_options(&guess, context);
    return cli_usage_error(command, "%s%s%s", option,
                           explain ? explain(option) : ": unknown option", guess.hint);
}

int cli_read_options(poptContext context, const char *command) {
    int result;
    while ((result = poptGetNextOpt(context)) >= 0) continue;
    return result == -1 ? CLI_OK : cli_refuse_option(context, command, result, NULL);
}
