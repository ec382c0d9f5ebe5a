/* Matrix Market and UCI's bag of words, and the files of names that go with them. */
#include "matrix.h"

#include "data/names.h"

static void check_names_file(const char *path) {
    static const char *const titles[] = {"id", "name"};
    covey_names names = {0};
    if (accepted(names_read(path, &(covey_table_options){0}, titles, 2, 3, &names), path))
        for (size_t i = 0; i < 3 * names.fields; i++)
            CHECK(!strpbrk(covey_name(&names, i / names.fields, i % names.fields), "\t"));
    names_free(&names);
}

void fuzz(fuzz_input *input) {
    const char *path = as_file(input->bytes, input->size);
    const bool counted = input->size > 4 && memchr(input->bytes, '\n', 4);
    if (counted || is_gzip(input) || memmem(input->bytes, input->size, "Market", 6))
        check_matrix_file(input, path, true);
    else
        check_names_file(path);
}
