/* Which launcher started this process, as its environment tells. */
#ifndef COVEY_LAUNCH_LAUNCHER_H
#define COVEY_LAUNCH_LAUNCHER_H

#include <covey/group.h>

typedef enum launcher_kind {
    LAUNCHER_NONE,
    LAUNCHER_COVEY,
    LAUNCHER_TORCHRUN,
    LAUNCHER_OPEN_MPI,
    LAUNCHER_HYDRA, /* MPICH's and Intel MPI's */
    LAUNCHER_SLURM,
    LAUNCHER_PMIX,
    LAUNCHER_OTHER_MPI
} launcher_kind;

typedef struct launcher {
    launcher_kind kind;
    covey_launch seen; /* rank or size is -1 if its variable is missing or no number */
    bool tells_size;   /* or else only MPI can */
    bool spans_hosts;  /* of torchrun */
    char job[32];      /* the same for all ranks of `covey run` or torchrun */
} launcher;

/* The first process to ask is the rank. Its children inherit the variables, and are told NONE. */
launcher launcher_find(void);

/* Checks the size of MPI's world, since an MPI that does not see the launcher makes each process a
 * world of its own. */
bool launcher_started_world(const launcher *found, int size, bool is_open_mpi);

#endif
