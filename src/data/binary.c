/* Dense binary arrays: NumPy's npy, and IDX. */
#include "data/formats.h"

#include <math.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "arrays are swapped from big-endian only");

enum { NPY_MAX_HEADER = 4096, NPY_ALIGNMENT = 64, NPY_PREFIX = 10 };

static double half_to_double(unsigned bits) {
    int exponent = (int)(bits >> 10 & 31);
    unsigned fraction = bits & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

covey_status read_raw_values(stream *in, const raw_array *array, size_t count, double *values) {
    unsigned char bytes[RAW_CHUNK * sizeof(double)];
    const size_t size = covey_type_size(array->type);
    COVEY_TRY(stream_read(in, bytes, count * size));
    for (size_t i = 0; array->big_endian && i < count * size; i += size)
        for (size_t low = i, high = i + size - 1; low < high; low++, high--) {
            unsigned char byte = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
        /* With the type a constant, the common loops are vectorised. */
#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++) values[i] = element_get(bytes, type, i)
    switch (array->type) {
    case COVEY_I32: WIDEN(COVEY_I32); break;
    case COVEY_I64: WIDEN(COVEY_I64); break;
    case COVEY_F32: WIDEN(COVEY_F32); break;
    case COVEY_F64: WIDEN(COVEY_F64); break;
    case COVEY_F16:
        for (size_t i = 0; i < count; i++)
            values[i] = half_to_double((unsigned)element_get(bytes, COVEY_U16, i));
        break;
    default: WIDEN(array->type);
    }
#undef WIDEN
    return COVEY_OK;
}

/* Reads `count` elements into the block, from its element `at` on. */
static covey_status read_run(stream *in, const raw_array *array, matrix_block *block, size_t at,
                             size_t count) {
    size_t size = covey_type_size(array->type);
    if (block->type == array->type && (!array->big_endian || size == 1))
        return stream_read(in, (char *)block->values + at * size, count * size);
    for (size_t part; count; at += part, count -= part) {
        double values[RAW_CHUNK];
        part = smaller(count, RAW_CHUNK);
        COVEY_TRY(read_raw_values(in, array, part, values));
        block_store(block, at, values, part);
    }
    return COVEY_OK;
}

static covey_status check_size(const stream *in, const raw_array *array, double count) {
    if (count * (double)covey_type_size(array->type) <= stream_size_bound(in)) return COVEY_OK;
    return BAD_DATA("the header claims %.0f values, more than the file holds: it was cut short",
                    count);
}

static covey_status read_array(stream *in, const raw_array *array, block_builder *builder) {
    COVEY_TRY(builder_begin_dense(builder, array->shape[0], array->shape[1], array->by_columns,
                                  array->type == COVEY_U8));
    matrix_block *block = builder->block;
    const share *lines = block_lines(block), *across = block_across(block);
    size_t size = covey_type_size(array->type), runs = share_count(lines), length = block->stride;
    if (!runs || !length) return COVEY_OK;
    size_t first = share_global(lines, 0) * across->size + share_global(across, 0);
    size_t end = first + (runs - 1) * across->size + length;
    if (length == across->size) {
        length *= runs;
        runs = 1;
    }
    for (size_t run = 0; run < runs; run++) {
        COVEY_TRY(stream_skip(in, (run ? across->size - length : first) * size));
        COVEY_TRY(read_run(in, array, block, run * length, length));
    }
    return end == array->count ? stream_verify(in) : COVEY_OK;
}

/* The value of a key in the header's Python dictionary; "" if it has none. */
static const char *npy_field(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at && (at = strchr(at, ':')) ? at + 1 + strspn(at + 1, " ") : "";
}

static covey_status parse_npy_type(const char *descr, raw_array *array) {
    static const char *const codes[] = {
        [COVEY_I8] = "i1",  [COVEY_U8] = "u1",  [COVEY_I16] = "i2", [COVEY_U16] = "u2",
        [COVEY_I32] = "i4", [COVEY_U32] = "u4", [COVEY_I64] = "i8", [COVEY_U64] = "u8",
        [COVEY_F16] = "f2", [COVEY_F32] = "f4", [COVEY_F64] = "f8"};
    char order, code[8];
    if (sscanf(descr, "%*1['\"]%c%7[A-Za-z0-9]", &order, code) != 2)
        return BAD_DATA("the array is not of plain numbers; save one of integers or floats");
    array->big_endian = order == '>';
    /* Booleans, and the three letters that name a sparse format, are read as bytes. */
    array->type = COVEY_U8;
    if (!strcmp(code, "b1") || !strcmp(code, "S3")) return COVEY_OK;
    for (array->type = COVEY_I8; array->type <= COVEY_F64; array->type++)
        if (codes[array->type] && !strcmp(code, codes[array->type])) return COVEY_OK;
    return BAD_DATA("the array's type is %s; save one of integers or real floats", code);
}

covey_status read_npy_header(stream *in, raw_array *array) {
    unsigned char prefix[8];
    uint32_t length = 0;
    COVEY_TRY(stream_read(in, prefix, sizeof prefix));
    if (memcmp(prefix, "\x93NUMPY", 6) != 0) return BAD_DATA("not an npy array");
    if (prefix[6] < 1 || prefix[6] > 3) return BAD_DATA("npy version %d is unknown", prefix[6]);
    COVEY_TRY(stream_read(in, &length, prefix[6] == 1 ? 2 : 4));
    char header[NPY_MAX_HEADER];
    if (length >= sizeof header) return BAD_DATA("the npy header is not that of a plain array");
    COVEY_TRY(stream_read(in, header, length));
    header[length] = 0;

    *array = (raw_array){0};
    COVEY_TRY(parse_npy_type(npy_field(header, "descr"), array));
    const char *order = npy_field(header, "fortran_order"), *at = npy_field(header, "shape");
    array->by_columns = *order == 'T';
    if (*at++ != '(' || (*order != 'T' && *order != 'F'))
        return BAD_DATA("the npy header is damaged");
    double count = 1;
    for (; *at != ')'; array->rank++) {
        if (*at < '0' || *at > '9') return BAD_DATA("the npy header's shape is damaged");
        char *end;
        size_t extent = strtoull(at, &end, 10);
        if (array->rank < 2) array->shape[array->rank] = extent;
        count *= (double)extent;
        at = end + strspn(end, "L, ");
    }
    COVEY_TRY(check_size(in, array, count));
    array->count = (size_t)count;
    return COVEY_OK;
}

covey_status read_npy(stream *in, block_builder *builder) {
    raw_array array;
    COVEY_TRY(read_npy_header(in, &array));
    if (array.rank != 2)
        return BAD_DATA("the array is %zu-dimensional; reshape it to two dimensions", array.rank);
    return read_array(in, &array, builder);
}

/* Each item of the first dimension becomes a row. */
covey_status read_idx(stream *in, block_builder *builder) {
    unsigned char magic[4];
    COVEY_TRY(stream_read(in, magic, sizeof magic));
    raw_array array = {.big_endian = true, .rank = magic[3]};
    switch (magic[2]) {
    case 0x08: array.type = COVEY_U8; break;
    case 0x09: array.type = COVEY_I8; break;
    case 0x0b: array.type = COVEY_I16; break;
    case 0x0c: array.type = COVEY_I32; break;
    case 0x0d: array.type = COVEY_F32; break;
    case 0x0e: array.type = COVEY_F64; break;
    default: return BAD_DATA("not text, and not a binary format that covey reads");
    }
    if (array.rank < 2)
        return BAD_DATA("the IDX array is %zu-dimensional, like a file of labels; a matrix needs "
                        "two dimensions or more",
                        array.rank);
    double extents[UINT8_MAX], columns = 1;
    COVEY_TRY(read_raw_values(in, &(raw_array){.type = COVEY_U32, .big_endian = true}, array.rank,
                              extents));
    for (size_t i = 1; i < array.rank; i++) columns *= extents[i];
    COVEY_TRY(check_size(in, &array, fmax(extents[0], 1) * columns));
    array.shape[0] = (size_t)extents[0];
    array.shape[1] = (size_t)columns;
    array.count = array.shape[0] * array.shape[1];
    return read_array(in, &array, builder);
}

void write_npy(FILE *out, const covey_matrix *matrix) {
    enum { HEADER = 2 * NPY_ALIGNMENT - NPY_PREFIX };
    char header[HEADER];
    size_t size = covey_type_size(matrix->type);
    snprintf(header, sizeof header,
             "{'descr': '<f%zu', 'fortran_order': False, 'shape': (%zu, %zu), }", size,
             matrix->rows, matrix->columns);
    fprintf(out, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER, 0, HEADER - 1, header);
    fwrite(matrix->values, size, matrix->rows * matrix->columns, out);
}
