#include "learn/linear/table_survey.h"

#include "data/column_kinds.h"
#include "data/date.h"
#include "data/roster.h"
#include "data/series.h"
#include "data/stream.h"
#include "data/words.h"
#include "learn/linear/options.h"
#include "learn/linear/table_plan.h"

#define DATA_OPTION(member) NAMED(covey_linear_data, member)

typedef struct survey {
    const covey_linear_data *data;
    row_reader *in;
    char *uses; /* by column; 0 until it is settled */
    column_use listed_use;
    size_t doubtful[MOST_NAME_COLUMNS], doubtful_count; /* names or categories */
} survey;

static void use_listed(size_t column, void *context) {
    survey *self = context;
    self->uses[column] = (char)self->listed_use;
}

static covey_status use_list(survey *self, const char *list, column_use use) {
    self->listed_use = use;
    if (use != AS_NOTHING || self->data->path_count < 2)
        return rows_each_listed(self->in, list, use_listed, self);
    each_listed_here(self->in, list, use_listed, self); /* some may be of later files only */
    return COVEY_OK;
}

static covey_status use_one(survey *self, const char *name, column_use use, size_t *column) {
    bool unused;
    *column = rows_named_column(self->in, name, &unused);
    if (*column == NO_COLUMN)
        return rows_refuse_header(self->in, "there is no column \"%.60s\"", name);
    if (self->uses[*column]) return BAD_DATA("the column \"%.60s\" is given two uses", name);
    self->uses[*column] = (char)use;
    return COVEY_OK;
}

static bool is_at_edge(const survey *self, size_t column) {
    size_t first = 0;
    while (first < column && (self->uses[first] || rows_kind(self->in, first) == COLUMN_NAMES))
        first++;
    return column == first || column + 1 == self->in->columns.width;
}

/* A "y" or "class" among other columns is as likely a coordinate or a ticket's. */
static covey_status find_label(survey *self, size_t *label) {
    const row_reader *in = self->in;
    for (int weak = 0; weak < 2; weak++) {
        size_t count = 0;
        for (size_t column = 0; column < in->columns.width; column++) {
            if (self->uses[column] ||
                !find_word(weak ? "y class" : "label labels target", rows_title(in, column)))
                continue;
            *label = column;
            count++;
        }
        if (count == 1 && (!weak || is_at_edge(self, *label))) {
            self->uses[*label] = AS_LABEL;
            return COVEY_OK;
        }
        if (count) break;
    }
    return rows_refuse_header(in, "give %s with the title or number of the column to predict",
                              DATA_OPTION(label_column));
}

static bool has_dates(const row_reader *in, size_t column) {
    size_t dates = 0, texts = 0;
    for (size_t row = 0; row < in->sample_count; row++) {
        double value;
        const char *cell = table_cell(&in->sample[row], column);
        if (rows_text_value(in, cell, &value) != CELL_TEXT) continue;
        texts++;
        dates += date_read(&(date_reader){0}, cell, &value) != DATE_INVALID;
    }
    return texts && dates == texts;
}

static covey_status doubt(survey *self, size_t column) {
    if (self->doubtful_count < MOST_NAME_COLUMNS) self->doubtful[self->doubtful_count++] = column;
    return COVEY_OK;
}

/* One question covers them all. */
static covey_status ask_about_doubtful(const survey *self) {
    char titles[COVEY_COLUMNS_TEXT_BYTES] = "",
         list[MOST_NAME_COLUMNS * sizeof(column_reference)] = "";
    report_columns(titles, "dates, ids or text that may name the rows or be categories", self->in,
                   self->doubtful, self->doubtful_count);
    for (size_t i = 0; i < self->doubtful_count; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), ",%s",
                 refer_to(self->in, self->doubtful[i]).text);
    return BAD_DATA("%s; give %s or %s", titles,
                    SETTING_OF(covey_table_options, name_columns, "%s", list + 1),
                    SETTING_OF(covey_linear_data, category_columns, "%s", list + 1));
}

/* Text that does not repeat in the sample may be one of very many categories. A bad row ends the
 * look; it is refused when the table is read. */
static covey_status look_for_repeats(survey *self, size_t column) {
    enum { REPEATS_ALLOWED = 50 }; /* one in so many */
    row_reader *in = self->in;
    roster seen = {0};
    size_t count = 0;
    covey_status status = rows_rewind(in);
    in->cells_wanted = column + 1;
    while (status == COVEY_OK && rows_advance(in) == COVEY_OK && in->row.line) {
        double unused;
        uint32_t number;
        const char *cell = rows_cell(in, column);
        if (rows_text_value(in, cell, &unused) == CELL_MISSING) continue;
        status = roster_add(&seen, cell, strlen(cell), &number);
        count++;
    }
    const bool repeats = (count - seen.count) * REPEATS_ALLOWED > count;
    roster_free(&seen);
    return status == COVEY_OK && repeats ? doubt(self, column) : status;
}

/* An id that repeats, such as a shop's, may well be a category to learn from. */
static covey_status settle_names(survey *self, size_t column) {
    const row_reader *in = self->in;
    if (in->notes[column].given) return COVEY_OK;
    const char *title = rows_title(in, column);
    series cells;
    series_of_column(in->table, in->sample, in->sample_count, column, &cells);
    if (cells.numbers ? !cells.distinct : cells.texts_repeated && !has_dates(in, column))
        return doubt(self, column);
    const bool titled_so = *title ? hint_of_title(title) != TITLE_PLAIN : in->columns.titled;
    return titled_so || cells.numbers ? COVEY_OK : look_for_repeats(self, column);
}

static covey_status settle_column(survey *self, size_t column) {
    const row_reader *in = self->in;
    char *use = &self->uses[column];
    switch (rows_kind(in, column)) {
    case COLUMN_NUMBERS: *use = AS_NUMBER; return COVEY_OK;
    case COLUMN_TOTALS: *use = AS_NOTHING; return COVEY_OK;
    case COLUMN_NAMES: *use = AS_NAME; return settle_names(self, column);
    case COLUMN_TEXT:
        *use = AS_CATEGORY;
        return has_dates(in, column) ? doubt(self, column) : COVEY_OK;
    default: return rows_ask(in, column);
    }
}

static label_sort sort_of_labels(const row_reader *in, size_t column) {
    series labels;
    series_of_column(in->table, in->sample, in->sample_count, column, &labels);
    /* Amounts such as $3.50 are no classes, as <=50K and >50K are. */
    if (labels.words + labels.marked > labels.numbers &&
        (labels.words || 2 * labels.texts_repeated >= labels.marked))
        return LABELS_WORDS;
    for (size_t row = 0; row < smaller(in->sample_count, TABLE_SAMPLE_ROWS); row++)
        if (labels.values[row] > labels.least && labels.values[row] < labels.most)
            return LABELS_AMOUNTS;
    return LABELS_FEW;
}

static covey_status choose_uses(survey *self, label_sort *labels) {
    const covey_linear_data *data = self->data;
    const row_reader *in = self->in;
    size_t label = 0, weight, features = 0;
    const size_t total_line = in->total_line ? in->total_line : in->footer_line;
    if (total_line && data->table.totals == COVEY_DETECT)
        return BAD_DATA("line %zu is a total; give %s to leave it out, or %s", total_line,
                        SETTING_OF(covey_table_options, totals, "yes"),
                        SETTING_OF(covey_table_options, totals, "no"));
    COVEY_TRY(use_list(self, data->category_columns, AS_CATEGORY));
    COVEY_TRY(use_list(self, data->ignored_columns, AS_NOTHING));
    if (data->weight_column) COVEY_TRY(use_one(self, data->weight_column, AS_WEIGHT, &weight));
    COVEY_TRY(data->label_column ? use_one(self, data->label_column, AS_LABEL, &label)
                                 : find_label(self, &label));
    for (size_t column = 0; column < in->columns.width; column++) {
        if (!self->uses[column]) COVEY_TRY(settle_column(self, column));
        features += self->uses[column] == AS_NUMBER || self->uses[column] == AS_CATEGORY;
    }
    if (self->doubtful_count) return ask_about_doubtful(self);
    *labels = sort_of_labels(in, label);
    return features ? COVEY_OK : BAD_DATA("no column is left to learn from");
}

static covey_status keep_columns(const survey *self, model_columns *columns) {
    buffer text = {0};
    covey_status status = COVEY_OK;
    for (size_t column = 0; column < self->in->columns.width && status == COVEY_OK; column++) {
        const char *title = rows_title(self->in, column);
        status = buffer_append(&text, &self->uses[column], 1);
        if (status == COVEY_OK) status = buffer_append(&text, title, strlen(title) + 1);
    }
    if (status == COVEY_OK) status = model_columns_set(columns, text.bytes, text.size);
    buffer_free(&text);
    return status;
}

covey_status survey_table(const covey_linear_data *data, const buffer *head, model_columns *columns,
                          label_sort *labels) {
    survey self = {.data = data};
    covey_table_options options = data->table;
    /* A column that is named by its title shows that there is a header. */
    const char *label = data->label_column;
    if (options.header == COVEY_DETECT && label && label[strspn(label, "0123456789")])
        options.header = COVEY_YES;
    COVEY_TRY(rows_open_text(head->bytes, head->size, &options, NULL, NULL, &self.in));
    covey_status status = array_alloc(&self.uses, self.in->columns.width, 1);
    if (status == COVEY_OK) status = choose_uses(&self, labels);
    if (status == COVEY_OK) status = keep_columns(&self, columns);
    array_free(self.uses);
    rows_close(self.in);
    return status;
}
