/* The cache of parsed examples. The input is its batches, which get a current header and, unless
 * the settings say otherwise, right checksums. */
#include "linear.h"

#include "learn/linear/cache.h"

#include <isa-l/crc.h>
#include <sys/mman.h>
#include <unistd.h>

static struct cache_header {
    char magic[16];
    uint64_t identity, bytes;
} headers[LINEAR_KINDS];

static covey_linear_data data_with(const char *cache_path) {
    static char name[32];
    static const char *const paths[] = {name};
    if (!*name) {
        int file = memfd_create("text", 0);
        snprintf(name, sizeof name, "/proc/self/fd/%d", file);
        CHECK(dprintf(file, "%sbad line\n", linear_examples) > 0);
        usleep(50000); /* a text that has just changed gets no usable cache */
    }
    return (covey_linear_data){
        .paths = paths, .path_count = 1, .skip_bad_lines = true, .cache = cache_path};
}

static covey_status run(unsigned kind, covey_linear_method method, const char *cache_path,
                        covey_linear_result *result) {
    covey_linear *model = new_linear_model(kind);
    const covey_linear_data data = data_with(cache_path);
    const covey_linear_options options = linear_options(method);
    covey_status status = covey_linear_run(alone(), model, &data, &options, result);
    covey_linear_free(model);
    return status;
}

static void write_cache(unsigned kind, const char *path) {
    covey_linear_result result;
    CHECK(run(kind, COVEY_LINEAR_ONLINE, path, &result) == COVEY_OK && !*result.warning);
    FILE *in = fopen(path, "r");
    CHECK(in && fread(&headers[kind], sizeof *headers, 1, in) == 1 && !fclose(in));
}

void make_seeds(void) {
    for (unsigned kind = 0; kind < LINEAR_KINDS; kind++) {
        write_cache(kind, seed_path());
        keep_seed(kind, sizeof *headers, BUFFER_SLACK);
    }
}

static struct cache_header header_for(unsigned kind, size_t bytes) {
    if (!headers[kind].identity) {
        char path[] = P_tmpdir "/covey-fuzz-XXXXXX";
        CHECK(!close(mkstemp(path)));
        write_cache(kind, path);
        unlink(path);
    }
    headers[kind].bytes = bytes;
    return headers[kind];
}

static void write_batches(FILE *out, const char *bytes, size_t size, bool sealed) {
    for (uint64_t length, crc; sealed && size >= 2 * sizeof crc;) {
        memcpy(&length, bytes, sizeof length);
        if (length > size - sizeof crc) break;
        crc = crc32_gzip_refl(0, (const unsigned char *)bytes, length);
        fwrite(bytes, 1, length, out);
        fwrite(&crc, sizeof crc, 1, out);
        bytes += length + sizeof crc;
        size -= length + sizeof crc;
    }
    fwrite(bytes, 1, size, out);
}

void fuzz(fuzz_input *input) {
    static const covey_linear_method methods[] = {COVEY_LINEAR_ONLINE, COVEY_LINEAR_TEST,
                                                  COVEY_LINEAR_LBFGS};
    const unsigned kind = choose(input, LINEAR_KINDS);
    const struct cache_header header = header_for(kind, input->size);
    const char *path;
    FILE *out = rewrite_file(&path);
    fwrite(&header, sizeof header, 1, out);
    write_batches(out, input->bytes, input->size, choose(input, 8) != 1);
    fwrite((char[BUFFER_SLACK]){0}, BUFFER_SLACK, 1, out);
    CHECK(!fclose(out));

    covey_linear_result result;
    /* A test drops the indices that an indexed model lacks, so it makes a cache of its own. */
    const size_t method = kind == INDEXED_KIND ? 2 * (size_t)choose(input, 2) : choose(input, 3);
    covey_status status = run(kind, methods[method], path, &result);
    if (!accepted(status, strstr(covey_error(), "cache") ? path : "")) return;
    CHECK(result.cache_used && result.examples <= input->size / sizeof(record));
    CHECK(result.weight >= 0 && result.labelled_weight >= 0);
}
