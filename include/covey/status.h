/* Results and error messages. The library never exits, aborts or prints. */
#ifndef COVEY_STATUS_H
#define COVEY_STATUS_H

#ifdef __cplusplus
#define COVEY_API extern "C" __attribute__((visibility("default")))
#else
#define COVEY_API __attribute__((visibility("default")))
#endif

/* After any but COVEY_OK, covey_error() says what went wrong. */
typedef enum covey_status {
    COVEY_OK = 0,
    COVEY_ERR_ARGUMENT,  /* the call's own arguments are wrong */
    COVEY_ERR_MEMORY,    /* out of memory */
    COVEY_ERR_SYSTEM,    /* the operating system or MPI refused */
    COVEY_ERR_MISMATCH,  /* two ranks made different calls */
    COVEY_ERR_RANK_LOST, /* a rank that was needed died, failed or left */
    COVEY_ERR_DEADLINE,  /* the group's deadline passed */
    COVEY_ERR_ABORTED,   /* a rank called covey_abort */
    COVEY_ERR_DATA,      /* a file or its values cannot be used */
    COVEY_ERR_DEADLOCK   /* ranks wait for each other, and none can go on */
} covey_status;

/* The calling thread's last error message, until its next one. Read it only after an error. */
COVEY_API const char *covey_error(void);

/* Sets the calling thread's message, cut to 1023 bytes, and returns `status`. covey_error() may be
 * an argument. */
COVEY_API covey_status covey_set_error(covey_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns from the calling function if `call` fails. */
#define COVEY_TRY(call)                                                                            \
    do {                                                                                           \
        covey_status covey_tried = (call);                                                         \
        if (covey_tried != COVEY_OK) return covey_tried;                                           \
    } while (0)

#endif
