#include "learn/density/columns.h"

#include "data/block.h"
#include "data/column_kinds.h"
#include "data/plain_locale.h"
#include "data/stream.h"
#include "learn/density/options.h"

static bool is_among(const size_t *columns, size_t count, size_t column) {
    for (size_t i = 0; i < count; i++)
        if (columns[i] == column) return true;
    return false;
}

static bool is_feature(const column_choice *choice, size_t column) {
    return is_among(choice->features, smaller(choice->count, MAX_DIMS), column);
}

static bool is_ignored(const column_choice *choice, size_t column) {
    return is_among(choice->ignored, choice->ignored_count, column);
}

bool columns_is_name(const row_reader *reader, const column_choice *choice, size_t column) {
    return column != choice->label && !is_feature(choice, column) &&
           (column < rows_columns(reader).first_value || rows_kind(reader, column) == COLUMN_NAMES);
}

/* The first column so titled that is no feature yet; failing that, in any letter case. */
static size_t find_title(const row_reader *reader, const column_choice *choice, const char *title) {
    for (int exact = 1; exact >= 0 && *title; exact--)
        for (size_t column = 0; column < rows_columns(reader).width; column++)
            if (!(exact ? strcmp : plain_casecmp)(rows_title(reader, column), title) &&
                !is_feature(choice, column))
                return column;
    return NO_COLUMN;
}

static covey_status find_column(const row_reader *reader, const char *name, size_t *column) {
    const size_t width = rows_columns(reader).width;
    char *end;
    size_t number = strtoull(name, &end, 10);
    *column = find_title(reader, &(column_choice){0}, name);
    if (*column == NO_COLUMN && !*end && number && number <= width) *column = number - 1;
    if (*column != NO_COLUMN) return COVEY_OK;
    return BAD_DATA("there is no column \"%.60s\"; give a title, or a number from 1 to %zu", name,
                    width);
}

static covey_status find_ignored(const row_reader *reader, const char *list,
                                 column_choice *choice) {
    while (list && *(list += strspn(list, ", "))) {
        char name[256];
        const size_t length = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", (int)smaller(length, sizeof name), list);
        list += length;
        if (choice->ignored_count == MAX_IGNORED)
            return covey_set_error(COVEY_ERR_ARGUMENT, "at most %d columns can be ignored",
                                   MAX_IGNORED);
        COVEY_TRY(find_column(reader, name, &choice->ignored[choice->ignored_count++]));
    }
    return COVEY_OK;
}

static size_t last_column(const row_reader *reader, const column_choice *choice) {
    size_t column = rows_columns(reader).width - 1;
    while (column && is_ignored(choice, column)) column--;
    return column;
}

static bool is_label_title(const char *title) {
    return !plain_casecmp(title, "label") || !plain_casecmp(title, "class") ||
           !plain_casecmp(title, "target");
}

/* Notes or whole numbers in the last column would pass for labels, and the real ones for a feature.
 */
static covey_status check_default_label(const row_reader *reader, const column_choice *choice) {
    const size_t last = last_column(reader, choice);
    const row_columns columns = rows_columns(reader);
    if (is_label_title(rows_title(reader, last))) return COVEY_OK;
    for (size_t column = choice->keeps_ids ? columns.first_value : 0; column < last; column++)
        if (is_label_title(rows_title(reader, column)) && !is_ignored(choice, column))
            return BAD_DATA(
                "column %zu is titled \"%s\", but labels are usually last; give --label "
                "%zu or --label %zu",
                column + 1, rows_title(reader, column), column + 1, last + 1);
    return COVEY_OK;
}

static void take_all_but(const row_reader *reader, size_t label, column_choice *choice) {
    const row_columns columns = rows_columns(reader);
    choice->label = label;
    choice->count = 0;
    for (size_t column = columns.first_value; column < columns.values_end; column++) {
        if (column == label || is_ignored(choice, column)) continue;
        if (rows_kind(reader, column) == COLUMN_NAMES) continue;
        if (choice->count < MAX_DIMS) choice->features[choice->count] = column;
        choice->count++;
    }
}

/* Takes the model's features if any of their titles is there; otherwise takes none. */
static covey_status match_titles(const row_reader *reader, const covey_density *model,
                                 column_choice *choice) {
    const char *missing = NULL;
    for (size_t k = 0; k < model->points.dims; k++) {
        size_t column = find_title(reader, choice, model->titles[k]);
        if (column != NO_COLUMN)
            choice->features[choice->count++] = column;
        else if (*model->titles[k])
            missing = model->titles[k];
    }
    if (missing && choice->count)
        return BAD_DATA("there is no column \"%.60s\", which the model was trained on", missing);
    if (choice->count < model->points.dims) choice->count = 0;
    return COVEY_OK;
}

/* In a file laid out as the training file was, even columns that share a title keep their parts. */
static bool match_layout(const row_reader *reader, const covey_density *model,
                         column_choice *choice) {
    const size_t dims = model->points.dims, width = rows_columns(reader).width;
    const size_t label = model->labelled ? model->label_column : NO_COLUMN;
    take_all_but(reader, label, choice);
    bool alike = width == model->file_width && choice->count == dims &&
                 (!model->labelled ||
                  (label < width && !strcmp(rows_title(reader, label), model->titles[dims])));
    for (size_t k = 0; alike && k < dims; k++)
        alike = !strcmp(rows_title(reader, choice->features[k]), model->titles[k]);
    return alike;
}

static covey_status match_model(const row_reader *reader, const covey_density *model, size_t given,
                                bool wants_label, column_choice *choice) {
    const size_t dims = model->points.dims, width = rows_columns(reader).width;
    if (match_layout(reader, model, choice) && (given == NO_COLUMN || given == choice->label)) {
        if (!wants_label) choice->label = NO_COLUMN;
        return COVEY_OK;
    }
    choice->count = 0;
    COVEY_TRY(match_titles(reader, model, choice));
    const bool by_title = choice->by_title = choice->count;
    const size_t labels[] = {given, find_title(reader, choice, model->titles[dims]),
                             !by_title && width == model->file_width ? model->label_column
                                                                     : NO_COLUMN,
                             by_title ? NO_COLUMN : last_column(reader, choice)};
    for (size_t i = 0; i < (given != NO_COLUMN ? 1 : wants_label ? 4 : 0); i++) {
        if (labels[i] >= width) continue;
        choice->label = labels[i];
        if (!by_title) take_all_but(reader, labels[i], choice);
        if (choice->count == dims) return COVEY_OK;
    }
    choice->label = NO_COLUMN;
    if (!by_title) take_all_but(reader, given, choice);
    if (choice->count == dims) return COVEY_OK;
    return BAD_DATA("the model has %zu features, and the file has %zu columns of numbers", dims,
                    choice->count);
}

covey_status columns_choose(const row_reader *reader, const covey_density_rows *rows,
                            const covey_density *model, bool for_blend, column_choice *choice) {
    size_t label = NO_COLUMN;
    (void)for_blend;
    *choice = (column_choice){.keeps_ids = rows->table.labels != COVEY_DETECT};
    COVEY_TRY(find_ignored(reader, rows->ignored_columns, choice));
    if (rows->label_column && !rows->unlabelled)
        COVEY_TRY(find_column(reader, rows->label_column, &label));
    if (model)
        return match_model(reader, model, label, model->labelled && !rows->unlabelled, choice);
    if (label == NO_COLUMN && !rows->unlabelled) {
        COVEY_TRY(check_default_label(reader, choice));
        label = last_column(reader, choice);
    }
    take_all_but(reader, label, choice);
    if (choice->count > MAX_DIMS)
        return BAD_DATA("there are %zu features, and the limit is %d", choice->count, MAX_DIMS);
    for (size_t i = 0; i < choice->count; i++)
        if (rows_kind(reader, choice->features[i]) == COLUMN_DOUBTFUL)
            return rows_ask(reader, choice->features[i]);
    if (choice->count) return COVEY_OK;
    return BAD_DATA("there is no column of numbers besides the label; for a density of rows "
                    "without labels, give --label none");
}

covey_status columns_start(row_reader *reader, const column_choice *choice,
                           const category_set *categories) {
    reader->words = categories ? categories->marks : NULL;
    return rows_start(reader, choice->features, choice->count, choice->label);
}

covey_status refuse_categories(size_t column) {
    return BAD_DATA("column %zu has categories, which a grid does not take; leave it out, or give "
                    "no option of grids",
                    column + 1);
}

covey_status matrix_rows(const covey_matrix *matrix, size_t first, size_t count,
                         const category_set *categories, category_set *learning, double *rows) {
    const size_t dims = matrix->columns;
    if (matrix->layout == COVEY_DENSE_ROWS && matrix->type == COVEY_F64 &&
        (!matrix->stride || matrix->stride == dims))
        memcpy(rows, (const double *)matrix->values + first * dims, count * dims * sizeof *rows);
    else
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k < dims; k++) rows[i * dims + k] = matrix_get(matrix, first + i, k);
    /* Only an exponent of all ones carries into the sign; unlike isfinite, this is vectorised. */
    uint64_t carries = 0;
    for (size_t i = 0; i < count * dims; i++) {
        uint64_t bits;
        memcpy(&bits, &rows[i], sizeof bits);
        carries |= (bits & INT64_MAX) + (1ULL << 52);
    }
    for (size_t i = 0; carries >> 63 && i < count * dims; i++)
        if (categories ? isinf(rows[i]) : !isfinite(rows[i]))
            return BAD_DATA("row %zu, column %zu is %g, which is not a finite number",
                            first + i / dims + 1, i % dims + 1, rows[i]);
    for (size_t i = 0; categories && categories->tables && i < count; i++)
        COVEY_TRY(categories_number(categories, learning, NULL, dims, rows + i * dims));
    return COVEY_OK;
}
