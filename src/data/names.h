/* Building a covey_names. */
#ifndef COVEY_DATA_NAMES_H
#define COVEY_DATA_NAMES_H

#include "data/memory.h"

#include <covey/data.h>

/* Start from {.names = ...} with the names' `fields` set; add the titles, then each name's fields.
 */
typedef struct names_builder {
    covey_names *names;
    size_t strings, string_room, bytes, byte_room;
} names_builder;

covey_status names_add(names_builder *builder, const char *text);
void names_free(covey_names *names);

/* Collective. Gives every rank the first field of rank 0's names, which may be NULL. */
covey_status names_share(covey_group *group, const covey_names *names, covey_names *copy);

/* Reads a file with one name to a line and tabs between fields, keeping at most `fields`. */
covey_status names_read(const char *path, const covey_table_options *text,
                        const char *const *titles, size_t fields, size_t expected,
                        covey_names *names);

#endif
