/* A piece of a table into a batch. */
#ifndef COVEY_LEARN_LINEAR_TABLE_PARSE_H
#define COVEY_LEARN_LINEAR_TABLE_PARSE_H

#include "learn/linear/draft.h"

/* `piece` is whole rows and a plan. Bad rows are no failure: the batch counts them. */
covey_status parse_table(draft *example, const buffer *piece, buffer *out);

/* A category or a class, spelled one way: see plain_spelling and bare_name. Up to two letters keep
 * their case, since codes such as p and P differ in no more. The caller frees it; NULL when out of
 * memory. */
char *plain_category(const char *cell);

#endif
