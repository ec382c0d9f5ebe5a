/* The model in one cell of the ratings' table, as in "mean=0 sigma=1.2 ... times=dates". */
#ifndef COVEY_RATE_SETTINGS_H
#define COVEY_RATE_SETTINGS_H

#include <covey/rate.h>

/* Whether the text starts as covey_rate_settings_text's does. */
bool is_settings_text(const char *text);

bool is_sound_recent(covey_rate_recent recent, double beta);

/* Sets what the text has of the result, or returns false. */
bool settings_read(const char *text, covey_rate_result *result);

#endif
