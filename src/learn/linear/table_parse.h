/* A piece of a table into a batch. */
#ifndef COVEY_LEARN_LINEAR_TABLE_PARSE_H
#define COVEY_LEARN_LINEAR_TABLE_PARSE_H

#include "learn/linear/draft.h"

enum { NUMBER_GROUP = 'n', CATEGORY_GROUP = 'c' };

/* `piece` is whole rows and a plan. Bad rows are no failure: the batch counts them. */
covey_status parse_table(draft *example, const buffer *piece, buffer *out);

#endif
