/* Sleeping on a word that threads or processes share. */
#ifndef COVEY_OS_FUTEX_H
#define COVEY_OS_FUTEX_H

#include <stdatomic.h>
#include <stdint.h>

/* Sleeps while *word == expected, for at most `seconds`. May return early. */
void futex_sleep(_Atomic uint32_t *word, uint32_t expected, double seconds);
void futex_wake_all(_Atomic uint32_t *word);

#endif
