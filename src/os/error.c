#include "os/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[ERROR_BYTES];

const char *covey_error(void) { return last_message; }

covey_status covey_set_error(covey_status status, const char *format, ...) {
    char message[ERROR_BYTES]; /* the old message may be one of the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    return status;
}

covey_status error_from_errno(const char *what) {
    int code = errno;
    char reason[128];
    return covey_set_error(code == ENOMEM ? COVEY_ERR_MEMORY : COVEY_ERR_SYSTEM, "%s: %s", what,
                           strerror_r(code, reason, sizeof reason));
}
