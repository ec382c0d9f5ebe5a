/* The files that no output of this process may replace. covey_outputs_open consults the list. */
#ifndef COVEY_DATA_INPUTS_H
#define COVEY_DATA_INPUTS_H

#include <covey/data.h>

/* covey_protect_input, until `owner` is released. */
covey_status inputs_protect(const void *owner, const char *path, const char *updater);
void inputs_release(const void *owner);

/* For whatever opens a file to read it. After covey_protect_reads, protects a file that is not yet
 * listed. */
covey_status inputs_note_read(const char *path, const char *updater);

#endif
