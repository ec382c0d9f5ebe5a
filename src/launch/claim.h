/* How a rank tells its children, which inherit the launcher's variables, that the rank is taken.
 *
 * A mark in the environment reaches descendants that outlive their parents. A socket that bears the
 * process's id answers those that were given an earlier copy of the environment. `rank` is a hash
 * of the launcher's variables, since a rank may itself start a launcher. */
#ifndef COVEY_LAUNCH_CLAIM_H
#define COVEY_LAUNCH_CLAIM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* May be repeated, by one thread at a time. */
void claim_make(uint64_t rank);

/* The process that this one's environment names as that rank, or 0. */
pid_t claim_in_environment(uint64_t rank);

bool claim_is_held(uint64_t rank, pid_t process);

#endif
