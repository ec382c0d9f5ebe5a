#include "learn/linear/class_names.h"

#include "data/stream.h"

static int by_text(const void *a, const void *b) {
    const class_name *left = a, *right = b;
    if (left->length != right->length) return left->length < right->length ? -1 : 1;
    return memcmp(left->text, right->text, left->length);
}

static covey_status list_names(class_names *self) {
    const char *next = self->text.bytes, *end = next + self->text.size;
    size_t found = 0;
    for (; found < self->count && next < end; found++) {
        size_t length = strnlen(next, (size_t)(end - next));
        if (!length || memchr(next, '\n', length))
            return FAILURE(COVEY_ERR_ARGUMENT, "a class's name is empty, or has several lines");
        self->by_index[found] = self->by_text[found] = (class_name){next, length, found};
        next += length + 1;
    }
    if (found != self->count || next != end)
        return FAILURE(COVEY_ERR_ARGUMENT, "the classes and their names differ in number");
    qsort(self->by_text, self->count, sizeof *self->by_text, by_text);
    for (const class_name *name = self->by_text + 1; name < self->by_text + self->count; name++)
        if (!by_text(name - 1, name))
            return FAILURE(COVEY_ERR_ARGUMENT, "two classes are named '%.60s'", name->text);
    return COVEY_OK;
}

covey_status class_names_set(class_names *self, const char *text, size_t bytes, size_t count) {
    class_names made = {.count = count};
    covey_status status = buffer_append(&made.text, text, bytes);
    if (status == COVEY_OK) status = array_alloc(&made.by_index, count, sizeof(class_name));
    if (status == COVEY_OK) status = array_alloc(&made.by_text, count, sizeof(class_name));
    if (status == COVEY_OK) status = list_names(&made);
    class_names_free(status == COVEY_OK ? self : &made);
    if (status == COVEY_OK) *self = made;
    return status;
}

void class_names_free(class_names *self) {
    buffer_free(&self->text);
    array_free(self->by_index);
    array_free(self->by_text);
    *self = (class_names){0};
}

const class_name *class_names_find(const class_names *self, const char *text, size_t length) {
    const class_name wanted = {text, length, 0};
    return bsearch(&wanted, self->by_text, self->count, sizeof wanted, by_text);
}
