/* SciPy's sparse npz (CSR, CSC and COO). One dense array in an npz is a zip of one file. */
#include "data/archive.h"
#include "data/formats.h"

/* A one-dimensional member, read a chunk at a time. */
typedef struct member {
    stream *in;
    raw_array array;
    size_t unread, next, buffered;
    double values[RAW_CHUNK];
} member;

/* `lines` is indptr, or COO's rows; `places` is indices, or COO's columns. */
typedef struct members {
    const char *path;
    member format, shape, lines, places, data;
} members;

static covey_status open_member(const members *npz, const char *name, member *opened) {
    COVEY_TRY(stream_open_member(npz->path, name, &opened->in));
    COVEY_TRY(in_file(name, read_npy_header(opened->in, &opened->array)));
    opened->unread = opened->array.count;
    return COVEY_OK;
}

static covey_status refill(member *from) {
    from->buffered = smaller(from->unread, RAW_CHUNK);
    from->next = 0;
    if (!from->buffered) return BAD_DATA("the sparse matrix's arrays differ in length");
    from->unread -= from->buffered;
    return read_raw_values(from->in, &from->array, from->buffered, from->values);
}

static inline covey_status next_value(member *from, double *value) {
    if (from->next == from->buffered) COVEY_TRY(refill(from));
    *value = from->values[from->next++];
    return COVEY_OK;
}

static inline covey_status next_index(member *from, double limit, size_t *index) {
    double value;
    COVEY_TRY(next_value(from, &value));
    if (!(value >= 0 && value < limit))
        return BAD_DATA("the sparse matrix has an index of %g, outside 0 to %.0f", value,
                        limit - 1);
    *index = (size_t)(int64_t)value;
    return COVEY_OK;
}

static covey_status pass_over(member *from, size_t count) {
    size_t buffered = smaller(count, from->buffered - from->next);
    from->next += buffered;
    count -= buffered;
    from->unread -= count;
    return count ? stream_skip(from->in, count * covey_type_size(from->array.type)) : COVEY_OK;
}

static covey_status read_compressed(members *npz, bool by_rows, block_builder *builder) {
    const matrix_block *block = builder->block;
    const share *lines = by_rows ? &block->rows : &block->columns;
    const share *across = by_rows ? &block->columns : &block->rows;
    const double start_limit = (double)npz->data.array.count + 1, limit = (double)across->size;
    if (npz->lines.array.count != lines->size + 1)
        return BAD_DATA("indptr has %zu values where the shape needs %zu", npz->lines.array.count,
                        lines->size + 1);
    size_t start, end, line, place;
    COVEY_TRY(next_index(&npz->lines, 1, &start));
    for (size_t global = 0; global < lines->size; global++, start = end) {
        COVEY_TRY(next_index(&npz->lines, start_limit, &end));
        if (end < start) return BAD_DATA("indptr falls at its element %zu", global + 1);
        if (!share_find(lines, global, &line)) {
            COVEY_TRY(pass_over(&npz->places, end - start));
            COVEY_TRY(pass_over(&npz->data, end - start));
            continue;
        }
        for (size_t e = start; e < end; e++) {
            double value;
            COVEY_TRY(next_index(&npz->places, limit, &place));
            COVEY_TRY(next_value(&npz->data, &value));
            if (!share_find(across, place, &place)) continue;
            bool same = by_rows != block->by_columns;
            builder_put(builder, same ? line : place, same ? place : line, value);
        }
    }
    return COVEY_OK;
}

static covey_status read_coordinates(members *npz, block_builder *builder) {
    const double rows = (double)builder->block->rows.size;
    const double columns = (double)builder->block->columns.size;
    for (size_t e = 0; e < npz->data.array.count; e++) {
        size_t row, column;
        double value;
        COVEY_TRY(next_index(&npz->lines, rows, &row));
        COVEY_TRY(next_index(&npz->places, columns, &column));
        COVEY_TRY(next_value(&npz->data, &value));
        builder_add(builder, row, column, value);
    }
    return COVEY_OK;
}

static covey_status read_sparse(members *npz, block_builder *builder) {
    char format[4] = "";
    COVEY_TRY(open_member(npz, NPZ_SPARSE_MEMBER, &npz->format));
    COVEY_TRY(stream_read(npz->format.in, format, 3));
    bool coordinates = !strcmp(format, "coo");
    if (!coordinates && strcmp(format, "csr") != 0 && strcmp(format, "csc") != 0)
        return BAD_DATA("the sparse format is %s; save the matrix after .tocsr()", format);
    COVEY_TRY(open_member(npz, "shape.npy", &npz->shape));
    if (npz->shape.array.count != 2) return BAD_DATA("the sparse array is not two-dimensional");
    size_t rows, columns;
    COVEY_TRY(next_index(&npz->shape, 0x1p53, &rows));
    COVEY_TRY(next_index(&npz->shape, 0x1p53, &columns));
    COVEY_TRY(open_member(npz, coordinates ? "row.npy" : "indptr.npy", &npz->lines));
    COVEY_TRY(open_member(npz, coordinates ? "col.npy" : "indices.npy", &npz->places));
    COVEY_TRY(open_member(npz, "data.npy", &npz->data));
    if (npz->places.array.count != npz->data.array.count)
        return BAD_DATA("the sparse matrix's arrays differ in length");
    COVEY_TRY(builder_begin_sparse(builder, rows, columns, npz->data.array.count));
    COVEY_TRY(coordinates ? read_coordinates(npz, builder)
                          : read_compressed(npz, format[2] == 'r', builder));
    COVEY_TRY(stream_verify(npz->shape.in));
    COVEY_TRY(stream_verify(npz->lines.in));
    COVEY_TRY(stream_verify(npz->places.in));
    return stream_verify(npz->data.in);
}

covey_status is_sparse_npz(const char *path, bool *sparse) {
    stored_file file;
    *sparse = false;
    covey_status status = stored_open(path, false, &file);
    if (status == COVEY_OK && stored_starts_with(&file, ZIP_MAGIC))
        status = archive_has_member(&file, NPZ_SPARSE_MEMBER, sparse);
    stored_close(&file);
    return status;
}

covey_status read_sparse_npz(const char *path, block_builder *builder) {
    members *npz = calloc(1, sizeof *npz);
    if (!npz) return out_of_memory();
    npz->path = path;
    covey_status status = read_sparse(npz, builder);
    stream_close(npz->format.in);
    stream_close(npz->shape.in);
    stream_close(npz->lines.in);
    stream_close(npz->places.in);
    stream_close(npz->data.in);
    free(npz);
    return status;
}
