/* Helpers for the calling thread's error message. */
#ifndef COVEY_OS_ERROR_H
#define COVEY_OS_ERROR_H

#include <covey/status.h>

enum { ERROR_BYTES = 1024 };

/* Sets "WHAT: reason" from errno. Returns COVEY_ERR_MEMORY or COVEY_ERR_SYSTEM. */
covey_status error_from_errno(const char *what);

static inline covey_status error_no_memory(void) {
    covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    return COVEY_ERR_MEMORY;
}

#endif
