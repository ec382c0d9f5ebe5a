/* Titles, names and other words, however they are typed. */
#ifndef COVEY_DATA_WORDS_H
#define COVEY_DATA_WORDS_H

#include "data/number.h"

#include <stdbool.h>

/* Whether `text` is among the words, which have spaces between them. Only its letters, in any case,
 * and its digits count. Returns the word's position from 1, or 0. */
size_t find_word(const char *words, const char *text);

typedef struct cell_name {
    const char *text; /* need not end in a NUL */
    size_t length;
} cell_name;

/* A name or id less what programs add to it: spaces around it, the apostrophe that guards it from a
 * spreadsheet, and the decimals or exponent of an id that has been a float. It may lie in `room`.
 */
cell_name bare_name(const char *text, size_t length, char room[NUMBER_TEXT_BYTES]);

/* Whether a name is how programs write a missing value. */
bool is_missing_name(cell_name name);

#endif
