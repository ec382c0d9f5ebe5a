/* Lets a test or benchmark start itself again under a launcher. */
#ifndef COVEY_TESTS_RELAUNCH_H
#define COVEY_TESTS_RELAUNCH_H

enum { TEST_SKIPPED = 77 };

/* The ranks in a count ("4") or a layout of pretend hosts ("3+1", "64x1", "0,1,0"); 0 if it is
 * neither. */
int layout_ranks(const char *layout);

/* Replaces this process by the launcher of `back_end` (processes, openmpi or mpich), which runs the
 * same program with `argv`. Returns, with an exit status, only if it cannot. */
int relaunch(const char *back_end, const char *layout, char **argv);

#endif
