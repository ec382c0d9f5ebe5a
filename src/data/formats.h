/* The readers of each matrix format, among which block_read chooses, and the writers. */
#ifndef COVEY_DATA_FORMATS_H
#define COVEY_DATA_FORMATS_H

#include "data/block.h"
#include "data/stream.h"

covey_status read_npy(stream *in, block_builder *builder);
covey_status read_idx(stream *in, block_builder *builder);
covey_status is_sparse_npz(const char *path, bool *sparse);
covey_status read_sparse_npz(const char *path, block_builder *builder);
covey_status read_matrix_market(stream *in, block_builder *builder);
covey_status read_bag_of_words(stream *in, block_builder *builder);
covey_status read_matrix_table(const char *path, block_builder *builder);

/* LIBSVM text has no header, so it is read twice. */
typedef struct libsvm_extent {
    size_t rows, entries, first_index /* 0 or 1 */, last_index;
} libsvm_extent;

bool is_libsvm_line(const char *line);
covey_status measure_libsvm(stream *in, libsvm_extent *extent);
covey_status read_libsvm(stream *in, libsvm_extent *extent, block_builder *builder);

/* The binary array that follows an npy or IDX header. */
typedef struct raw_array {
    covey_type type;
    bool big_endian, by_columns;
    size_t rank, shape[2], count; /* `shape` has the first two dimensions */
} raw_array;

covey_status read_npy_header(stream *in, raw_array *array);

enum { RAW_CHUNK = 2048 };

/* Reads up to RAW_CHUNK elements as doubles. */
covey_status read_raw_values(stream *in, const raw_array *array, size_t count, double *values);

/* The matrix is packed COVEY_DENSE_ROWS, of COVEY_F32 or COVEY_F64. */
void write_npy(FILE *out, const covey_matrix *matrix);

/* Quoted where CSV needs it, and marked as text where a spreadsheet would see a formula. */
void write_csv_text(FILE *out, const char *text);
void write_csv_number(FILE *out, double value, covey_type type);

/* A cell's text without the apostrophe that write_csv_text puts before a formula. */
const char *csv_text_unguarded(const char *cell);

#endif
