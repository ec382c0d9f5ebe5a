/* Rows of popt tables, for options with a long name only. */
#ifndef COVEY_CLI_OPTION_ROWS_H
#define COVEY_CLI_OPTION_ROWS_H

#include <popt.h>

#define TEXT(name, variable, help, value)                                                          \
    { name, 0, POPT_ARG_STRING, &(variable), 0, help, value }
#define REAL(name, variable, help)                                                                 \
    { name, 0, POPT_ARG_DOUBLE, &(variable), 0, help, "X" }
#define FLAG(name, variable, help)                                                                 \
    { name, 0, POPT_ARG_NONE, &(variable), 0, help, NULL }
#define SHOWN(name, type, variable, help, value)                                                   \
    { name, 0, (type) | POPT_ARGFLAG_SHOW_DEFAULT, &(variable), 0, help, value }
#define SECTION(table, title)                                                                      \
    { NULL, 0, POPT_ARG_INCLUDE_TABLE, table, 0, title, NULL }

#endif
