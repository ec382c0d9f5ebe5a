/* Parsing on several ranks, with the batches handed to rank 0 in the text's order. */
#ifndef COVEY_LEARN_LINEAR_PIPELINE_H
#define COVEY_LEARN_LINEAR_PIPELINE_H

#include "learn/linear/parse.h"
#include "learn/linear/source.h"

typedef covey_status batch_fn(batch *examples, void *context);

/* Collective; with a NULL group, this rank works alone. Only rank 0 uses `from` and `take`. A
 * failure is returned on rank 0 alone, and leaves no message in flight. For a matrix, the group
 * must be threads. */
covey_status pipeline_run(covey_group *group, parser *lines, source *from, batch_fn *take,
                          void *context);

#endif
