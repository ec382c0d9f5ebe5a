/* The options for reading a table of games. */
#ifndef COVEY_RATE_FORMAT_H
#define COVEY_RATE_FORMAT_H

#include "data/options.h"

#include <covey/rate.h>

#pragma GCC visibility push(default)
extern const option_row covey_rate_format_table[];
#pragma GCC visibility pop

const option_row *role_option(covey_rate_role role);

/* For messages, as NAMED and SETTING_OF are. */
#define ROLE(role) covey_option_name(role_option(role)).text
#define ROLE_SET_TO(role, value) covey_option_setting(role_option(role), "%.60s", value).text
#define DATE_FORMAT(value) SETTING_OF(covey_rate_format, date_format, "%s", value)

#endif
