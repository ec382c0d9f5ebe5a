/* Which launcher started this process, as its environment tells. */
#ifndef COVEY_LAUNCH_LAUNCHER_H
#define COVEY_LAUNCH_LAUNCHER_H

#include <covey/group.h>

typedef enum launcher_kind {
    LAUNCHER_NONE,
    LAUNCHER_COVEY,
    LAUNCHER_OPEN_MPI,
    LAUNCHER_HYDRA, /* MPICH's and Intel MPI's */
    LAUNCHER_SLURM,
    LAUNCHER_OTHER_MPI
} launcher_kind;

typedef struct launcher {
    launcher_kind kind;
    covey_launch seen; /* rank or size is -1 if its variable is missing or no number */
    const char *job;   /* of `covey run` */
} launcher;

/* The first process to ask is the rank. Its children inherit the variables, and are told NONE. */
launcher launcher_find(void);

#endif
