/* Names that are spelled in more than one way. */
#ifndef COVEY_RATE_SPELLING_H
#define COVEY_RATE_SPELLING_H

#include "learn/rate/roster.h"

/* roster_add, of the name without what people vary by accident: letter case, Unicode form, repeated
 * spaces and a final full stop. */
covey_status roster_add_plain(roster *names, const char *name, size_t length, uint32_t *number);

/* Whether they differ at most in how accents are stored, which nobody can see. */
bool same_letters(const char *name, size_t length, const char *other);

#endif
