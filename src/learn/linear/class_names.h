/* The names of a model's classes. Start from {0}, which is none. */
#ifndef COVEY_LEARN_LINEAR_CLASS_NAMES_H
#define COVEY_LEARN_LINEAR_CLASS_NAMES_H

#include "learn/linear/buffer.h"

typedef struct class_name {
    const char *text;
    size_t length, index;
} class_name;

typedef struct class_names {
    buffer text; /* each name and a NUL, in the classes' order */
    size_t count;
    class_name *by_index, *by_text;
} class_names;

/* Takes names laid out as in `text`. Fails, and leaves `self` alone, unless there are `count`
 * distinct ones. */
covey_status class_names_set(class_names *self, const char *text, size_t bytes, size_t count);
void class_names_free(class_names *self);

/* NULL if no class has this name. */
const class_name *class_names_find(const class_names *self, const char *text, size_t length);

#endif
