/* Titles and other words, however they are typed. */
#ifndef COVEY_DATA_WORDS_H
#define COVEY_DATA_WORDS_H

#include <stddef.h>

/* Whether `text` is among the words, which have spaces between them. Only its letters, in any case,
 * and its digits count. Returns the word's position from 1, or 0. */
size_t find_word(const char *words, const char *text);

#endif
