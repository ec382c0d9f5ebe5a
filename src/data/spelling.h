/* Names that are spelled in more than one way. */
#ifndef COVEY_DATA_SPELLING_H
#define COVEY_DATA_SPELLING_H

#include <covey/data.h>
#include <stdbool.h>
#include <stddef.h>

/* The name without what people vary by accident: letter case, Unicode form, curly apostrophes and
 * long dashes, repeated spaces, a final full stop, and the zeros before a number. The caller frees
 * it; NULL when out of memory. */
char *plain_spelling(const char *name, size_t length);

/* Refuses a name that is not UTF-8, if the options need that. `line` may be 0. */
covey_status expect_utf8(const covey_table_options *options, const char *name, size_t line);

/* Copies as many whole characters as fit. A byte that is not UTF-8 is written as \xFC. */
void copy_as_utf8(char *to, size_t room, const char *text);

/* The name with accents joined to their letters (NFC). As plain_spelling, the caller frees it. */
char *composed_spelling(const char *name, size_t length);

/* Whether they differ at most in how accents are stored, which nobody can see. */
bool same_letters(const char *name, size_t length, const char *other);

#endif
