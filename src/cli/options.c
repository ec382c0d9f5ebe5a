#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>

int cli_usage_error(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", command);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nTry '%s --help'.\n", command);
    va_end(arguments);
    return CLI_BAD_USAGE;
}

int cli_read_options(poptContext context, const char *command) {
    int result;
    while ((result = poptGetNextOpt(context)) >= 0) continue;
    if (result == -1) return CLI_OK;
    return cli_usage_error(command, "%s: %s", poptBadOption(context, POPT_BADOPTION_NOALIAS),
                           poptStrerror(result));
}
