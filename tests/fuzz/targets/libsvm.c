/* LIBSVM text as a matrix. */
#include "matrix.h"

/* The first line makes it LIBSVM, whatever follows. */
void fuzz(fuzz_input *input) {
    static const char first_line[] = "1 2:3\n";
    const size_t added = choose(input, 2) ? 0 : sizeof first_line - 1;
    char *text = malloc(added + input->size + 1);
    CHECK(text);
    memcpy(mempcpy(text, first_line, added), input->bytes, input->size);
    fuzz_input whole = {text, added + input->size, input->settings};
    check_matrix_file(&whole, as_file(whole.bytes, whole.size), true);
    free(text);
}
