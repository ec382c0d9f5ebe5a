/* What the fuzz targets share. An input is two bytes of settings, and then a file's contents. */
#ifndef COVEY_TESTS_FUZZ_HARNESS_H
#define COVEY_TESTS_FUZZ_HARNESS_H

#include <covey/data.h>
#include <stdlib.h>
#include <string.h>

typedef struct fuzz_input {
    const char *bytes;
    size_t size;
    unsigned settings;
} fuzz_input;

/* Each target defines this. */
void fuzz(fuzz_input *input);

/* A target for one of covey's own formats also defines this, and has the library write its seeds.
 * The others' come from seeds.py. */
void make_seeds(void) __attribute__((weak));

/* A path in the corpus's folder, for make_seeds to have a file written to. */
const char *seed_path(void);

/* Turns that file, without `head` bytes at its start and `tail` at its end, into a seed. */
void keep_seed(unsigned settings, size_t head, size_t tail);

/* Keeps a model as two seeds: whole, and as its version's byte and its contents. */
void keep_model_seed(unsigned settings);

/* Takes a number below `choices` out of the settings. */
unsigned choose(fuzz_input *input, unsigned choices);
covey_table_options choose_table_options(fuzz_input *input);

_Noreturn void check_failed(const char *condition, const char *file, int line);
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

/* Whether the call succeeded. A refusal must blame the data or its size, and name the file. */
bool accepted(covey_status status, const char *path);

/* Each of these gives the path of a file in memory, which the next call of any of them replaces. */
const char *as_file(const void *bytes, size_t size);
const char *as_gzip(const void *bytes, size_t size);

/* Unless the input starts as the models' container does, puts it in one with right checksums.
 * Its first byte is then the version. */
const char *as_model(const fuzz_input *input, const char *kind);

/* Replaces the file's contents with what is written to the stream, until that is closed. */
FILE *rewrite_file(const char **path);

/* A group of one rank. */
covey_group *alone(void);

/* A stream that drops what it gets. */
FILE *nowhere(void);

static inline bool starts_with(const fuzz_input *input, const char *prefix, size_t size) {
    return input->size >= size && !memcmp(input->bytes, prefix, size);
}

static inline bool is_gzip(const fuzz_input *input) { return starts_with(input, "\x1f\x8b", 2); }

#endif
