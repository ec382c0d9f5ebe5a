#include "learn/nmf/input.h"

#include "data/held_file.h"
#include "data/inputs.h"
#include "data/names.h"
#include "learn/agree.h"
#include "learn/nmf/walk.h"

#include <float.h>

enum {
    SPARSE_RUN = 16,
    SPARSE_FROM = 12 /* entries to a nonzero one, from which sparse products are the faster */
};

typedef struct grid_wish {
    size_t rank, ranks, rows; /* `rows` is 0 for the best */
} grid_wish;

/* An iteration moves about 2k((pr - 1) columns + (pc - 1) rows) words. A tie goes to the grid that
 * divides the long axis most, since one that divides nothing else passes over the matrix once. */
static size_t best_grid_rows(size_t ranks, size_t rows, size_t columns) {
    size_t best = 1, fewest = SIZE_MAX;
    for (size_t pr = 1; pr <= ranks; pr++) {
        size_t words = (pr - 1) * columns + (ranks / pr - 1) * rows;
        if (ranks % pr || words > fewest || (words == fewest && rows < columns)) continue;
        best = pr;
        fewest = words;
    }
    return best;
}

/* A sparse matrix is dealt in short runs, since its entries often crowd at one end. */
static void deal(share *s, size_t part, size_t parts, bool sparse) {
    size_t run = divide_up(s->size, parts);
    *s = (share){s->size, sparse ? smaller(run, SPARSE_RUN) : run, part, parts};
}

static void plan(matrix_block *block, const void *context) {
    const grid_wish *wish = context;
    size_t rows = block->rows.size, columns = block->columns.size;
    size_t pr = wish->rows ? wish->rows : best_grid_rows(wish->ranks, rows, columns);
    size_t pc = wish->ranks > pr ? wish->ranks / pr : 1;
    deal(&block->rows, wish->rank / pc, pr, block->sparse);
    deal(&block->columns, wish->rank % pc, pc, block->sparse);
    if (block->sparse) block->by_columns = rows < columns;
}

typedef void entry_visitor(size_t row, size_t column, double value, void *context);

static void visit_entries(const matrix_block *block, entry_visitor *visit, void *context) {
    const share *lines = block_lines(block), *across = block_across(block);
    size_t length = share_count(across), offset = share_global(across, 0);
    for (size_t local = 0, count = share_count(lines); local < count; local++) {
        size_t line = share_global(lines, local);
        size_t first = block->sparse ? block->starts[local] : local * block->stride;
        size_t end = block->sparse ? block->starts[local + 1] : first + length;
        for (size_t e = first; e < end; e++) {
            size_t place =
                block->sparse ? share_global(across, block->indices[e]) : offset + e - first;
            visit(block->by_columns ? place : line, block->by_columns ? line : place,
                  element_get(block->values, block->type, e), context);
        }
    }
}

typedef struct bad_entry {
    size_t row, column;
    double value, limit;
} bad_entry;

static void note_bad_entry(size_t row, size_t column, double value, void *context) {
    bad_entry *bad = context;
    if (value >= 0 && value <= bad->limit) return;
    if (row < bad->row || (row == bad->row && column < bad->column))
        *bad = (bad_entry){row, column, value, bad->limit};
}

static covey_status refuse_bad_entry(const covey_nmf_input *input) {
    bad_entry bad = {SIZE_MAX, 0, 0, input->kernels->type == COVEY_F32 ? FLT_MAX : DBL_MAX};
    visit_entries(&input->block, note_bad_entry, &bad);
    char place[96];
    snprintf(place, sizeof place, "row %zu, column %zu (counted from 1)", bad.row + 1,
             bad.column + 1);
    if (bad.value < 0) return BAD_DATA("%s is %g, which is negative", place, bad.value);
    if (isnan(bad.value)) return BAD_DATA("%s is NaN; a missing value is not read as 0", place);
    if (bad.value < INFINITY || (bad.limit == FLT_MAX && input->block.largest_read > FLT_MAX))
        return BAD_DATA("%s is too large for f32; give %s", place, IN_DOUBLE);
    return BAD_DATA("%s is infinite", place);
}

/* Sets the input's figures for its present scale. */
static covey_status survey(covey_nmf_input *input, size_t *own_nonzero) {
    value_summary summary = {0};
    covey_status status = walk_summarise(input, &summary);
    if (status == COVEY_OK && summary.invalid) status = refuse_bad_entry(input);
    COVEY_TRY(agree(input->group, status));
    const matrix_block *block = &input->block;
    size_t lines = share_count(block_lines(block));
    size_t entries =
        block->sparse ? block->starts[lines] : lines * share_count(block_across(block));
    double sums[] = {summary.sum, summary.squares, (double)entries, (double)summary.nonzero};
    double largest[] = {summary.largest, block->largest_read};
    COVEY_TRY(covey_allreduce(input->group, sums, sums, 4, COVEY_F64, COVEY_SUM));
    COVEY_TRY(covey_allreduce(input->group, largest, largest, 2, COVEY_F64, COVEY_MAX));
    input->sum = sums[0];
    input->squares = sums[1];
    input->entries = (size_t)sums[2];
    input->nonzero = (size_t)sums[3];
    *own_nonzero = summary.nonzero;
    input->largest = largest[0];
    bool single = input->kernels->type == COVEY_F32;
    double seen = fmax(largest[0] / input->scale, largest[1]);
    if (seen == 0 || seen >= (single ? 1e-30 : 1e-290)) return COVEY_OK;
    if (!single) return BAD_DATA("the largest value is %g, too small for f64", seen);
    return BAD_DATA("the largest value is %g, too small for f32; give %s", seen, IN_DOUBLE);
}

static void keep_shares(matrix_block *block, const void *context) {
    const covey_nmf_input *input = context;
    block->rows = input->block.rows;
    block->columns = input->block.columns;
    block->by_columns = !input->long_axis.is_rows;
}

/* Tables of counts are often saved with their zeros. */
static covey_status drop_zeros(covey_nmf_input *input, size_t own_nonzero) {
    matrix_block *dense = &input->block, sparse = {0};
    block_request request = {.real = input->kernels->type, .plan = keep_shares, .context = input};
    block_builder builder = {.request = &request, .block = &sparse};
    covey_status status =
        builder_begin_sparse(&builder, dense->rows.size, dense->columns.size, own_nonzero);
    if (status == COVEY_OK) status = walk_add_nonzeros(input, &builder);
    COVEY_TRY(builder_finish(&builder, status));
    memcpy(sparse.columns_taken, dense->columns_taken, sizeof sparse.columns_taken);
    sparse.row_names = dense->row_names;
    sparse.column_names = dense->column_names;
    dense->row_names = dense->column_names = (covey_names){0};
    block_free(dense);
    input->block = sparse;
    input->entries = input->nonzero;
    return COVEY_OK;
}

static covey_status choose_form_and_scale(covey_nmf_input *input) {
    size_t own_nonzero;
    input->scale = 1;
    COVEY_TRY(survey(input, &own_nonzero));
    if (!input->block.sparse && input->nonzero < input->entries / SPARSE_FROM)
        COVEY_TRY(agree(input->group, drop_zeros(input, own_nonzero)));
    if (input->largest == 0 || (input->largest >= 0x1p-8 && input->largest <= 0x1p16))
        return COVEY_OK;
    input->scale = ldexp(1, -2 * (ilogb(input->largest) / 2));
    if (input->largest < 1e-9 || input->largest > 1e9)
        return survey(input, &own_nonzero); /* squares were lost */
    input->largest *= input->scale;
    input->sum *= input->scale;
    input->squares *= input->scale * input->scale;
    return COVEY_OK;
}

static covey_status join_grid(covey_nmf_input *input) {
    const matrix_block *block = &input->block;
    uint64_t shape[] = {block->rows.size, block->columns.size, ~block->rows.size,
                        ~block->columns.size};
    COVEY_TRY(covey_allreduce(input->group, shape, shape, 4, COVEY_U64, COVEY_MAX));
    if (shape[0] != ~shape[2] || shape[1] != ~shape[3])
        return BAD_DATA("the ranks see matrices of different shapes");
    axis rows = {.held = block->rows, .is_rows = true}, columns = {.held = block->columns};
    COVEY_TRY(covey_group_grid(input->group, (int)block->rows.parts, (int)block->columns.parts,
                               &rows.group, &columns.group));
    bool wide = rows.held.size < columns.held.size;
    input->long_axis = wide ? columns : rows;
    input->short_axis = wide ? rows : columns;
    return COVEY_OK;
}

static covey_status read_block(covey_nmf_input *input, const char *path, const covey_names *columns,
                               block_request request) {
    held_file held = {0};
    covey_names shared = {0};
    covey_status status = names_share(input->group, columns, &shared);
    if (status == COVEY_OK) status = hold_file_together(input->group, path, &held);
    request.held_path = held.path;
    request.columns = &shared;
    if (status == COVEY_OK) status = agree(input->group, block_read(path, &request, &input->block));
    names_free(&shared);
    held_close(&held);
    return status;
}

static covey_status load(covey_nmf_input *input, const char *path, const covey_matrix *matrix,
                         const covey_nmf_input_options *options) {
    int ranks = covey_size(input->group), pr = options->grid_rows, pc = options->grid_columns;
    if ((pr || pc) && (pr < 1 || (int64_t)pr * pc != ranks))
        return FAILURE(COVEY_ERR_ARGUMENT, "a %d by %d grid does not fit %d ranks", pr, pc, ranks);
    grid_wish wish = {(size_t)covey_rank(input->group), (size_t)ranks, (size_t)pr};

    block_request request = {.real = input->kernels->type,
                             .names = wish.rank == 0,
                             .nonnegative = true,
                             .table = options->table,
                             .plan = plan,
                             .context = &wish,
                             .host_ranks = (size_t)(ranks / covey_host_count(input->group))};
    if (path) return read_block(input, path, options->columns, request);
    if (matrix) return block_take(matrix, &request, &input->block);
    return FAILURE(COVEY_ERR_ARGUMENT, "no matrix was given");
}

static covey_status prepare(covey_nmf_input *input, const char *path, const covey_matrix *matrix,
                            const covey_nmf_input_options *options) {
    /* Lines travel with their padding, so hosts of different kinds must use the same vectors. */
    int32_t isa = (int32_t)covey_instruction_set();
    COVEY_TRY(covey_allreduce(input->group, &isa, &isa, 1, COVEY_I32, COVEY_MIN));
    input->doubles = nmf_kernels_for((covey_isa)isa, COVEY_F64);
    input->kernels =
        nmf_kernels_for((covey_isa)isa, options->double_precision ? COVEY_F64 : COVEY_F32);
    COVEY_TRY(agree(input->group, load(input, path, matrix, options)));
    covey_status status = join_grid(input);
    if (status == COVEY_OK) status = choose_form_and_scale(input);
    return path && status == COVEY_ERR_DATA ? in_file(path, status) : status;
}

static covey_status create(covey_group *group, const char *path, const covey_matrix *matrix,
                           const covey_nmf_input_options *options, covey_nmf_input **created) {
    static const covey_nmf_input_options defaults;
    *created = NULL;
    COVEY_TRY(covey_pool_memory(group));
    covey_nmf_input *input = calloc(1, sizeof *input);
    if (!input) return agree(group, out_of_memory());
    input->group = group;
    covey_status status =
        agree(group, inputs_protect(input, covey_rank(group) ? NULL : path, NULL));
    if (status == COVEY_OK) status = prepare(input, path, matrix, options ? options : &defaults);
    if (status == COVEY_OK)
        *created = input;
    else
        covey_nmf_input_free(input);
    return status;
}

covey_status covey_nmf_read(covey_group *group, const char *path,
                            const covey_nmf_input_options *options, covey_nmf_input **input) {
    return create(group, path, NULL, options, input);
}

covey_status covey_nmf_wrap(covey_group *group, const covey_matrix *matrix,
                            const covey_nmf_input_options *options, covey_nmf_input **input) {
    return create(group, NULL, matrix, options, input);
}

void covey_nmf_input_free(covey_nmf_input *input) {
    if (!input) return;
    covey_group_free(input->long_axis.group);
    covey_group_free(input->short_axis.group);
    block_free(&input->block);
    inputs_release(input);
    free(input);
}

covey_nmf_input_info covey_nmf_describe(const covey_nmf_input *input) {
    const matrix_block *block = &input->block;
    return (covey_nmf_input_info){.rows = block->rows.size,
                                  .columns = block->columns.size,
                                  .entries = input->entries,
                                  .norm = sqrt(input->squares) / input->scale,
                                  .sparse = block->sparse,
                                  .grid_rows = (int)block->rows.parts,
                                  .grid_columns = (int)block->columns.parts,
                                  .row_names = &block->row_names,
                                  .column_names = &block->column_names,
                                  .columns_taken = block->columns_taken};
}

typedef struct symmetry_sums {
    double scale, skew;
} symmetry_sums;

/* An entry and its mirror image get opposite random signs, so that they cancel without meeting. */
static void add_skew(size_t row, size_t column, double value, void *context) {
    if (row == column) return;
    symmetry_sums *sums = context;
    uint64_t pair = row < column ? row << 32 | column : column << 32 | row;
    double weight = (double)(int32_t)mix_bits(pair) / INT32_MAX;
    sums->skew += (row < column ? weight : -weight) * value * sums->scale;
}

covey_status input_check_symmetric(const covey_nmf_input *input) {
    const matrix_block *block = &input->block;
    if (block->rows.size != block->columns.size)
        return BAD_DATA("symmetric NMF needs a square matrix, and this is %zu by %zu",
                        block->rows.size, block->columns.size);
    symmetry_sums sums = {.scale = input->scale};
    visit_entries(block, add_skew, &sums);
    COVEY_TRY(covey_allreduce(input->group, &sums.skew, &sums.skew, 1, COVEY_F64, COVEY_SUM));
    if (fabs(sums.skew) <= 1e-6 * sqrt(input->squares)) return COVEY_OK;
    return BAD_DATA("symmetric NMF needs a symmetric matrix; average this one with its transpose");
}
