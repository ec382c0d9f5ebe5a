/* The library's pipe, whose reader pays for a fragment before it uses the bytes. */
#ifndef COVEY_SIMULATED_PIPE_H
#define COVEY_SIMULATED_PIPE_H

#include_next "node/pipe.h"

const char *paid_pipe_data(const pipe_reader *reader, const fragment *slot);
#define pipe_data(reader, slot) paid_pipe_data(reader, slot)

#endif
