#include "harness.h"

#include "data/memory.h"
#include "data/model_file.h"

#include <isa-l/igzip_lib.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SETTINGS_BYTES = 2, MACHINE_BYTES = 1 << 20 };
enum { CONTAINER_VERSION = 16, CONTAINER_HEAD = 32, CONTAINER_TAIL = 4 }; /* offset, bytes, bytes */

/* zstd, and a zip's methods past bzip2's 12, reserve a window of any size that a header asks for.
 */
static bool asks_for_window(const uint8_t *data, size_t size) {
    const uint8_t *zip = data, *end = data + size;
    for (; (zip = memmem(zip, (size_t)(end - zip), "PK\3\4", 4)) && end - zip > 8; zip++)
        if (zip[8] > 12) return true;
    return memmem(data, size, "\x28\xb5\x2f\xfd", 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < SETTINGS_BYTES || asks_for_window(data, size)) return 0;
    covey_set_error(COVEY_OK, "%s", "");
    fuzz(&(fuzz_input){(const char *)data + SETTINGS_BYTES, size - SETTINGS_BYTES,
                       data[0] | (unsigned)data[1] << 8});
    return 0;
}

static char seed_file[PATH_MAX];

/* With a folder as its first argument, a target adds its seeds to that corpus. */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    struct stat folder;
    if (!make_seeds || *count < 2 || stat((*arguments)[1], &folder) || !S_ISDIR(folder.st_mode))
        return 0;
    snprintf(seed_file, sizeof seed_file, "%s/seed", (*arguments)[1]);
    make_seeds();
    return 0;
}

const char *seed_path(void) { return seed_file; }

static void copy_seed(unsigned settings, size_t head, size_t tail) {
    static unsigned seeds;
    static char bytes[1 << 16];
    char name[PATH_MAX + 16];
    snprintf(name, sizeof name, "%s-%u", seed_file, seeds++);
    FILE *in = fopen(seed_file, "r"), *out = fopen(name, "w");
    CHECK(in && out);
    size_t size = fread(bytes, 1, sizeof bytes, in);
    CHECK(size > head + tail && size < sizeof bytes);
    fwrite(&settings, SETTINGS_BYTES, 1, out);
    fwrite(bytes + head, 1, size - head - tail, out);
    CHECK(!fclose(in) && !fclose(out));
}

void keep_seed(unsigned settings, size_t head, size_t tail) {
    copy_seed(settings, head, tail);
    unlink(seed_file);
}

void keep_model_seed(unsigned settings) {
    copy_seed(settings, 0, 0);
    FILE *model = fopen(seed_file, "r+");
    CHECK(model && !fseek(model, CONTAINER_VERSION, SEEK_SET));
    const int version = fgetc(model);
    CHECK(!fseek(model, CONTAINER_HEAD - 1, SEEK_SET) && fputc(version, model) > 0);
    CHECK(!fclose(model));
    keep_seed(settings, CONTAINER_HEAD - 1, CONTAINER_TAIL);
}

unsigned choose(fuzz_input *input, unsigned choices) {
    unsigned chosen = input->settings % choices;
    input->settings /= choices;
    return chosen;
}

covey_table_options choose_table_options(fuzz_input *input) {
    covey_table_options options = {0};
    options.separator = "\0,; "[choose(input, 4)];
    options.decimal_mark = "\0.,"[choose(input, 3)];
    options.header = choose(input, 3);
    options.labels = choose(input, 3);
    options.label_columns = 2 * (int)choose(input, 2);
    return options;
}

void check_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: not true: %s\nlast message: %s\n", file, line, condition,
            covey_error());
    abort();
}

bool accepted(covey_status status, const char *path) {
    if (status == COVEY_OK) return true;
    CHECK(status == COVEY_ERR_DATA || status == COVEY_ERR_MEMORY);
    const char *named = strstr(covey_error(), path);
    CHECK(named && strlen(named) > strlen(path) + strlen(": "));
    return false;
}

FILE *rewrite_file(const char **path) {
    static char name[32];
    if (!*name) snprintf(name, sizeof name, "/proc/self/fd/%d", memfd_create("input", 0));
    FILE *out = fopen(*path = name, "w");
    CHECK(out);
    return out;
}

const char *as_file(const void *bytes, size_t size) {
    const char *path;
    FILE *out = rewrite_file(&path);
    CHECK(fwrite(bytes, 1, size, out) == size && !fclose(out));
    return path;
}

const char *as_gzip(const void *bytes, size_t size) {
    static struct isal_zstream packer;
    const size_t room = 2 * size + 1024;
    uint8_t *packed = malloc(room);
    isal_deflate_stateless_init(&packer);
    packer.gzip_flag = IGZIP_GZIP;
    packer.end_of_stream = 1;
    packer.next_in = (uint8_t *)bytes;
    packer.avail_in = (uint32_t)size;
    packer.next_out = packed;
    packer.avail_out = (uint32_t)room;
    CHECK(packed && isal_deflate_stateless(&packer) == COMP_OK);
    const char *path = as_file(packed, packer.total_out);
    free(packed);
    return path;
}

const char *as_model(const fuzz_input *input, const char *kind) {
    if (!input->size || starts_with(input, "\211COVEY", 6))
        return as_file(input->bytes, input->size);
    model_kind described = {.version = (uint8_t)input->bytes[0]};
    memcpy(described.name, kind, strlen(kind));
    const char *path;
    FILE *out = rewrite_file(&path);
    model_write(out, &described, &(model_part){input->bytes + 1, input->size - 1}, 1);
    CHECK(!fclose(out));
    return path;
}

void __lsan_disable(void);
void __lsan_enable(void);

covey_group *alone(void) {
    static covey_group *group;
    if (group) return group;
    /* It lasts for good, and keeps some pointers in mappings that the leak check does not search.
     */
    __lsan_disable();
    CHECK(covey_group_create_threads(1, &group) == COVEY_OK);
    __lsan_enable();
    return group;
}

FILE *nowhere(void) {
    static FILE *out;
    if (!out) out = fopencookie(NULL, "w", (cookie_io_functions_t){0});
    return out;
}

/* These take the place of the library's. The sanitizers then see each array's exact bounds
 * and its leak, and the machine is so small that an allocation made before its check stands out. */
covey_status array_alloc(void *array, size_t count, size_t size) {
    size_t bytes;
    void *start;
    CHECK(!__builtin_mul_overflow(count, size, &bytes) && bytes <= 64 * (size_t)MACHINE_BYTES);
    CHECK(!posix_memalign(&start, 64, bytes));
    memset(start, 0, bytes);
    memcpy(array, &start, sizeof start);
    return COVEY_OK;
}

covey_status array_reserve(void *array, size_t count, size_t size) {
    return array_alloc(array, count, size);
}

covey_status array_claim(void *start, size_t count, size_t size) {
    CHECK(start && count <= SIZE_MAX / size);
    return COVEY_OK;
}

void array_drop_start(void *start, const void *end) { CHECK(start <= end); }

void array_free(void *start) { free(start); }

covey_status check_memory(double bytes, const char *what) {
    CHECK(bytes >= 0);
    if (bytes <= MACHINE_BYTES) return COVEY_OK;
    return covey_set_error(COVEY_ERR_MEMORY, "%s would take too much memory", what);
}
