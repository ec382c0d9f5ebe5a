/* Running a learner on threads, without the GIL. */
#ifndef COVEY_PYTHON_LEARN_JOB_H
#define COVEY_PYTHON_LEARN_JOB_H

#include "errors.h"

#include <covey/group.h>
#include <signal.h>

/* Calls `fn` on `ranks` threads. When a signal's handler raises, as Ctrl-C's does, this sets
 * *interrupt, which `fn` should heed, and passes the exception on once `fn` has returned. Returns
 * false with an exception set. */
bool run_job(int ranks, covey_rank_fn *fn, void *arg, volatile sig_atomic_t *interrupt);

/* Prints to sys.stdout from inside a job. */
#define JOB_PRINT(...)                                                                             \
    do {                                                                                           \
        PyGILState_STATE gil = PyGILState_Ensure();                                                \
        PySys_WriteStdout(__VA_ARGS__);                                                            \
        PyGILState_Release(gil);                                                                   \
    } while (0)

#endif
