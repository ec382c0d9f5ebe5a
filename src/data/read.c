/* Tells a matrix file's format from its contents, and finds the files of names beside it. */
#include "data/formats.h"
#include "data/held_file.h"
#include "data/names.h"
#include "data/plain_locale.h"
#include "data/table.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum text_format {
    TEXT_TABLE,
    TEXT_MATRIX_MARKET,
    TEXT_BAG_OF_WORDS,
    TEXT_LIBSVM
} text_format;

static size_t count_words(const char *line) {
    size_t words = 0;
    for (; words < 4 && *(line += strspn(line, " \t")); words++) line += strcspn(line, " \t");
    return words;
}

/* A bag of words has three counts on lines of their own, and then entries of three numbers. LIBSVM
 * may start with comments, and with rows that have only a label. */
static covey_status find_text_format(stream *in, text_format *format) {
    *format = TEXT_TABLE;
    for (size_t seen = 0; seen < TABLE_SAMPLE_ROWS; seen++) {
        char *line;
        size_t length;
        do COVEY_TRY(stream_line(in, &line, &length));
        while (line && (*line == '#' || !line[strspn(line, " \t")]));
        if (!line) break;
        if (!seen && !plain_ncasecmp(line + strspn(line, " \t%"), "MatrixMarket", 12))
            *format = TEXT_MATRIX_MARKET;
        if (seen == 3 && count_words(line) == 3) *format = TEXT_BAG_OF_WORDS;
        if (is_libsvm_line(line)) *format = TEXT_LIBSVM;
        double label;
        const char *end = scan_number(line + strspn(line, " \t"), &label);
        if (*format != TEXT_TABLE || !end || end[strspn(end, " \t")]) break;
    }
    return COVEY_OK;
}

static const char *const compressions[] = {"", ".gz", ".bz2", ".xz", ".zst", ".zip"};
enum { COMPRESSIONS = sizeof compressions / sizeof *compressions };

/* Sets `path` to the first `kept` bytes of `base` and then `name`, with a compression's suffix if
 * only that exists. */
static bool find_file(char path[PATH_MAX], const char *base, size_t kept, const char *name) {
    for (size_t i = 0; i < COMPRESSIONS; i++) {
        int length = snprintf(path, PATH_MAX, "%.*s%s%s", (int)kept, base, name, compressions[i]);
        if (length < PATH_MAX && !access(path, F_OK)) return true;
    }
    return false;
}

static size_t length_without(const char *text, size_t length, const char *suffix) {
    size_t cut = strlen(suffix);
    return length >= cut && !memcmp(text + length - cut, suffix, cut) ? length - cut : length;
}

static size_t length_without_compression(const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < COMPRESSIONS; i++)
        length = length_without(name, length, compressions[i]);
    return length;
}

/* gensim keeps the words in FILE.vocab; UCI pairs docword.NAME with vocab.NAME. */
static covey_status read_vocabulary(const char *path, block_builder *builder) {
    matrix_block *block = builder->block;
    static const char *const titles[] = {"word"};
    char found[PATH_MAX], sibling[PATH_MAX];
    size_t length = length_without_compression(path);
    const char *name = basename(path);
    bool exists = find_file(found, path, length, ".vocab");
    if (!exists && !strncmp(name, "docword.", 8)) {
        snprintf(sibling, sizeof sibling, "vocab%.*s", (int)(path + length - name) - 7, name + 7);
        exists = find_file(found, path, (size_t)(name - path), sibling);
    }
    return exists ? names_read(found, &builder->request->table, titles, 1, block->columns.size,
                               &block->column_names)
                  : COVEY_OK;
}

static covey_status start_again(const char *path, const block_builder *builder, stream **in) {
    stream_close(*in);
    COVEY_TRY(stream_open(path, in));
    stream_set_encoding(*in, &builder->request->table);
    return COVEY_OK;
}

static covey_status read_text(const char *path, stream **in, block_builder *builder) {
    text_format format;
    stream_set_encoding(*in, &builder->request->table);
    COVEY_TRY(find_text_format(*in, &format));
    if (format == TEXT_TABLE || (format == TEXT_LIBSVM && builder->request->table.separator))
        return read_matrix_table(path, builder);
    COVEY_TRY(start_again(path, builder, in));
    if (format == TEXT_MATRIX_MARKET) return read_matrix_market(*in, builder);
    if (format == TEXT_LIBSVM) {
        libsvm_extent extent;
        COVEY_TRY(measure_libsvm(*in, &extent));
        COVEY_TRY(start_again(path, builder, in));
        return read_libsvm(*in, &extent, builder);
    }
    COVEY_TRY(read_bag_of_words(*in, builder));
    return builder->request->names ? read_vocabulary(path, builder) : COVEY_OK;
}

static covey_status read_stream(const char *path, stream **in, block_builder *builder) {
    const char *bytes;
    size_t count;
    COVEY_TRY(stream_open(path, in));
    COVEY_TRY(stream_peek(*in, 4, &bytes, &count));
    if (count >= 4 && !memcmp(bytes, "\x93NUM", 4)) return read_npy(*in, builder);
    if (count >= 4 && !bytes[0] && !bytes[1] && bytes[2]) return read_idx(*in, builder);
    return read_text(path, in, builder);
}

static covey_status read_file(const char *path, block_builder *builder) {
    stream *in = NULL;
    bool sparse;
    COVEY_TRY(is_sparse_npz(path, &sparse));
    covey_status status = sparse ? read_sparse_npz(path, builder) : read_stream(path, &in, builder);
    stream_close(in);
    return status;
}

/* Sets `prefix` to the folder and whatever precedes "matrix.mtx" in the one file so named. */
static covey_status find_matrix(const char *folder, char prefix[PATH_MAX]) {
    DIR *listing = opendir(folder);
    size_t found = 0;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        size_t whole = length_without_compression(entry->d_name);
        size_t kept = length_without(entry->d_name, whole, "matrix.mtx");
        if (kept == whole || entry->d_name[0] == '.') continue;
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%.*s", folder, (int)kept, entry->d_name);
        found += !found || strcmp(candidate, prefix) != 0;
        memcpy(prefix, candidate, sizeof candidate);
    }
    if (listing) closedir(listing);
    if (found == 1) return COVEY_OK;
    return BAD_DATA("%s: a folder is read as 10x Genomics data, and this has %s matrix.mtx", folder,
                    found ? "more than one" : "no readable");
}

/* Rows are features and columns are barcodes, as in the files. */
static covey_status read_10x(const char *folder, block_builder *builder) {
    static const char *const feature_titles[] = {"id", "name"}, *const barcode_titles[] = {
                                                                    "barcode"};
    char prefix[PATH_MAX], matrix[PATH_MAX], features[PATH_MAX], barcodes[PATH_MAX];
    COVEY_TRY(find_matrix(folder, prefix));
    size_t kept = strlen(prefix);
    if (!find_file(matrix, prefix, kept, "matrix.mtx") ||
        !find_file(barcodes, prefix, kept, "barcodes.tsv") ||
        !(find_file(features, prefix, kept, "features.tsv") ||
          find_file(features, prefix, kept, "genes.tsv")))
        return BAD_DATA("%s: a 10x Genomics folder needs barcodes.tsv, and features.tsv or "
                        "genes.tsv, beside matrix.mtx",
                        folder);
    COVEY_TRY(in_file(matrix, read_file(matrix, builder)));
    if (!builder->request->names) return COVEY_OK;
    matrix_block *block = builder->block;
    const covey_table_options *text = &builder->request->table;
    COVEY_TRY(names_read(features, text, feature_titles, 2, block->rows.size, &block->row_names));
    return names_read(barcodes, text, barcode_titles, 1, block->columns.size, &block->column_names);
}

covey_status block_read(const char *path, const block_request *request, matrix_block *block) {
    *block = (matrix_block){0};
    block_builder builder = {.request = request, .block = block};
    struct stat file;
    if (!stat(path, &file) && S_ISDIR(file.st_mode))
        return builder_finish(&builder, read_10x(path, &builder));
    held_file held = {0};
    covey_status status = hold_file(request->held_path ? request->held_path : path, &held);
    if (status == COVEY_OK) status = read_file(held.path, &builder);
    held_close(&held);
    return builder_finish(&builder, in_file(path, status));
}

covey_status covey_dense_file_read(const char *path, const covey_table_options *table,
                                   covey_dense_file **file) {
    block_request request = {.real = COVEY_F64, .all_dense = true, .names = true};
    if (table) request.table = *table;
    matrix_block block;
    *file = NULL;
    COVEY_TRY(block_read(path, &request, &block));
    if (!(*file = malloc(sizeof **file))) {
        block_free(&block);
        return out_of_memory();
    }
    covey_matrix matrix = {.rows = block.rows.size,
                           .columns = block.columns.size,
                           .layout = block.by_columns ? COVEY_DENSE_COLUMNS : COVEY_DENSE_ROWS,
                           .type = COVEY_F64,
                           .values = block.values};
    **file = (covey_dense_file){matrix, block.row_names, block.column_names};
    return COVEY_OK;
}

void covey_dense_file_free(covey_dense_file *file) {
    if (!file) return;
    array_free((void *)file->matrix.values);
    names_free(&file->row_names);
    names_free(&file->column_names);
    free(file);
}
