#include "learn/density/columns.h"

#include "data/block.h"
#include "data/column_kinds.h"
#include "data/plain_locale.h"
#include "data/series.h"
#include "data/stream.h"
#include "data/words.h"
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
    return is_among(choice->ignored.columns, choice->ignored.count, column);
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

static void add_listed(size_t column, void *context) {
    column_list *list = context;
    if (list->count < MAX_LISTED) list->columns[list->count] = column;
    list->count++;
}

static covey_status find_listed(const row_reader *reader, const char *text, column_list *list) {
    COVEY_TRY(rows_each_listed(reader, text, add_listed, list));
    if (list->count <= MAX_LISTED) return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT, "a list has at most %d columns", MAX_LISTED);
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

static bool names_rows(const row_reader *reader, size_t column) {
    enum { TELLING_ROWS = 6 };
    series cells;
    series_of_column(reader->table, reader->sample, reader->sample_count, column, &cells);
    return rows_kind(reader, column) == COLUMN_NAMES && !reader->notes[column].given &&
           cells.distinct && !cells.texts_repeated && cells.numbers + cells.words >= TELLING_ROWS;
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
                "column %zu is titled \"%s\", but labels are usually last; give %s or %s",
                column + 1, rows_title(reader, column),
                SETTING_OF(covey_density_rows, label_column, "%zu", column + 1),
                SETTING_OF(covey_density_rows, label_column, "%zu", last + 1));
    if (find_word("note notes comment comments remark remarks memo", rows_title(reader, last)))
        return BAD_DATA(
            "column %zu is titled \"%.40s\", so it may not hold the labels; give %s or %s",
            last + 1, rows_title(reader, last),
            SETTING_OF(covey_density_rows, ignored_columns, "%zu", last + 1),
            SETTING_OF(covey_density_rows, label_column, "%zu", last + 1));
    if (!names_rows(reader, last) || !*rows_title(reader, last)) return COVEY_OK;
    return BAD_DATA("column %zu never repeats, so it may name the rows; say where the labels are "
                    "with %s",
                    last + 1, NAMED(covey_density_rows, label_column));
}

static void take(column_choice *choice, size_t column, bool categorical) {
    if (choice->count < MAX_DIMS) {
        choice->features[choice->count] = column;
        choice->categorical[choice->count] = categorical;
    }
    choice->count++;
}

/* Words beside the columns of numbers are names, unless they are wanted as categories. */
static void take_features(const row_reader *reader, size_t label, bool outer_words,
                          const column_list *listed, column_choice *choice) {
    const row_columns columns = rows_columns(reader);
    choice->label = label;
    choice->count = 0;
    for (size_t column = 0; column < columns.width; column++) {
        if (column == label || is_ignored(choice, column)) continue;
        const bool inner = column >= columns.first_value && column < columns.values_end;
        const bool words = rows_kind(reader, column) == COLUMN_TEXT && (inner || outer_words);
        const bool categorical =
            words || (listed && is_among(listed->columns, listed->count, column));
        if (categorical || rows_may_hold_values(reader, column)) take(choice, column, categorical);
    }
}

static void take_all_but(const row_reader *reader, size_t label, column_choice *choice) {
    take_features(reader, label, false, NULL, choice);
}

/* A few rows do not show which words are categories, so these go by their places in the training
 * file, with or without its labels. */
static bool match_places(const row_reader *reader, const covey_density *model,
                         column_choice *choice) {
    const size_t width = rows_columns(reader).width;
    const bool lacks_label = model->labelled && width + 1 == model->file_width;
    if (!model->categories.tables || (width != model->file_width && !lacks_label)) return false;
    choice->label = model->labelled && !lacks_label && model->label_column < width
                        ? model->label_column
                        : NO_COLUMN;
    choice->count = 0;
    for (size_t k = 0; k < model->points.dims; k++) {
        const size_t place = model->feature_columns[k];
        const size_t column = place - (lacks_label && place > model->label_column);
        if (column >= width ||
            (!model->categories.marks[k] && !rows_may_hold_values(reader, column) &&
             reader->notes[column].numberless))
            return false;
        take(choice, column, false);
    }
    return true;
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
        choice->by_title = *model->titles[0];
        return COVEY_OK;
    }
    choice->count = 0;
    COVEY_TRY(match_titles(reader, model, choice));
    const bool by_title = choice->by_title = choice->count;
    if (!by_title && match_places(reader, model, choice) &&
        (given == NO_COLUMN || given == choice->label)) {
        if (!wants_label) choice->label = NO_COLUMN;
        return COVEY_OK;
    }
    if (!by_title) choice->count = 0;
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

static covey_status refuse_categories(size_t column) {
    return BAD_DATA(
        "column %zu has categories, which a grid does not take; give %s, or no option of grids",
        column + 1, SETTING_OF(covey_density_rows, ignored_columns, "%zu", column + 1));
}

covey_status columns_choose(const row_reader *reader, const covey_density_rows *rows,
                            const covey_density *model, bool for_blend, column_choice *choice) {
    size_t label = NO_COLUMN;
    *choice = (column_choice){.keeps_ids = rows->table.labels != COVEY_DETECT};
    COVEY_TRY(find_listed(reader, rows->ignored_columns, &choice->ignored));
    if (rows->label_column && !rows->unlabelled)
        COVEY_TRY(find_column(reader, rows->label_column, &label));
    if (model)
        return match_model(reader, model, label, model->labelled && !rows->unlabelled, choice);
    if (label == NO_COLUMN && !rows->unlabelled) {
        COVEY_TRY(check_default_label(reader, choice));
        label = last_column(reader, choice);
    }
    column_list listed = {0};
    COVEY_TRY(find_listed(reader, rows->category_columns, &listed));
    take_features(reader, label, for_blend && !rows->unlabelled, &listed, choice);
    if (choice->count > MAX_DIMS)
        return BAD_DATA("there are %zu features, and the limit is %d", choice->count, MAX_DIMS);
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->categorical[i] && !for_blend) return refuse_categories(choice->features[i]);
        if (!choice->categorical[i] && rows_kind(reader, choice->features[i]) == COLUMN_DOUBTFUL)
            return rows_ask(reader, choice->features[i]);
    }
    if (choice->count) return COVEY_OK;
    return BAD_DATA("there is no column of numbers besides the label; for a density of rows "
                    "without labels, give %s",
                    SETTING_OF(covey_density_rows, label_column, "none"));
}

covey_status columns_report(const row_reader *reader, const column_choice *choice,
                            const covey_density *model, char text[COVEY_COLUMNS_TEXT_BYTES]) {
    enum { NAMES, LABEL, VALUES, CATEGORIES, ROLES };
    static const char *const roles[] = {"names", "label", "values", "categories"};
    const size_t width = rows_columns(reader).width;
    size_t *lists, counts[ROLES] = {0};
    COVEY_TRY(array_alloc(&lists, ROLES * (width + MAX_DIMS), sizeof *lists));
#define ADD(role, column) (lists[(role) * (width + MAX_DIMS) + counts[role]++] = (column))
    for (size_t column = 0; column < width; column++)
        if (column != choice->label && !is_feature(choice, column) && !is_ignored(choice, column) &&
            (rows_kind(reader, column) == COLUMN_NAMES || rows_kind(reader, column) == COLUMN_TEXT))
            ADD(NAMES, column);
    if (choice->label != NO_COLUMN) ADD(LABEL, choice->label);
    for (size_t k = 0; k < choice->count; k++) {
        const size_t role = model->categories.marks[k] ? CATEGORIES : VALUES;
        ADD(role, choice->features[k]);
    }
#undef ADD
    for (size_t role = 0; role < ROLES; role++)
        report_columns(text, roles[role], reader, lists + role * (width + MAX_DIMS), counts[role]);
    report_totals(text, reader);
    report_titles(text, reader);
    array_free(lists);
    return COVEY_OK;
}

covey_status columns_start(row_reader *reader, const column_choice *choice,
                           const category_set *categories) {
    reader->words = categories ? categories->marks : NULL;
    return rows_start(reader, choice->features, choice->count, choice->label);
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
