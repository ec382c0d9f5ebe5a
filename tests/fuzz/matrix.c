#include "matrix.h"

#include "data/block.h"

typedef struct place {
    size_t rank, grid_rows, grid_columns;
    bool by_columns;
} place;

static void deal(share *s, size_t part, size_t parts, bool sparse) {
    *s = (share){s->size, sparse ? 2 : divide_up(s->size, parts), part, parts};
}

static void plan(matrix_block *block, const void *context) {
    const place *own = context;
    deal(&block->rows, own->rank / own->grid_columns, own->grid_rows, block->sparse);
    deal(&block->columns, own->rank % own->grid_columns, own->grid_columns, block->sparse);
    if (block->sparse) block->by_columns = own->by_columns;
}

static double whole_entry(const matrix_block *whole, size_t row, size_t column) {
    size_t line = whole->by_columns ? column : row, index = whole->by_columns ? row : column;
    if (!whole->sparse)
        return element_get(whole->values, whole->type, line * whole->stride + index);
    for (size_t e = whole->starts[line]; e < whole->starts[line + 1]; e++)
        if (whole->indices[e] == index) return element_get(whole->values, whole->type, e);
    return 0;
}

/* Returns how many of the block's entries are not 0. */
static size_t check_entries(const matrix_block *block, const matrix_block *whole) {
    const share *lines = block_lines(block), *across = block_across(block);
    const size_t length = share_count(across);
    size_t filled = 0;
    for (size_t local = 0, count = share_count(lines); local < count; local++) {
        size_t first = block->sparse ? block->starts[local] : local * block->stride;
        size_t end = block->sparse ? block->starts[local + 1] : first + length;
        for (size_t e = first; e < end; e++) {
            size_t held = block->sparse ? block->indices[e] : e - first;
            CHECK(held < length);
            double value = element_get(block->values, block->type, e);
            if (value == 0) continue;
            size_t line = share_global(lines, local), index = share_global(across, held);
            double expected = block->by_columns ? whole_entry(whole, index, line)
                                                : whole_entry(whole, line, index);
            CHECK(value == expected || (isnan(value) && isnan(expected)));
            filled++;
        }
    }
    return filled;
}

static void check_names(const covey_names *names, const covey_names *whole, size_t count) {
    CHECK(names->fields == whole->fields && names->count == (names->fields ? count : 0));
    for (size_t i = 0; i < names->count; i++) {
        char name[24], expected[24];
        covey_full_name(names, i, name, sizeof name);
        covey_full_name(whole, i, expected, sizeof expected);
        CHECK(!strcmp(name, expected));
    }
}

static void check_file(fuzz_input *input, const char *path, bool may_gzip,
                       const covey_table_options *table) {
    static const size_t grids[][2] = {{1, 1}, {2, 1}, {1, 2}, {3, 1}, {2, 2}};
    const size_t *grid = grids[choose(input, 5)];
    place own = {0, grid[0], grid[1], choose(input, 2)};
    block_request request = {.names = true};
    request.real = choose(input, 2) ? COVEY_F32 : COVEY_F64;
    request.nonnegative = choose(input, 2);
    const bool gzip = choose(input, 3) == 1 && may_gzip && !is_gzip(input);
    /* Repeated entries are rounded at other times in a dense block of f32. */
    request.all_dense = choose(input, 2) && request.real == COVEY_F64;
    request.table = table ? *table : choose_table_options(input);

    matrix_block whole;
    const covey_status status = block_read(path, &request, &whole);
    const bool read = accepted(status, path);
    if (status == COVEY_ERR_MEMORY) return;
    if (gzip) path = as_gzip(input->bytes, input->size);
    request.all_dense = false;
    request.plan = plan;
    request.context = &own;
    request.host_ranks = grid[0] * grid[1];
    covey_status parts = COVEY_OK;
    size_t filled = 0;
    for (; parts == COVEY_OK && own.rank < request.host_ranks; own.rank++) {
        matrix_block block;
        if (!accepted(parts = block_read(path, &request, &block), path)) break;
        if (read) {
            CHECK(block.rows.size == whole.rows.size && block.columns.size == whole.columns.size);
            filled += check_entries(&block, &whole);
            check_names(&block.row_names, &whole.row_names, whole.rows.size);
            check_names(&block.column_names, &whole.column_names, whole.columns.size);
        }
        block_free(&block);
    }
    CHECK(parts == status || parts == COVEY_ERR_MEMORY);
    if (parts == COVEY_OK) CHECK(filled == check_entries(&whole, &whole));
    block_free(&whole);
}

void check_matrix_file(fuzz_input *input, const char *path, bool may_gzip) {
    check_file(input, path, may_gzip, NULL);
}

void check_table_file(fuzz_input *input, const char *path, covey_table_options table) {
    check_file(input, path, true, &table);
}
